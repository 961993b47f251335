from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.models import ManifestVersion, Result, Study
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Report(TimestampedModel):
    """One person's report. `files` maps file names to sealed files, once the job is done."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="reports")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    files = models.JSONField(default=dict)


class ResultTable(TimestampedModel):
    """One person's copy of the data behind a result. It omits the specimens that `manifest` lacks."""

    result = models.ForeignKey(Result, models.PROTECT, related_name="tables")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    manifest = models.ForeignKey(ManifestVersion, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
