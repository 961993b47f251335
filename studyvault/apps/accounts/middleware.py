"""Middleware for required sign-in, second-factor enrolment, the idle timeout and cache headers."""

import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from studyvault.apps.accounts import selectors

Handler = Callable[[HttpRequest], HttpResponse]

LAST_ACTIVE_KEY = "last_active"
# Recording every request would make each page view a database write.
ACTIVITY_WRITE_INTERVAL_SECONDS = 15


def _is_htmx_request(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _build_htmx_redirect(url_name: str, status: int) -> HttpResponse:
    """Redirect the whole page. A plain redirect would render the target inside the polled fragment."""
    return HttpResponse(status=status, headers={"HX-Redirect": reverse(url_name)})


def disable_caching(get_response: Handler) -> Handler:
    """Applies to signed-out pages too, since some hold a one-time link. Static files are served earlier."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        add_never_cache_headers(response)
        return response

    return middleware


def end_idle_sessions(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        session, now = request.session, time.time()
        if now - session.get(LAST_ACTIVE_KEY, now) > settings.IDLE_MINUTES * 60:
            auth.logout(request)
            messages.info(request, f"You were signed out after {settings.IDLE_MINUTES} idle minutes.")
        response = get_response(request)
        if auth.SESSION_KEY in session:
            last_active = session.setdefault(LAST_ACTIVE_KEY, now)
            if now - last_active > ACTIVITY_WRITE_INTERVAL_SECONDS and not _is_htmx_request(request):
                session[LAST_ACTIVE_KEY] = now
        return response

    return middleware


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if _is_htmx_request(request):
            return _build_htmx_redirect("account_login", 401)
        return super().handle_no_permission(request, view_func)


class EnrolmentRequiredMiddleware(MiddlewareMixin):
    EXEMPT_VIEW_NAMES = ("mfa_activate_totp", "account_reauthenticate", "account_logout")

    def process_view(self, request: HttpRequest, *view_details: Any) -> HttpResponse | None:
        if not request.user.is_authenticated or not selectors.is_enrolment_pending(request.user):
            return None
        if request.resolver_match and request.resolver_match.view_name in self.EXEMPT_VIEW_NAMES:
            return None
        if _is_htmx_request(request):
            return _build_htmx_redirect("mfa_activate_totp", 403)
        return redirect("mfa_activate_totp")
