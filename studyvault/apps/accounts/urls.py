"""Account routes. django-allauth's are listed explicitly, to omit its sign-up and e-mail pages."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp import views as totp
from allauth.socialaccount import views as social
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, include, path, re_path

from studyvault.apps.accounts import selectors, sso, views


def _enable_if(is_enabled: Callable[[], object], routes: list[URLPattern]) -> list[URLPattern]:
    """Make `routes` respond with 404 unless `is_enabled()` is true at request time."""

    def wrap_view(view: Callable) -> Callable:
        @wraps(view)
        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not is_enabled():
                raise Http404
            return view(request, **kwargs)

        return wrapper

    for route in routes:
        route.callback = wrap_view(route.callback)
    return routes


_sign_in_context = {"has_email": selectors.is_email_configured, "oidc_name": selectors.get_oidc_name}
_provider_kwargs = {"provider_id": settings.OIDC_PROVIDER_ID}

_password_reset_patterns = [
    path("reset/", account.password_reset, name="account_reset_password"),
    path("reset/sent/", account.password_reset_done, name="account_reset_password_done"),
    path("reset/done/", account.password_reset_from_key_done, name="account_reset_password_from_key_done"),
    re_path(
        r"^reset/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>[^/]+)/$",
        account.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
]

_sso_patterns = [
    path(
        "sso/",
        social.ConnectionsView.as_view(extra_context=_sign_in_context),
        name="socialaccount_connections",
    ),
    path("sso/start/", sso.start_login, _provider_kwargs, name="openid_connect_login"),
    path("sso/callback/", oidc.callback, _provider_kwargs, name="openid_connect_callback"),
]

_account_patterns = [
    path("", views.show_account, name="account_home"),
    path("", views.show_account, name="mfa_index"),
    path("login/", account.LoginView.as_view(extra_context=_sign_in_context), name="account_login"),
    path("login/code/", mfa.authenticate, name="mfa_authenticate"),
    path("logout/", login_not_required(account.LogoutView.as_view()), name="account_logout"),
    path("confirm/", account.reauthenticate, name="account_reauthenticate"),
    path("confirm/code/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("password/", account.password_change, name="account_change_password"),
    path("two-factor/", totp.activate_totp, name="mfa_activate_totp"),
    path("two-factor/remove/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("recovery-codes/", recovery.view_recovery_codes, name="mfa_view_recovery_codes"),
    path("recovery-codes/new/", recovery.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    *_enable_if(selectors.is_email_configured, _password_reset_patterns),
    *_enable_if(selectors.get_oidc_name, _sso_patterns),
]

urlpatterns = [
    path("accounts/", include(_account_patterns)),
    path("invitations/<token>/", views.accept_invitation, name="invitation"),
    path("people/", views.manage_accounts, name="people"),
    path("people/administrators/new/", views.invite_administrator, name="new_administrator"),
]
