"""A study's Restore page, and the administrator's confirmation that the keys have a copy."""

from typing import cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from studyvault.apps.accounts.models import User
from studyvault.apps.recovery import selectors
from studyvault.apps.recovery.actions import accounts, key_copies
from studyvault.apps.recovery.forms import AccountForm, ReceiptsForm
from studyvault.apps.recovery.presenters import describe_restores
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.restores import needs_account
from studyvault.web.common.pages import Page, show_refusals_in, study_page


@study_page("restore")
def show_restores(page: Page) -> HttpResponse:
    form = ReceiptsForm(page.post_data, page.request.FILES or None)
    if form.is_valid():
        with show_refusals_in(form):
            for receipt in form.cleaned_data["receipts"]:
                messages.success(page.request, accounts.add_receipt(**page.action_kwargs, receipt=receipt))
            return page.redirect("restore")
    open_accounts = page.study.proposals.filter(kind=accounts.Account.kind, state=Proposal.State.OPEN)
    return page.render(
        "recovery/restore.html",
        sections=list(describe_restores(page.viewer)),
        period=selectors.get_lost_period(page.study),
        needs_account=needs_account(page.study),
        open_account=open_accounts.first() if page.viewer.is_staff else None,
        form=form,
    )


@study_page("propose_account", *STAFF_ROLES)
def propose_account(page: Page) -> HttpResponse:
    period = selectors.get_lost_period(page.study)
    if period is None:
        return page.redirect("restore")
    form = AccountForm(page.post_data, page.study, period)
    if form.is_valid():
        with show_refusals_in(form):
            proposal = accounts.propose_account(**page.action_kwargs, **form.cleaned_data)
            return page.redirect("proposal", proposal.id)
    return page.render(
        "studies/form.html",
        title="Account for the lost period",
        intro=f"The backup was made at “{period.backup_stage.label}”. Ask every team for its receipts first. "
        "Nothing is recorded until the coordinator and the statistician have both signed.",
        form=form,
        button="Review the account",
    )


@require_POST
def confirm_key_copy(request: HttpRequest) -> HttpResponse:
    if not cast(User, request.user).is_site_admin:
        raise PermissionDenied
    key_copies.confirm_key_copy()
    messages.success(request, "The copy of the keys is confirmed.")
    return redirect("home")
