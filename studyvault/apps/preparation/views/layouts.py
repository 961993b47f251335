"""The staff's pages of plate layouts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.preparation.actions import layouts
from studyvault.apps.preparation.computations.arrivals import count_statuses
from studyvault.apps.preparation.computations.layouts import list_balance_columns
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.forms import TeamsForm
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.report.specimens import describe_run_order, describe_specimen_flow
from studyvault.apps.preparation.selectors.downloads import build_layout_file, list_label_parts
from studyvault.apps.preparation.selectors.layouts import (
    read_plate_map,
    read_statuses,
    require_layout_allowed,
)
from studyvault.apps.preparation.selectors.samples import list_matching_columns
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import design
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.responses import build_download_response


@study_page("lay_out", Role.COORDINATOR)
def propose_layout(page: Page) -> HttpResponse:
    require_layout_allowed(page.study)
    columns = list_balance_columns(design.read_outline(page.user, page.study))
    initial = LayoutSettings(
        balance_on=[name for name in list_matching_columns(page.user, page.study) if name in columns]
    )
    teams_form = TeamsForm(
        page.post_data, page.request.FILES or None, list(page.study.teams.filter(key=None))
    )
    form = RecordForm(LayoutSettings, page.post_data, initial, {"columns": columns})
    if validate_forms(teams_form, form):
        selected_teams = page.study.teams.filter(id__in=teams_form.cleaned_data["teams"])
        file = teams_form.cleaned_data["labels"]
        with show_refusals_in(teams_form):
            proposal = layouts.propose_layout(
                **page.action_kwargs,
                teams=list(selected_teams),
                settings=form.record,
                labels=b"".join(file.chunks()) if file else None,
            )
            return page.redirect("proposal", proposal.id)
    return page.render("preparation/lay_out.html", teams=teams_form, form=form)


@study_page("layout", *STAFF_ROLES)
def show_layout(page: Page, team_id: str) -> HttpResponse:
    layout = _get_layout(page, team_id)
    plates = read_plate_map(page.viewer, layout)
    return page.render(
        "preparation/layout.html",
        team=layout.team,
        labels=[
            (part, f"labels-a4-{part}.pdf", f"labels-letter-{part}.pdf") for part in list_label_parts(plates)
        ],
        status_counts=count_statuses(plates, read_statuses(page.viewer, layout)),
        sections=[describe_run_order(page.viewer, layout)],
    )


@study_page("layout_file", *STAFF_ROLES)
def download_layout_file(page: Page, team_id: str, layout_file: str) -> HttpResponse:
    return build_download_response(build_layout_file(page.viewer, _get_layout(page, team_id), layout_file))


@study_page("flow", *STAFF_ROLES)
def show_flow(page: Page) -> HttpResponse:
    return page.render(
        "preparation/sections.html",
        title="Flow of specimens",
        sections=list(describe_specimen_flow(page.viewer)),
    )


def _get_layout(page: Page, team_id: str) -> Layout:
    return get_object_or_404(Layout, team__study=page.study, team_id=team_id)
