"""A study's status, releases and sealed files."""

from datetime import date, datetime

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.studies import stages
from studyvault.apps.studies.entitlement import TeamViewer, Viewer
from studyvault.apps.studies.models import Release, Stage
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.presenters import status
from studyvault.apps.studies.selectors import exports
from studyvault.apps.studies.selectors.locks import LockState, list_team_progress
from studyvault.apps.studies.selectors.releases import list_visible_releases
from studyvault.apps.vault.models import SealedFile
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_viewer
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE
from studyvault.web.common.responses import build_download_response

router = Router()


class TaskOut(Record):
    """`page` names the kind of task, and `subject` is the ID of what it is about, if anything."""

    text: str
    page: str
    subject: str


class TeamProgress(Record):
    id: str
    name: str
    steps: dict[str, LockState]


class StatusOut(Record):
    id: str
    name: str
    simulated: bool
    stage: str
    open_step: int | None
    role: str
    team: str | None
    blind: bool
    standing: str
    waiting_for: str
    deadline: date | None
    tasks: list[TaskOut]
    teams: list[TeamProgress]


class ReleaseOut(Record):
    """`kind` is `release` for a step's codes and columns, `disclosure` or `full_data`.

    `superseded_by` is the file of the latest correction that replaces it.
    """

    file: str
    title: str
    is_correction: bool
    superseded_by: str | None
    kind: str
    step: int | None
    team: str | None
    released_at: datetime


class TeamPreviewOut(StatusOut):
    releases: list[ReleaseOut]


def _present_release(release: Release) -> ReleaseOut:
    return ReleaseOut(
        file=release.file_id,
        title=release.title,
        is_correction=release.is_correction,
        superseded_by=release.replacement.file_id if release.replacement else None,
        kind=release.file.kind,
        step=release.step,
        team=release.team.name if release.team else None,
        released_at=release.entry.time,
    )


def _present_status(viewer: Viewer) -> StatusOut:
    study = viewer.study
    is_blind, blindness = status.describe_blindness(viewer)
    return StatusOut(
        id=study.id,
        name=study.name,
        simulated=study.simulated,
        stage=Stage(study.stage).label,
        open_step=study.open_step,
        role=viewer.role or "",
        team=viewer.team.name if viewer.team else None,
        blind=is_blind,
        standing=blindness,
        waiting_for=status.describe_waiting(viewer),
        deadline=stages.get_deadline(study),
        tasks=[
            TaskOut(text=task.text, page=task.page, subject=task.subject)
            for task in status.list_user_tasks(viewer)
        ],
        teams=[
            TeamProgress(
                id=team.id, name=team.name, steps={str(step): state for step, state in states.items()}
            )
            for team, states in list_team_progress(study)
        ],
    )


@router.get("/status", operation_id="study_status", response=StatusOut)
def get_status(request: ApiRequest) -> StatusOut:
    """The stage, what you are blind to, what is due from you, and who has locked."""
    return _present_status(request.viewer)


@router.get("/releases", operation_id="releases", response=Paged[ReleaseOut])
@paginate(OffsetPagination, presenter=_present_release)
def list_releases(request: ApiRequest) -> list[Release]:
    """The released tables that are open to you, oldest first. Fetch each from `files`."""
    return list_visible_releases(request.viewer)


@router.get("/teams/{team_id}/preview", operation_id="team_preview", response=TeamPreviewOut)
def preview_team(request: ApiRequest, team_id: str) -> TeamPreviewOut:
    """For staff: the study as a team sees it."""
    study = get_viewer(request, *STAFF_ROLES).study
    team_viewer = TeamViewer(get_object_or_404(study.teams, id=team_id))
    releases = [_present_release(release) for release in list_visible_releases(team_viewer)]
    return TeamPreviewOut(**dict(_present_status(team_viewer)), releases=releases)


@router.get("/files/{file_id}", operation_id="file", openapi_extra=FILE_RESPONSE)
def download_file(request: ApiRequest, file_id: str) -> HttpResponse:
    """A sealed file that is open to you: a table as CSV, any other document as JSON. A first read is recorded."""
    viewer = request.viewer
    file = get_object_or_404(SealedFile, id=file_id, study_id=viewer.study.id)
    return build_download_response(exports.export_sealed_file(viewer.user, viewer.study, file))
