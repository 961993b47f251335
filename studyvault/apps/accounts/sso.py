"""Sign-in through the site's OpenID Connect provider, for people who connected it to their account."""

import logging
from urllib.parse import urlsplit

from allauth.socialaccount.providers.openid_connect import views as provider
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

logger = logging.getLogger(__name__)


@login_not_required
@require_POST
def start_login(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Redirect with a Refresh header, because browsers apply CSP `form-action 'self'` to a form's redirects."""
    login_redirect = provider.login(request, provider_id)
    target = login_redirect.url
    if not urlsplit(target).netloc:
        # allauth could not reach the provider, and returned the local redirect from `handle_login_failure`.
        return login_redirect
    response = render(request, "socialaccount/leaving.html", {"target": target, "name": settings.OIDC_NAME})
    response["Refresh"] = f"0; url={target}"
    return response


def handle_login_failure(request: HttpRequest, error: Exception | None) -> HttpResponse:
    if error:
        logger.error("Sign-in through the provider failed: %s", type(error).__name__)
    messages.error(request, f"Sign-in with {settings.OIDC_NAME} did not finish. Try again.")
    return redirect("account_home" if request.user.is_authenticated else "account_login")
