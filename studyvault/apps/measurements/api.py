"""The API routes of measurements."""

from collections.abc import Iterable
from typing import Literal

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Router, UploadedFile
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.measurements import actions, downloads, selectors
from studyvault.apps.measurements.documents import Label, UploadRequest, UploadSettings
from studyvault.apps.measurements.models import Upload
from studyvault.apps.measurements.selectors import UPLOADER_ROLES
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.errors import Problem
from studyvault.records.base import Record
from studyvault.records.reading import Reading
from studyvault.tables import ReadOptions
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.proposals import ProposalLine, create_proposal_idempotently
from studyvault.web.common.api.schemas import FILE_RESPONSE, JobOut

router = Router()


class MeasurementsIn(UploadSettings):
    options: ReadOptions = ReadOptions()


class MeasurementSetOut(Record):
    id: str
    title: str
    shape: str
    shared: bool
    keys: Literal["codes", "pseudonyms"]
    spectra: bool


class MeasurementUploadOut(Record):
    """`holds` is null until the upload has passed its check. Only its author gets its `job`."""

    id: str
    job: JobOut | None
    holds: Label | None
    readings: list[Reading]
    notes: list[str]
    problems: list[Problem]


class SharingIn(Record):
    """With `withhold_limits`, teams get `< LOD` and `> ULOQ` in place of marks that name a detection limit."""

    withheld: list[str] = []
    withhold_limits: bool = False
    replaces: str = Field("", description="The ID of a shared set, which is retired when this one is shared.")


class RetirementIn(Record):
    reason: str = Field(max_length=20_000)


def _present_set(measurement_set: selectors.MeasurementSet) -> MeasurementSetOut:
    return MeasurementSetOut(
        id=measurement_set.id,
        title=measurement_set.title,
        shape=measurement_set.label.shape,
        shared=measurement_set.shared,
        keys=measurement_set.keys,
        spectra=measurement_set.label.spectra,
    )


@router.get("/measurements", operation_id="measurements.measurement_sets", response=Paged[MeasurementSetOut])
@paginate(OffsetPagination, presenter=_present_set)
def list_sets(request: ApiRequest) -> Iterable[selectors.MeasurementSet]:
    """The measurements that you may open."""
    return selectors.list_visible_sets(get_viewer(request))


@router.post("/measurement-uploads", operation_id="measurements.add_upload", response=MeasurementUploadOut)
def upload_measurements(
    request: ApiRequest,
    file: File[UploadedFile],
    settings: MeasurementsIn,
    sheet: File[UploadedFile | None] = None,
) -> MeasurementUploadOut:
    """Upload measurements: the coordinator by source ID, and an investigator by code."""
    action_kwargs = get_action_kwargs(request, *UPLOADER_ROLES)
    upload_settings = UploadSettings.model_validate(settings.model_dump(exclude={"options"}))
    upload_request = UploadRequest(
        file_name=file.name or "", reading=upload_settings, options=settings.options
    )

    def create_upload() -> Upload:
        sheet_chunks = sheet.chunks() if sheet else None
        return actions.upload_measurements(
            **action_kwargs, request=upload_request, content=file.chunks(), sheet=sheet_chunks
        )

    return _present_upload(
        request, run_idempotently(request, request.viewer.study.measurement_uploads.all(), create_upload)
    )


@router.get(
    "/measurement-uploads/{upload_id}", operation_id="measurements.upload", response=MeasurementUploadOut
)
def get_upload(request: ApiRequest, upload_id: str) -> MeasurementUploadOut:
    """What the check of an upload found."""
    return _present_upload(request, _get_upload(request, upload_id, *UPLOADER_ROLES))


@router.post(
    "/measurement-uploads/{upload_id}/share", operation_id="measurements.share", response=ProposalLine
)
def share_measurements(request: ApiRequest, upload_id: str, payload: SharingIn) -> ProposalLine:
    """Prepare the sharing of an upload with the teams."""
    upload = _get_upload(request, upload_id, Role.COORDINATOR)
    return create_proposal_idempotently(
        request,
        lambda: actions.propose_sharing(**get_action_kwargs(request), upload=upload, **payload.model_dump()),
    )


@router.post("/measurements/{set_id}/retire", operation_id="measurements.retire", response=ProposalLine)
def retire_set(request: ApiRequest, set_id: str, payload: RetirementIn) -> ProposalLine:
    """Propose that a shared set is no longer offered."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    return create_proposal_idempotently(
        request, lambda: actions.propose_retirement(**action_kwargs, set_id=set_id, reason=payload.reason)
    )


@router.get(
    "/measurements/{set_id}/table.csv", operation_id="measurements.table", openapi_extra=FILE_RESPONSE
)
def download_table(request: ApiRequest, set_id: str) -> StreamingHttpResponse:
    """A set as a table, one row a measurement."""
    return downloads.stream_set(
        **get_action_kwargs(request), set_id=set_id, file_format="csv"
    ).build_response()


@router.get(
    "/measurements/{set_id}/spectra.zip", operation_id="measurements.archive", openapi_extra=FILE_RESPONSE
)
def download_archive(request: ApiRequest, set_id: str) -> StreamingHttpResponse:
    """A set of spectra as an archive of two-column files."""
    return downloads.stream_set(
        **get_action_kwargs(request), set_id=set_id, file_format="zip"
    ).build_response()


def _get_upload(request: ApiRequest, upload_id: str, *roles: Role) -> Upload:
    return get_object_or_404(selectors.list_own_uploads(get_viewer(request, *roles)), id=upload_id)


def _present_upload(request: ApiRequest, upload: Upload) -> MeasurementUploadOut:
    viewer = request.viewer
    _, check, label = selectors.load_upload_details(viewer.user, viewer.study, upload)
    return MeasurementUploadOut(
        id=upload.id,
        job=JobOut.from_job(viewer, upload.job) if can_follow_job(viewer, upload.job) else None,
        holds=label,
        readings=check.readings if check else [],
        notes=check.notes if check else [],
        problems=check.problems if check else [],
    )
