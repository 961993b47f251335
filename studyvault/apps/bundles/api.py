"""API routes for bundles and checks."""

from collections.abc import Iterable
from datetime import datetime

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.bundles import actions, selectors
from studyvault.apps.bundles.models import Bundle
from studyvault.apps.studies.entitlement import Viewer
from studyvault.records.base import Record
from studyvault.verify.report import Report
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, JobOut
from studyvault.web.common.responses import build_download_response

router = Router()


class BundleIn(Record):
    check: bool = Field(
        default=False, description="For staff and auditors: keep only the verifier's findings."
    )
    accept_exposure: bool = Field(
        default=False,
        description="A statistician who has seen no outcome gets none unless this is set. "
        "With it, any later version of the plan is exploratory.",
    )


class BundleOut(Record):
    """`outcomes` is false where they were left out to keep a statistician blind. `findings` is a finished check's."""

    id: str
    requested_at: datetime
    check: bool
    outcomes: bool
    job: JobOut
    fingerprint: str
    findings: Report | None


def _present_bundle(viewer: Viewer, bundle: Bundle) -> BundleOut:
    return BundleOut(
        id=bundle.id,
        requested_at=bundle.created_at,
        check=bundle.is_check,
        outcomes=bundle.outcomes,
        job=JobOut.from_job(viewer, bundle.job),
        fingerprint=selectors.get_site_fingerprint(),
        findings=selectors.get_check_report(viewer, bundle),
    )


@router.post("/bundles", operation_id="bundles.request_bundle", response=BundleOut)
def request_bundle(request: ApiRequest, payload: BundleIn) -> BundleOut:
    """Have a worker build your bundle. While it is pending, asking again returns the same one."""
    return _present_bundle(
        request.viewer, actions.request_bundle(**get_action_kwargs(request), **payload.model_dump())
    )


@router.get("/bundles", operation_id="bundles.bundles", response=Paged[BundleOut])
@paginate(OffsetPagination, presenter=_present_bundle, pass_viewer=True)
def list_bundles(request: ApiRequest) -> Iterable[Bundle]:
    """Your own bundles and checks, newest first."""
    return selectors.list_own_bundles(get_viewer(request))


@router.get("/bundles/{bundle_id}", operation_id="bundles.bundle", response=BundleOut)
def get_bundle(request: ApiRequest, bundle_id: str) -> BundleOut:
    """One of your bundles, or a check with its findings."""
    return _present_bundle(
        request.viewer, get_object_or_404(selectors.list_own_bundles(get_viewer(request)), id=bundle_id)
    )


@router.get("/bundles/{bundle_id}/file", operation_id="bundles.bundle_file", openapi_extra=FILE_RESPONSE)
def download_bundle(request: ApiRequest, bundle_id: str) -> HttpResponse:
    """The ZIP file, for `studyvault verify`."""
    bundle = get_object_or_404(selectors.list_own_bundles(get_viewer(request)), id=bundle_id)
    return build_download_response(selectors.get_bundle_download(request.viewer, bundle))
