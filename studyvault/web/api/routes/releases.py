"""What a correction changed, and the full data under a team's own codes."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router

from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors import releases
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_viewer
from studyvault.web.common.api.schemas import FILE_RESPONSE
from studyvault.web.common.responses import build_download_response

router = Router()


class ReleaseChangesOut(Record):
    sections: list[Section]


@router.get("/releases/{file_id}/changes", operation_id="release_changes", response=ReleaseChangesOut)
def get_release_changes(request: ApiRequest, file_id: str) -> ReleaseChangesOut:
    """How a corrected release differs from the version before it. This counts as reading both."""
    release = get_object_or_404(releases.list_corrections(request.viewer.study), file=file_id)
    return ReleaseChangesOut(sections=releases.describe_correction(request.viewer, release))


@router.get("/joined-data", operation_id="joined_data", openapi_extra=FILE_RESPONSE)
def download_joined_data(request: ApiRequest) -> HttpResponse:
    """Once you have unblinded: the full data, with one row for each of your team's own codes."""
    viewer = get_viewer(request, Role.INVESTIGATOR, Role.ANALYST)
    return build_download_response(releases.export_joined_data(viewer))
