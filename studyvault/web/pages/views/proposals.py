"""Proposing a stage change, and reviewing and signing any proposal."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from studyvault.apps.studies import stages
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes import stage
from studyvault.apps.studies.models import Proposal, Role
from studyvault.apps.studies.permissions import get_membership
from studyvault.apps.studies.selectors import design, reviews, statements
from studyvault.errors import Refusal
from studyvault.web.common.forms.fields import build_reason_field
from studyvault.web.common.forms.signing import SignatureForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.common.statements import describe_proposal
from studyvault.web.pages.forms.proposals import RejectionForm, StageForm


@study_page("propose_stage", Role.COORDINATOR)
def propose_stage(page: Page) -> HttpResponse:
    transition = stages.require_next_transition(page.study)
    absent_teams = stages.list_teams_without_lock(page.study, transition.closed_step)
    form = StageForm(
        page.post_data, absent_teams, design.read_outline(page.user, page.study), transition.opened_step
    )
    if form.is_valid():
        withheld = form.cleaned_data.get("withheld", [])
        with show_refusals_in(form):
            proposal = stage.propose_stage(
                **page.action_kwargs, absent=form.absence_reasons, withheld=withheld
            )
            return page.redirect("proposal", proposal.id)
    intro = f"{transition.effect} Nothing happens until you and the statistician have seen the preview and signed."
    return page.render(
        "studies/form.html", title=transition.title, intro=intro, form=form, button="Prepare the preview"
    )


@study_page("proposal", allow_site_admin=True)
def review_proposal(page: Page, proposal_id: str) -> HttpResponse:
    """Show a proposal, with a signature form if the next signature can be this user's."""
    proposal = get_object_or_404(page.study.proposals, id=proposal_id)
    review = reviews.read_review(page.user, proposal)
    form, signing_refusal = None, ""
    try:
        statement = statements.build_proposal_statement(page.user, page.study, proposal)
    except Refusal as refusal:
        if page.post_data is not None:
            raise
        signing_refusal = str(refusal)
    else:
        extra_fields = {}
        if proposal.signed_id and review.leak_check and review.leak_check.leaks:
            extra_fields["reason"] = build_reason_field("Why it is safe to release these columns anyway")
        form = SignatureForm(page.post_data, page.user, statement, **extra_fields)
        if form.is_valid():
            with show_refusals_in(form):
                return (
                    _add_countersignature(page, proposal, form)
                    if proposal.signed_id
                    else _add_signature(page, proposal, form)
                )
    team_names = dict(page.study.teams.values_list("id", "name"))
    return page.render(
        "studies/proposal.html",
        proposal=proposal,
        sections=describe_proposal(page.viewer, proposal, review),
        release_files=[
            (team_names.get(name.split("/")[-1], "Everyone who unblinds"), file_id)
            for name, file_id in review.releases.items()
        ],
        form=form,
        rejection=review.rejection,
        rejection_form=RejectionForm() if page.user != proposal.proposer else None,
        signing_refusal=signing_refusal,
    )


@require_POST
@study_page("withdraw", allow_site_admin=True)
def withdraw_proposal(page: Page, proposal_id: str) -> HttpResponse:
    proposal = get_object_or_404(page.study.proposals, id=proposal_id)
    reviews.require_visible_proposal(page.viewer, proposal)
    if page.user == proposal.proposer or proposal.state != Proposal.State.OPEN:
        return _withdraw(page, proposal)
    form = RejectionForm(page.post_data)
    if form.is_valid():
        with show_refusals_in(form):
            return _withdraw(page, proposal, form.cleaned_data["reason"])
    title, intro = "Turn the proposal down", "Its proposer is told, and can propose it again."
    return page.render("studies/form.html", title=title, intro=intro, form=form, button=title)


def _withdraw(page: Page, proposal: Proposal, reason: str = "") -> HttpResponse:
    proposals.withdraw_proposal(**page.action_kwargs, proposal=proposal, reason=reason)
    messages.success(page.request, "The proposal is withdrawn. Nothing was released.")
    return page.redirect("overview" if page.viewer.member else "administer")


def _add_signature(page: Page, proposal: Proposal, form: SignatureForm) -> HttpResponse:
    proposals.sign_proposal(**page.action_kwargs, proposal=proposal, signature=form.signature)
    messages.success(page.request, "Signed. It takes effect when it is countersigned.")
    return page.redirect("overview")


def _add_countersignature(page: Page, proposal: Proposal, form: SignatureForm) -> HttpResponse:
    reason = form.cleaned_data.get("reason", "")
    _, links = proposals.countersign_proposal(
        **page.action_kwargs, proposal=proposal, signature=form.signature, reason=reason
    )
    messages.success(page.request, "Countersigned. It has taken effect.")
    if links:
        return page.render("studies/links.html", links=links)
    # The signer may be the site's administrator, or may just have been removed.
    return page.redirect("overview") if get_membership(page.user, page.study) else redirect("home")
