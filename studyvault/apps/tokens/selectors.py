"""Looking up personal tokens."""

from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Member
from studyvault.apps.tokens.models import Token, hash_secret


def list_token_scopes(user: User) -> list[Member | None]:
    """List what `user` can have a token for: each current membership, and None for site administration."""
    memberships = user.memberships.filter(left_at=None).select_related("study").order_by("study__name", "id")
    return [*memberships, *([None] if user.is_site_admin else [])]


def get_valid_token(secret: str) -> Token | None:
    token = Token.objects.select_related("user", "member").filter(secret_hash=hash_secret(secret)).first()
    return token if token and token.is_valid else None


def list_valid_tokens(user: User) -> list[Token]:
    unexpired = user.tokens.filter(revoked=False, expires_at__gt=timezone.now())
    return [token for token in unexpired.select_related("user", "member__study") if token.is_valid]
