"""Writes to invitations and accounts. Accepting an invitation is the only way to create an account."""

import logging
from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F
from django.template.loader import render_to_string
from django.utils import timezone

from studyvault import entropy
from studyvault.apps.accounts import selectors
from studyvault.apps.accounts.credentials import Credentials, verify_credentials
from studyvault.apps.accounts.mail import send_email
from studyvault.apps.accounts.models import Invitation, User
from studyvault.apps.accounts.selectors import get_open_invitation, hash_token
from studyvault.apps.accounts.signals import invitation_accepted, invitation_accepting, user_renaming
from studyvault.apps.accounts.validators import clean_email, clean_name
from studyvault.errors import Forbidden, Refusal

logger = logging.getLogger(__name__)

INVITATION_LIFETIME = timedelta(days=14)
ADMIN_INVITATION_LIFETIME = timedelta(days=1)


def create_invitation(
    email: str, description: str = "", *, appointed_by: User | None = None
) -> tuple[Invitation, str]:
    """Return a new invitation and its link, which is e-mailed after commit and is not stored.

    `description` tells the invited person who invites them, and to what. Show the link to the inviter only
    through `selectors.filter_invitation_links`.
    """
    invitation, link = _issue_invitation(
        clean_email(email), INVITATION_LIFETIME, description=description, appointed_by=appointed_by
    )
    if selectors.is_email_configured():
        transaction.on_commit(lambda: _send_invitation(invitation, link))
    return invitation, link


def invite_administrator(*, actor: User, email: str, credentials: Credentials) -> str:
    """Return the link of an invitation to be a site administrator. It replaces any earlier one for `email`."""
    email = clean_email(email)
    verify_credentials(actor, credentials)
    with transaction.atomic():
        _lock_admins(actor)
        if User.objects.filter(email__iexact=email, is_site_admin=True).exists():
            raise Refusal(f"{email} is already an administrator.", code="already_site_admin", email=email)
        selectors.list_pending_admin_invitations().filter(email=email).update(revoked=True)
        description = f"{actor.name} ({actor.email}) invites you to be an administrator of this site."
        invitation, link = create_invitation(email, description, appointed_by=actor)
        logger.warning("Account %s made administrator invitation %s", actor.pk, invitation.pk)
    return link


@transaction.atomic
def remove_administrator(*, actor: User, email: str) -> None:
    """Remove the administrator's role from the account at `email`, or revoke the invitation to it."""
    _lock_admins(actor)
    if selectors.list_pending_admin_invitations().filter(email__iexact=email).update(revoked=True):
        return
    person = selectors.get_user_by_email(email)
    if person == actor:
        raise Refusal("Another administrator must remove your role.", code="own_account")
    if not person.is_site_admin:
        raise Refusal(f"{email} is not an administrator.", code="not_site_admin", email=email)
    User.objects.filter(pk=person.pk).update(is_site_admin=False)
    _revoke_appointments(person)
    logger.warning("Account %s was removed as administrator by %s", person.pk, actor.pk)


def _lock_admins(actor: User) -> None:
    """Refuse unless `actor` is an administrator. The row locks stop two from removing each other concurrently."""
    if actor not in selectors.list_active_admins().select_for_update(no_key=True):
        raise Forbidden("Only a site administrator can manage accounts.", code="site_admin_required")


def _revoke_appointments(admin: User) -> None:
    """Otherwise an administrator could keep a link with which to return after their removal."""
    selectors.list_pending_admin_invitations().filter(appointed_by=admin).update(revoked=True)


@transaction.atomic
def create_first_admin_link() -> str | None:
    """Return a link that creates the site administrator, or None if one exists. Earlier links are deleted."""
    Invitation.objects.filter(email="", accepted_by=None).delete()
    if User.objects.filter(is_site_admin=True).exists():
        return None
    return _issue_invitation("", ADMIN_INVITATION_LIFETIME)[1]


def revoke_invitation(invitation: Invitation) -> None:
    if not Invitation.objects.filter(pk=invitation.pk, accepted_by=None).update(revoked=True):
        raise Refusal(
            "This invitation has already been accepted, so it cannot be withdrawn.",
            code="invitation_already_accepted",
        )
    invitation.revoked = True


def accept_invitation(
    token: str, *, user: User | None = None, name: str = "", password: str = "", email: str = ""
) -> User:
    """Accept the invitation `token` as the signed-in `user`, or as a new user with `name` and `password`.

    `email` is read only for the first administrator's link, which has no address of its own.
    """
    invitation = get_open_invitation(token)
    address = invitation.email or (user.email if user else clean_email(email))
    if user is None:
        # Password hashing is slow, so it is done before any row is locked.
        user = _build_user(address, name, password)
    elif user.email.lower() != address.lower():
        raise Refusal(
            f"This invitation is for {address}, but you are signed in as {user.email}.",
            code="invitation_email_mismatch",
            invited_email=address,
            user_email=user.email,
        )
    elif not user.is_active:
        raise Refusal("This account is disabled.", code="account_disabled")

    with transaction.atomic():
        invitation_accepting.send(Invitation, invitation=invitation)
        invitation = get_open_invitation(token, for_update=True)
        if user._state.adding:
            try:
                user.save(force_insert=True)
            except IntegrityError:
                raise _build_account_exists_refusal(address) from None
        invitation.accepted_by = user
        invitation.save(update_fields=["accepted_by"])
        if invitation.makes_admin:
            user.is_site_admin = True
            user.save(update_fields=["is_site_admin"])
        else:
            invitation_accepted.send(Invitation, invitation=invitation, user=user)
    user.refresh_from_db()
    return user


def _build_user(address: str, name: str, password: str) -> User:
    if User.objects.filter(email__iexact=address).exists():
        raise _build_account_exists_refusal(address)
    user = User(email=address, name=clean_name(name))
    _set_password(user, password)
    return user


def _set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refusal(
            " ".join(error.messages), code="password_too_weak", rule=error.error_list[0].code
        ) from None
    user.set_password(password)


def _build_account_exists_refusal(address: str) -> Refusal:
    return Refusal(
        f"{address} already has an account. Sign in to it to accept this invitation.",
        code="account_exists",
        email=address,
    )


def _issue_invitation(email: str, lifetime: timedelta, **fields: object) -> tuple[Invitation, str]:
    token = entropy.random_bytes(24).hex()
    invitation = Invitation.objects.create(
        email=email, token_hash=hash_token(token), expires_at=timezone.now() + lifetime, **fields
    )
    return invitation, f"{settings.SITE_URL}/invitations/{token}/"


def _send_invitation(invitation: Invitation, link: str) -> None:
    body = render_to_string("accounts/invitation_email.txt", {"invitation": invitation, "link": link})
    is_sent = send_email("Your invitation to StudyVault", body, invitation.email)
    invitation.delivery = Invitation.Delivery.EMAILED if is_sent else Invitation.Delivery.FAILED
    invitation.save(update_fields=["delivery"])


@transaction.atomic
def rename_user(user: User, name: str) -> None:
    if (name := clean_name(name)) != user.name:
        user_renaming.send(User, user=user, new_name=name)
        user.name = name
        user.save(update_fields=["name"])


@transaction.atomic
def set_user_active(*, actor: User, person_id: str, active: bool) -> User:
    """Disable an account, which ends its sessions, or enable it again."""
    _lock_admins(actor)
    person = User.objects.select_for_update(no_key=True).filter(pk=person_id).first()
    if person is None:
        raise Refusal("There is no such account.", code="account_not_found")
    if person == actor:
        raise Refusal("You cannot disable or enable your own account.", code="own_account")
    person.is_active = active
    person.times_disabled += not active
    person.save(update_fields=["is_active", "times_disabled"])
    if not active:
        _revoke_appointments(person)
    logger.warning("Account %s was %s by %s", person.pk, "enabled" if active else "disabled", actor.pk)
    return person


def reset_account(
    user: User, *, password: str | None = None, second_factor: bool = False, administrator: bool = False
) -> str:
    """The operator's recovery of an account, which ends its sessions and tokens. Return what changed, as text."""
    changes, fields = [], ["times_disabled"]
    if password is not None:
        _set_password(user, password)
        fields.append("password")
        changes.append("The password is changed.")
    if administrator:
        user.is_site_admin = True
        fields.append("is_site_admin")
        changes.append("The account is a site administrator.")
    with transaction.atomic():
        if second_factor:
            deleted_count, _ = Authenticator.objects.filter(user=user).delete()
            changes.append(
                "The second factor is removed, and a new one can be set up after signing in."
                if deleted_count
                else "The account has no second factor."
            )
        # The count is part of the session hash, and a lost phone may hold a session.
        user.times_disabled = F("times_disabled") + 1
        user.save(update_fields=fields)
    text = " ".join(changes)
    logger.warning("The operator reset account %s. %s", user.pk, text)
    body = render_to_string("accounts/reset_email.txt", {"changes": text})
    send_email("Your StudyVault account was reset", body, user.email)
    return text
