"""Issuing and revoking personal tokens."""

from datetime import timedelta

from django.utils import timezone

from studyvault import entropy
from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Member
from studyvault.apps.tokens.models import Token, hash_secret

DEFAULT_LIFETIME_DAYS = 30
MAX_LIFETIME_DAYS = 365


def issue_token(
    user: User, member: Member | None, label: str, days: int = DEFAULT_LIFETIME_DAYS
) -> tuple[Token, str]:
    """Return a new token and its secret, which is not stored. The caller must have verified the user's credentials."""
    secret = f"svt_{entropy.random_bytes(32).hex()}"
    token = Token.objects.create(
        user=user,
        member=member,
        label=label,
        secret_hash=hash_secret(secret),
        account_state=User.objects.get(id=user.id).get_session_auth_hash(),
        expires_at=timezone.now() + timedelta(days=days),
    )
    return token, secret


def revoke_token(token: Token) -> None:
    Token.objects.filter(id=token.id).update(revoked=True)
