"""Reauthentication with a password and second factor, which every signature requires."""

import logging
from dataclasses import dataclass, field

from allauth.mfa.models import Authenticator
from django.core.cache import cache
from django.db import transaction

from studyvault.apps.accounts import selectors
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import has_second_factor
from studyvault.errors import Refusal

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
WINDOW_MINUTES = 15


@dataclass(frozen=True)
class Credentials:
    password: str = field(repr=False)
    code: str = field(default="", repr=False)


def verify_credentials(user: User, credentials: Credentials) -> None:
    """Raise Refusal unless `credentials` has the user's password and, if enrolled, an unused code.

    Call it before opening a transaction. Inside one it raises RuntimeError, because
    the rollback that follows a refusal would erase the count of failed attempts.
    """
    user = User.objects.get(pk=user.pk)
    if not user.is_active:
        raise Refusal("This account is disabled.", code="account_disabled")
    if selectors.is_enrolment_pending(user):
        raise Refusal(
            "Set up two-factor authentication on your account page before you sign.",
            code="second_factor_enrolment_required",
        )
    enrolled = has_second_factor(user)
    if enrolled and not credentials.code.strip():
        raise Refusal(
            "Enter the code from your authenticator app, or a recovery code.",
            code="second_factor_code_required",
        )

    # An attempt claims a slot before it is verified, so that concurrent attempts are all counted.
    slots = [f"signing:{user.pk}:{slot}" for slot in range(MAX_ATTEMPTS)]
    with transaction.atomic(durable=True):
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        allowed = any(cache.add(slot, True, WINDOW_MINUTES * 60) for slot in slots)
    if not allowed:
        raise Refusal(
            f"Too many failed attempts to sign. Try again in {WINDOW_MINUTES} minutes.",
            code="too_many_signing_attempts",
            minutes=WINDOW_MINUTES,
        )

    if not user.check_password(credentials.password):
        refusal = Refusal("The password is not correct.", code="password_incorrect")
    elif enrolled and not _consume_code(user, credentials.code):
        refusal = Refusal(
            "The code is not correct, or has been used already. Wait for your app to show the next one.",
            code="second_factor_code_incorrect",
        )
    else:
        cache.delete_many(slots)
        return
    logger.warning("Account %s failed to confirm a signature", user.pk)
    raise refusal


def _consume_code(user: User, code: str) -> bool:
    return any(factor.wrap().validate_code(code) for factor in Authenticator.objects.filter(user=user))
