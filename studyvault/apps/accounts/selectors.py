"""Reads of invitations, second-factor status and the configured sign-in methods."""

import hashlib
from collections.abc import Mapping
from typing import TypedDict

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from studyvault.apps.accounts.models import Invitation, User
from studyvault.errors import Refusal


class InvitationLinks(TypedDict):
    """`links` are by address. Each address in `email_failed` has one, and none in `emailed` does."""

    links: dict[str, str]
    emailed: list[str]
    email_failed: list[str]


def get_user_by_email(email: str) -> User:
    user = User.objects.filter(email__iexact=email.strip()).first()
    if user is None:
        raise Refusal(f"No account has the address {email}.", code="account_not_found", email=email)
    return user


def list_active_admins() -> QuerySet[User]:
    return User.objects.filter(is_site_admin=True, is_active=True).order_by("pk")


def is_second_factor_required(user: User) -> bool:
    """Return whether the site requires a second factor of `user`, regardless of their enrolment."""
    return settings.REQUIRE_TOTP and not settings.DEMO and (user.requires_second_factor or user.is_site_admin)


def has_second_factor(user: User) -> bool:
    return Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists()


def is_enrolment_pending(user: User) -> bool:
    return is_second_factor_required(user) and not has_second_factor(user)


def is_email_configured() -> bool:
    return settings.MAILERS["default"]["BACKEND"] != "django.core.mail.backends.dummy.EmailBackend"


def get_oidc_name() -> str:
    """Return the OpenID Connect provider's display name, or an empty string if none is configured."""
    return settings.OIDC_NAME if settings.SOCIALACCOUNT_PROVIDERS else ""


def get_open_invitation(token: str, *, for_update: bool = False) -> Invitation:
    """Return the invitation for `token`. Refuses unless it can still be accepted."""
    invitations = Invitation.objects.select_for_update() if for_update else Invitation.objects.all()
    invitation = invitations.filter(token_hash=hash_token(token)).first()
    if invitation is None:
        raise Refusal(
            "This link is not a current invitation. Check that all of it was copied.",
            code="invitation_not_found",
        )
    if invitation.accepted_by_id:
        raise Refusal("This invitation has already been used.", code="invitation_used")
    if invitation.revoked:
        raise Refusal("This invitation was withdrawn.", code="invitation_revoked")
    if invitation.is_expired:
        raise Refusal("This invitation has expired. Ask for a new one.", code="invitation_expired")
    if invitation.makes_first_admin and User.objects.filter(is_site_admin=True).exists():
        raise Refusal("This site already has an administrator.", code="site_admin_exists")
    return invitation


def list_pending_admin_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(
        appointed_by__isnull=False, accepted_by=None, revoked=False, expires_at__gt=timezone.now()
    ).order_by("email")


def filter_invitation_links(links: Mapping[str, str]) -> InvitationLinks:
    """Return what the inviter may see of `links`, which are by address. Pages and the API must show only this.

    A link that was e-mailed is omitted, since whoever holds it can take the new account.
    """
    deliveries = {
        email: Invitation.objects.get(token_hash=hash_token(link.split("/")[-2])).delivery
        for email, link in links.items()
    }
    emailed = [email for email in links if deliveries[email] == Invitation.Delivery.EMAILED]
    return {
        "links": {email: link for email, link in links.items() if email not in emailed},
        "emailed": emailed,
        "email_failed": [email for email in links if deliveries[email] == Invitation.Delivery.FAILED],
    }


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
