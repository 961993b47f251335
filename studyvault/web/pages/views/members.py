"""Teams and members."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyvault.apps.studies import exposure
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.actions.changes import disclosure, membership
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import exports
from studyvault.apps.studies.selectors.corrections import can_rename_teams
from studyvault.web.common.forms.base import Form
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.common.responses import build_download_response
from studyvault.web.pages.forms.members import (
    AnalystForm,
    DisclosureForm,
    InvestigatorForm,
    MembershipChangeForm,
    TeamForm,
)


@study_page("members")
def show_members(page: Page) -> HttpResponse:
    is_team_post = page.post_data is not None and "name" in page.post_data
    team_form = TeamForm(page.post_data if is_team_post else None)
    invite_form = InvestigatorForm(None if is_team_post else page.post_data, page.study)
    links = {}
    if team_form.is_valid():
        with show_refusals_in(team_form):
            members.add_team(**page.action_kwargs, **team_form.cleaned_data)
            return page.redirect("members")
    if invite_form.is_valid():
        with show_refusals_in(invite_form):
            data = invite_form.cleaned_data
            # The link is not stored, so it is rendered now and not after a redirect.
            links[data["email"]] = members.invite_investigator(**page.action_kwargs, **data)
            invite_form = InvestigatorForm(None, page.study)
    return page.render(
        "studies/members.html",
        members=page.study.members.select_related("user", "team", "invitation"),
        teams=page.study.teams.all(),
        can_rename_teams=can_rename_teams(page.study),
        exposures=exposure.list_member_exposures(page.study) if page.viewer.has_staff_access else None,
        team_form=team_form,
        invite_form=invite_form,
        links=links,
    )


@require_POST
@study_page("renew_invitation", Role.COORDINATOR, allow_site_admin=True)
def renew_invitation(page: Page, member_id: str) -> HttpResponse:
    member = get_object_or_404(page.study.members, id=member_id)
    links = {member.invitation.email: members.renew_invitation(**page.action_kwargs, member=member)}
    return page.render("studies/links.html", links=links)


@require_POST
@study_page("remove_investigator", Role.COORDINATOR)
def remove_investigator(page: Page, member_id: str) -> HttpResponse:
    member = get_object_or_404(page.study.members, id=member_id)
    members.remove_investigator(**page.action_kwargs, member=member)
    return page.redirect("members")


@study_page("code_key", Role.COORDINATOR)
def download_code_key(page: Page, team_id: str) -> HttpResponse:
    team = get_object_or_404(page.study.teams, id=team_id)
    return build_download_response(exports.export_code_key(page.user, page.study, team))


@study_page("change_members", *STAFF_ROLES, Role.INVESTIGATOR)
def propose_membership(page: Page) -> HttpResponse:
    form: Form
    fixed_kwargs: dict[str, Any] = {}
    if team := page.viewer.team:
        form = AnalystForm(page.post_data)
        fixed_kwargs = {"role": Role.ANALYST, "team": team}
        title = "Name an outside analyst"
        intro = "An analyst is not on your team. They can take the full data at Step 3 while your team stays blind."
    else:
        form = MembershipChangeForm(page.post_data, page.study)
        title = "Change the members"
        intro = "Invite someone, remove someone, or replace one with another. Only investigators and analysts have a team."
    if form.is_valid():
        with show_refusals_in(form):
            proposal = membership.propose_membership(
                **page.action_kwargs, **fixed_kwargs, **form.cleaned_data
            )
            return page.redirect("proposal", proposal.id)
    return page.render(
        "studies/form.html",
        title=title,
        intro=f"{intro} It takes two signatures.",
        form=form,
        button="Review and sign",
    )


@study_page("disclose", Role.COORDINATOR)
def propose_disclosure(page: Page) -> HttpResponse:
    form = DisclosureForm(page.post_data, page.study)
    if form.is_valid():
        with show_refusals_in(form):
            proposal = disclosure.propose_disclosure(**page.action_kwargs, **form.cleaned_data)
            return page.redirect("proposal", proposal.id)
    intro = "One person learns the outcomes of the specimens that you name. It takes two signatures, and cannot be undone."
    return page.render(
        "studies/form.html",
        title="Emergency unblinding",
        intro=intro,
        form=form,
        button="Prepare the preview",
    )
