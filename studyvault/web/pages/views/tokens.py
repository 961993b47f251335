"""A person's API tokens."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from studyvault.apps.accounts.credentials import verify_credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.tokens import actions, selectors
from studyvault.web.common.pages import show_refusals_in
from studyvault.web.pages.forms.site import TokenForm


@sensitive_post_parameters()
def manage_tokens(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = TokenForm(request.POST if request.method == "POST" else None, user)
    secret = ""
    if form.is_valid():
        data = form.cleaned_data
        with show_refusals_in(form):
            verify_credentials(user, form.credentials)
            _, secret = actions.issue_token(user, form.scopes[data["scope"]], data["label"], data["days"])
    context = {
        "form": form if form.scopes and not secret else None,
        "secret": secret,
        "tokens": selectors.list_valid_tokens(user),
    }
    return render(request, "api/tokens.html", context)


@require_POST
def revoke_token(request: HttpRequest, token_id: str) -> HttpResponse:
    actions.revoke_token(get_object_or_404(cast(User, request.user).tokens, id=token_id))
    messages.success(request, "The token is revoked.")
    return redirect("tokens")
