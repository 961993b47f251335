from django.db import models
from django.utils import timezone


class SealedFile(models.Model):
    """Metadata of an encrypted file. The gate authorises reads by its kind, team, owner and sources."""

    id = models.CharField(primary_key=True, max_length=20)
    study_id = models.CharField(max_length=20, db_index=True)
    kind = models.CharField(max_length=30)
    team_id = models.CharField(max_length=20, blank=True)
    owner_id = models.CharField(max_length=20, blank=True)
    sources = models.JSONField(
        default=list, help_text="IDs of the files that a reader must also be entitled to"
    )
    commitment = models.CharField(max_length=64, help_text="SHA-256 of a secret salt and the content")
    wrapped_key = models.BinaryField()
    uploader_id = models.CharField(
        max_length=20, blank=True, default="", help_text="Whose quota it counts towards"
    )
    uploaded_bytes = models.BigIntegerField(
        default=0, help_text="The size of an upload, and 0 for any other file"
    )
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def path(self) -> str:
        return f"{self.study_id}/{self.id}"


class Key(models.Model):
    """The fingerprint of a current or retired site key. Processes check their keys against these rows."""

    fingerprint = models.CharField(primary_key=True, max_length=64)
    name = models.CharField(max_length=10)
    since = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=models.Q(until=None), name="one_current_key")
        ]
