from django.db import models
from django.utils import timezone


class Move(models.Model):
    """Stops this database for good. A backup leaves the row out, so the site that it restores can run."""

    code = models.CharField(primary_key=True, max_length=32)
    created_at = models.DateTimeField(default=timezone.now)


class KeyCopy(models.Model):
    """An administrator's confirmation that the site key with this fingerprint has a safe copy."""

    fingerprint = models.CharField(primary_key=True, max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
