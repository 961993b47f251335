"""Password and second-factor checks without a session, throttled together with the sign-in page."""

from allauth.account.adapter import get_adapter
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, validate_totp_code
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from studyvault.apps.accounts import credentials, selectors
from studyvault.apps.accounts.models import User
from studyvault.errors import Refusal
from studyvault.web.api.errors import ApiError


def authenticate_password(request: HttpRequest, email: str, password: str) -> User:
    try:
        user = get_adapter(request).authenticate(request, email=email.strip().lower(), password=password)
    except ValidationError:
        raise ApiError(
            429, "throttled", "Too many failed attempts to sign in. Try again in 15 minutes."
        ) from None
    if user is None:
        raise ApiError(401, "wrong_credentials", "The e-mail address or the password is not correct.")
    if not user.is_active:
        raise ApiError(403, "forbidden", "This account is disabled. Ask the site administrator.")
    return user


def authenticate_credentials(request: HttpRequest, email: str, password: str, code: str) -> User:
    """Check the password, and `code` if the user has a second factor or is required to have one."""
    user = authenticate_password(request, email, password)
    if selectors.is_enrolment_pending(user):
        raise ApiError(
            403, "enrolment_required", "Your role needs two-factor authentication. Set it up first."
        )
    if selectors.has_second_factor(user):
        if not code.strip():
            raise ApiError(
                401, "code_required", "Give the code from your authenticator app, or a recovery code."
            )
        try:
            credentials.verify_credentials(user, credentials.Credentials(password, code))
        except Refusal as refusal:
            raise ApiError(401, "wrong_credentials", str(refusal)) from None
    return user


def require_no_second_factor(user: User) -> None:
    if selectors.has_second_factor(user):
        raise Refusal(
            "You already have a second factor. Replace it on your account page.", code="second_factor_exists"
        )


@transaction.atomic
def enrol_second_factor(user: User, secret: str, code: str) -> list[str]:
    """Turn the second factor on, and return the recovery codes."""
    require_no_second_factor(User.objects.select_for_update(no_key=True).get(id=user.id))
    if not validate_totp_code(secret, code):
        raise Refusal(
            "The code is not correct. Check that all of the key is in your app.", code="wrong_enrolment_code"
        )
    TOTP.activate(user, secret)
    return RecoveryCodes.activate(user).get_unused_codes()
