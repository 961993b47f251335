"""Overrides of django-allauth's default behaviour."""

import logging
from typing import Any
from urllib.parse import urlsplit

import qrcode
from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from qrcode.image.svg import SvgPathFillImage

from studyvault.apps.accounts import encryption, selectors, sso
from studyvault.apps.accounts.models import User

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        messages.error(request, "This account is disabled. Ask the site administrator.")
        return redirect("account_login")

    def get_reauthentication_methods(self, user: User) -> list[dict]:
        methods = super().get_reauthentication_methods(user)
        if user.is_authenticated and selectors.has_second_factor(user):
            # Otherwise an open session and the password would reveal recovery codes, which suffice to sign.
            return [method for method in methods if method["url"] == reverse("mfa_reauthenticate")]
        return methods

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account_home")

    def get_reset_password_from_key_url(self, key: str) -> str:
        # The link must not depend on the request's Host header, which the requester controls.
        return settings.SITE_URL + urlsplit(super().get_reset_password_from_key_url(key)).path

    def send_mail(self, template_prefix: str, email: str, context: dict) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            # An error page would show which addresses have accounts.
            logger.error("%s could not be sent: %s", template_prefix, type(error).__name__)


class SecondFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt_secret(text, settings.SITE_KEY)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt_secret(encrypted_text, settings.SITE_KEY)

    def build_totp_svg(self, url: str) -> str:
        # A white background keeps the QR code scannable in dark mode.
        return qrcode.make(url, image_factory=SvgPathFillImage).to_string(encoding="unicode")


class ProviderAdapter(DefaultSocialAccountAdapter):
    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        raise ImmediateHttpResponse(sso.handle_login_failure(request, kwargs.get("exception")))
