"""Uploads and their checks: a coordinator's manifests, and a team's predictions."""

from django.http import HttpResponse
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.studies.models import Draft, Role
from studyvault.apps.studies.selectors import exports
from studyvault.apps.studies.selectors.drafts import list_visible_drafts
from studyvault.web.common.api.auth import ApiRequest, get_viewer
from studyvault.web.common.api.drafts import (
    DraftLine,
    DraftOut,
    get_own_draft,
    present_draft,
    present_draft_line,
)
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE
from studyvault.web.common.responses import build_download_response

router = Router()


@router.get("/drafts", operation_id="drafts", response=Paged[DraftLine])
@paginate(OffsetPagination, presenter=present_draft_line, pass_viewer=True)
def list_drafts(request: ApiRequest) -> list[Draft]:
    """Your team's drafts, or the coordinator's manifests, newest first."""
    return list_visible_drafts(get_viewer(request, Role.COORDINATOR, Role.INVESTIGATOR))


@router.get("/drafts/{draft_id}", operation_id="draft", response=DraftOut)
def get_draft(request: ApiRequest, draft_id: str) -> DraftOut:
    """What was asked of an upload, and what its check found."""
    return present_draft(request.viewer, get_own_draft(request, draft_id))


@router.get("/drafts/{draft_id}/problems", operation_id="draft_problems", openapi_extra=FILE_RESPONSE)
def download_draft_problems(request: ApiRequest, draft_id: str) -> HttpResponse:
    """A draft's problems, as CSV."""
    draft = get_own_draft(request, draft_id)
    return build_download_response(exports.export_problems(request.viewer.user, request.viewer.study, draft))
