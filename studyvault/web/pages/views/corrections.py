"""Renaming or discarding a study, and renaming or removing a team."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from studyvault.apps.studies.actions import corrections
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors.corrections import require_study_editor
from studyvault.web.common.forms.base import Form
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.pages.forms.members import TeamForm


class StudyNameForm(Form):
    name = forms.CharField(label="Study's name", max_length=200)


class DiscardForm(Form):
    confirmed = forms.BooleanField(label="Everyone loses access to it, and that cannot be undone")


@study_page("edit_study", Role.COORDINATOR, allow_site_admin=True)
def edit_study(page: Page) -> HttpResponse:
    require_study_editor(page.user, page.study)
    is_removal = "remove" in page.request.POST
    form = StudyNameForm(None if is_removal else page.post_data, initial={"name": page.study.name})
    removal_form = DiscardForm(page.post_data if is_removal else None)
    if form.is_valid():
        with show_refusals_in(form):
            corrections.rename_study(**page.action_kwargs, **form.cleaned_data)
            return page.redirect("members" if page.viewer.member else "administer")
    if removal_form.is_valid():
        with show_refusals_in(removal_form):
            corrections.discard_study(**page.action_kwargs)
            messages.success(page.request, f"{page.study.name} is discarded.")
            return redirect("home")
    return page.render(
        "studies/correction.html",
        title="Correct the study",
        form=form,
        removal_form=removal_form if is_removal or page.study.plan is None else None,
        removal_intro="A study can be discarded until its plan is signed.",
        removal_button="Discard the study",
    )


@study_page("edit_team", Role.COORDINATOR)
def edit_team(page: Page, team_id: str) -> HttpResponse:
    team = get_object_or_404(page.study.teams, id=team_id)
    is_removal = "remove" in page.request.POST
    form = TeamForm(None if is_removal else page.post_data, initial={"name": team.name})
    removal_form = Form(page.post_data if is_removal else None)
    if form.is_valid():
        with show_refusals_in(form):
            corrections.rename_team(**page.action_kwargs, team=team, **form.cleaned_data)
            return page.redirect("members")
    if removal_form.is_valid():
        with show_refusals_in(removal_form):
            corrections.remove_team(**page.action_kwargs, team=team)
            messages.success(page.request, f"{team.name} is removed.")
            return page.redirect("members")
    return page.render(
        "studies/correction.html",
        title=f"Correct {team.name}",
        form=form,
        removal_form=removal_form if is_removal or page.study.stage == Stage.SETUP else None,
        removal_intro="During set-up, a team can be removed if it has no people and no plates.",
        removal_button="Remove the team",
    )
