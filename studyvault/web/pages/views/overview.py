"""A study's overview and its files."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies import stages
from studyvault.apps.studies.actions import unblinding
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.entitlement import TeamViewer, Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.presenters import status
from studyvault.apps.studies.selectors import exports, jobs, locks, releases, reviews
from studyvault.apps.vault.models import SealedFile
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@study_page("overview")
def show_overview(page: Page) -> HttpResponse:
    return page.render("studies/overview.html", **_build_overview_context(page.viewer))


@study_page("team_preview", *STAFF_ROLES)
def preview_team(page: Page, team_id: str) -> HttpResponse:
    """Show staff the overview and releases as a blind member of the team sees them."""
    team = get_object_or_404(page.study.teams, id=team_id)
    team_viewer = TeamViewer(team)
    return page.render(
        "studies/team_preview.html",
        previewed_team=team,
        team_blindness=status.describe_blindness(team_viewer)[1],
        releases=releases.list_visible_releases(team_viewer),
        **_build_overview_context(team_viewer),
    )


@require_POST
@study_page("accept_exposure", *STAFF_ROLES)
def accept_exposure(page: Page) -> HttpResponse:
    """Record the user's consent, and return to the page that asked for it."""
    unblinding.accept_exposure(**page.action_kwargs)
    next_path = page.request.POST.get("next", "")
    is_study_page = next_path.startswith(f"/studies/{page.study.id}/") and next_path.isprintable()
    return redirect(next_path) if is_study_page else page.redirect("overview")


@study_page("file")
def download_file(page: Page, file_id: str) -> HttpResponse:
    file = get_object_or_404(SealedFile, id=file_id, study_id=page.study.id)
    return build_download_response(exports.export_sealed_file(page.user, page.study, file))


def _build_overview_context(viewer: Viewer) -> dict[str, Any]:
    visible_jobs = jobs.list_visible_jobs(viewer).order_by("created_at", "id")
    # Read before the study. Otherwise, if the job ended between the two reads, the page would neither show its
    # result nor poll for it.
    pending_job = visible_jobs.filter(state__in=[Job.State.WAITING, Job.State.RUNNING]).first()
    study = viewer.study
    study.refresh_from_db()
    return {
        "timeline": [
            Stage.SETUP,
            *(transition.target_stage for transition in stages.list_planned_transitions(study)),
        ],
        "waiting_for": status.describe_waiting(viewer),
        "tasks": status.list_user_tasks(viewer),
        "deadline": stages.get_deadline(study),
        "proposals": [
            (proposal, CHANGES[proposal.kind].get_title(proposal))
            for proposal in reviews.list_open_proposals(viewer)
        ],
        "stopped_jobs": jobs.list_stopped_jobs(viewer),
        "pending_job": pending_job,
        "team_progress": locks.list_team_progress(study),
    }
