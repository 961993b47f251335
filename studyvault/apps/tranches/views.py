"""A study's Tranches pages."""

from django.http import HttpResponse

from studyvault.apps.studies import tranches
from studyvault.apps.studies.models import Role
from studyvault.apps.tranches import actions, presenters, selectors
from studyvault.apps.tranches.forms import LookForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page


@study_page("tranches")
def show_tranches(page: Page) -> HttpResponse:
    return page.render(
        "tranches/tranches.html",
        sections=presenters.describe_progress(page.study),
        has_figures=selectors.can_see_figures(page.viewer) and tranches.list_looks(page.study),
        can_propose=page.viewer.is_coordinator and tranches.is_look_pending(page.study),
        accepts_additions=tranches.accepts_additions(page.study),
    )


@study_page("look_figures")
def show_look_figures(page: Page) -> HttpResponse:
    return page.render("tranches/figures.html", sections=presenters.describe_figures(page.viewer))


@study_page("propose_look", Role.COORDINATOR)
def propose_look(page: Page) -> HttpResponse:
    if not tranches.is_look_pending(page.study):
        return page.redirect("tranches")
    absent_teams = selectors.list_absent_teams(page.study)
    form = LookForm(page.post_data, absent_teams)
    if form.is_valid():
        with show_refusals_in(form):
            reasons = {team.id: form.cleaned_data[team.id] for team in absent_teams}
            return page.redirect("proposal", actions.propose_look(**page.action_kwargs, absent=reasons).id)
    return page.render(
        "studies/form.html",
        title=f"Take the look after tranche {len(tranches.list_looks(page.study)) + 1}",
        intro="A worker applies the signed rule to each team's lock. You will see only “continue” or “stop”. "
        "Teams learn nothing until you and the statistician have both signed.",
        form=form,
        button="Prepare the look",
    )
