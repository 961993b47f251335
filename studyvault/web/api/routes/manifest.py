"""The manifest: upload, map and adopt."""

from datetime import datetime

from ninja import File, Router, UploadedFile

from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import design, drafts
from studyvault.apps.studies.selectors.manifests import read_current_mapping
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.drafts import DraftRequest, Mapping
from studyvault.records.manifest import Outline
from studyvault.tables import ReadOptions
from studyvault.web.common import presenters
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.drafts import DraftOut, create_draft_idempotently, get_own_draft
from studyvault.web.common.api.schemas import Entered

router = Router()


class ManifestIn(Record):
    """Without `mapping`, the current manifest's is used. If there is none, the check only shows the columns."""

    mapping: Mapping | None = None
    options: ReadOptions = ReadOptions()


class ManifestVersionOut(Record):
    number: int
    file: str
    created_at: datetime


class ManifestOut(Record):
    outline: Outline
    versions: list[ManifestVersionOut]
    sections: list[Section]


def _build_draft_request(request: ApiRequest, file_name: str, settings: ManifestIn) -> DraftRequest:
    mapping = settings.mapping or read_current_mapping(request.viewer)
    return DraftRequest(file_name=file_name, mapping=mapping, options=settings.options)


@router.get("/manifest", operation_id="manifest", response=ManifestOut)
def get_manifest(request: ApiRequest) -> ManifestOut:
    """For staff: the manifest's column names and counts, and its versions."""
    viewer = get_viewer(request, *STAFF_ROLES)
    outline = design.read_outline(viewer.user, viewer.study)
    versions = [
        ManifestVersionOut(number=version.number, file=version.file_id, created_at=version.created_at)
        for version in viewer.study.manifests.all()
    ]
    return ManifestOut(outline=outline, versions=versions, sections=[presenters.describe_outline(outline)])


@router.post("/manifest/drafts", operation_id="upload_manifest", response=DraftOut)
def upload_manifest(request: ApiRequest, file: File[UploadedFile], settings: ManifestIn) -> DraftOut:
    """Upload a manifest for checking. Nothing changes until it is adopted, or an amendment is signed."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    draft_request = _build_draft_request(request, file.name or "", settings)
    return create_draft_idempotently(
        request,
        lambda: manifests.upload_manifest(**action_kwargs, request=draft_request, content=file.chunks()),
    )


@router.post("/manifest/drafts/{draft_id}/recheck", operation_id="recheck_manifest", response=DraftOut)
def recheck_manifest(request: ApiRequest, draft_id: str, payload: ManifestIn) -> DraftOut:
    """Read the same upload another way, as a new draft."""
    draft = get_own_draft(request, draft_id, Role.COORDINATOR)
    action_kwargs = get_action_kwargs(request)
    previous_request, _ = drafts.read_draft(**action_kwargs, draft=draft)
    draft_request = _build_draft_request(request, previous_request.file_name, payload)
    return create_draft_idempotently(
        request, lambda: manifests.upload_manifest(**action_kwargs, request=draft_request, content=draft)
    )


@router.post("/manifest/drafts/{draft_id}/adopt", operation_id="adopt_manifest", response=Entered)
def adopt_manifest(request: ApiRequest, draft_id: str) -> Entered:
    """Make a checked draft the study's manifest, before the plan is signed."""
    draft = get_own_draft(request, draft_id, Role.COORDINATOR)
    return Entered.from_entry(manifests.adopt_manifest(**get_action_kwargs(request), draft=draft).entry)
