from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import ManifestVersion, Study
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Bundle(TimestampedModel):
    """One person's export. Once the job is done, `file` is the ZIP file, or for a check the verifier's report."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="+")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    is_check = models.BooleanField()
    outcomes = models.BooleanField(help_text="False for a statistician who is to stay blind")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    manifest = models.ForeignKey(ManifestVersion, models.PROTECT, null=True, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")


class Timestamp(models.Model):
    """An authority's RFC 3161 response for the hash of a public entry."""

    entry = models.OneToOneField(Entry, models.PROTECT, primary_key=True, related_name="timestamp")
    response = models.BinaryField()

    append_only = True
