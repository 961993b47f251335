"""Schemas and helpers for routes that create or return a draft."""

from collections.abc import Callable
from datetime import datetime

from django.shortcuts import get_object_or_404

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft, Lock, Role
from studyvault.apps.studies.selectors import drafts
from studyvault.apps.studies.selectors.manifests import read_draft_outline
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.drafts import DraftReport, DraftRequest
from studyvault.records.manifest import Outline
from studyvault.web.common import presenters
from studyvault.web.common.api.auth import ApiRequest, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.schemas import JobOut


class DraftLine(Record):
    id: str
    title: str
    step: int | None
    author: str
    created_at: datetime
    passed: bool
    lock: str | None
    job: JobOut


class DraftOut(DraftLine):
    """`report` is null until the check has run. It lists every problem by row and column."""

    asked: DraftRequest
    report: DraftReport | None
    outline: Outline | None
    sections: list[Section]


def get_own_draft(request: ApiRequest, draft_id: str, *roles: Role) -> Draft:
    """Return a draft of the caller's team, or a manifest draft for the coordinator. `roles` narrows who may ask."""
    viewer = get_viewer(request, *roles or (Role.COORDINATOR, Role.INVESTIGATOR))
    return get_object_or_404(viewer.study.drafts, id=draft_id, team=viewer.team)


def create_draft_idempotently(request: ApiRequest, create: Callable[[], Draft]) -> DraftOut:
    """Call `create`, unless an identical request made a draft whose check has not failed or been cancelled."""
    reusable = request.viewer.study.drafts.exclude(job__state__in=[Job.State.FAILED, Job.State.CANCELLED])
    draft_id = run_idempotently(request, reusable, create).id
    # Fetched again, since a worker may already have checked it.
    return present_draft(request.viewer, get_own_draft(request, draft_id))


def present_draft_line(viewer: Viewer, draft: Draft) -> DraftLine:
    return DraftLine(
        id=draft.id,
        title=drafts.read_draft_title(viewer.user, draft),
        step=draft.step,
        author=draft.author.name,
        created_at=draft.created_at,
        passed=draft.passed,
        lock=Lock.objects.filter(draft=draft).values_list("id", flat=True).first(),
        job=JobOut.from_job(viewer, draft.job),
    )


def present_draft(viewer: Viewer, draft: Draft) -> DraftOut:
    draft_request, report = drafts.read_draft(viewer.user, viewer.study, draft)
    outline = read_draft_outline(viewer.user, draft)
    sections = [presenters.describe_file_preview(draft_request.file_name, report)] if report else []
    sections += [presenters.describe_outline(outline)] if outline else []
    return DraftOut(
        **dict(present_draft_line(viewer, draft)),
        asked=draft_request,
        report=report,
        outline=outline,
        sections=sections,
    )
