"""Scans, the statistician's responses, and the benchmark rules."""

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.measurements.models import Share
from studyvault.apps.studies.models import Lock, ManifestVersion, Study, Team
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Scan(TimestampedModel):
    """A scan of a lock's markers, of shared measurements, or (with neither) of the manifest.

    An automatic scan has no `author`, and `regions` copies the plan's. A requested scan has a `request`.
    `serious` counts the findings that the statistician can respond to. `status` copies the report's, and is
    blank for a team's scan and for one that release 0.1.0 stored.
    """

    study = models.ForeignKey(Study, models.PROTECT, related_name="scans")
    manifest = models.ForeignKey(ManifestVersion, models.PROTECT, related_name="+")
    lock = models.ForeignKey(Lock, models.PROTECT, null=True, related_name="+")
    share = models.ForeignKey(Share, models.PROTECT, null=True, related_name="+")
    regions = models.JSONField(default=dict)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    request = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    files = models.JSONField(default=dict)
    serious = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=20, blank=True, default="")

    @property
    def title(self) -> str:
        """A title that uses only public facts."""
        if self.lock:
            model_suffix = f", {self.lock.label}" * (self.lock.number > 1)
            return f"Step {self.lock.step} markers of {self.lock.team.name}{model_suffix}"
        if self.author:
            return f"Asked for by {self.author.name}"
        return "Shared measurements" if self.share_id else "The manifest"

    @property
    def has_failed(self) -> bool:
        return self.job.state in (Job.State.FAILED, Job.State.CANCELLED)


class Response(TimestampedModel):
    """A signed response. Serious findings are numbered from 1, and number 0 is a failed scan."""

    scan = models.ForeignKey(Scan, models.PROTECT, related_name="responses")
    number = models.PositiveIntegerField()
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["scan", "number"], name="one_response_a_finding")]


class Benchmark(TimestampedModel):
    """The simple rules of one shared set. `files` has `rules`, and `predictions/N` for each that has a model."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="benchmarks")
    share = models.ForeignKey(Share, models.PROTECT, related_name="+")
    manifest = models.ForeignKey(ManifestVersion, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    files = models.JSONField(default=dict)
