"""Uploads of measurements, and the copies that are shared by two signatures."""

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Study, Team
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Upload(TimestampedModel):
    """The coordinator's upload by source ID, or a team's by code. `files` maps names to sealed file IDs.

    An upload that passed its check has `parsed`, `layout` and `label`. A retry creates a new upload.
    """

    study = models.ForeignKey(Study, models.PROTECT, related_name="measurement_uploads")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    request = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    files = models.JSONField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")

    @property
    def passed(self) -> bool:
        return "parsed" in self.files


class Share(TimestampedModel):
    """A rewritten copy under a team's codes. With no team it is under pseudonyms, for staff and Step 3."""

    upload = models.ForeignKey(Upload, models.PROTECT, related_name="shares")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    label = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["entry__position", models.F("team__prefix").asc(nulls_first=True)]


class Retirement(TimestampedModel):
    """Marks a shared copy as no longer offered. Those who had it keep their access to its file."""

    share = models.OneToOneField(Share, models.PROTECT, related_name="retirement")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True
