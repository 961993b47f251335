import hashlib

from django.db import models
from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Member
from studyvault.apps.studies.models.base import TimestampedModel


class Token(TimestampedModel):
    """A personal API token, stored as a hash. It is for one membership, or for site administration if `member` is null."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    label = models.CharField(max_length=80)
    secret_hash = models.CharField(max_length=64, unique=True)
    account_state = models.CharField(
        max_length=100, help_text="Changes with the password, and when the account is disabled"
    )
    expires_at = models.DateTimeField()
    revoked = models.BooleanField(default=False)

    @property
    def is_valid(self) -> bool:
        has_role = self.member.left_at is None if self.member else self.user.is_site_admin
        is_account_unchanged = self.user.is_active and self.account_state == self.user.get_session_auth_hash()
        return has_role and is_account_unchanged and not self.revoked and timezone.now() < self.expires_at


class IdempotencyRecord(models.Model):
    """The row that a request created. `fingerprint` is an HMAC, since a plain hash of an upload could be guessed.

    Only a form's submission has `lease_expires_at` and `response`, which is encrypted.
    """

    fingerprint = models.CharField(primary_key=True, max_length=64)
    row_id = models.CharField(max_length=20)
    lease_expires_at = models.DateTimeField(null=True, db_index=True)
    response = models.BinaryField(default=b"")

    class Meta:
        # The name in existing databases.
        db_table = "api_answered"


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
