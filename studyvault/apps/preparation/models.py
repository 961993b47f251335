"""Size calculations, samples, plate layouts, arrival records and precision runs."""

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Draft, Study, Team
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile


class Sizing(TimestampedModel):
    """A size calculation. It depends only on assumptions, so it is not sealed."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="sizings")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    question = models.JSONField()
    answer = models.JSONField(null=True)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")


class Sample(TimestampedModel):
    """A cohort file and one draw from it. `files` maps names to sealed files. Each further draw is a new row."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="samples")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    files = models.JSONField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    repeats = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    draft = models.ForeignKey(Draft, models.PROTECT, null=True, related_name="+")

    @property
    def drawn(self) -> bool:
        return "summary" in self.files


class Layout(TimestampedModel):
    """A team's run order, as two people signed it. The team may open `plates`, but not `drawing`."""

    team = models.OneToOneField(Team, models.PROTECT, related_name="layout")
    plates = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    drawing = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["team__prefix"]


class Arrival(TimestampedModel):
    """A lab's record of its shipment. The latest supersedes the earlier ones."""

    layout = models.ForeignKey(Layout, models.PROTECT, related_name="arrivals")
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["entry__position"]


class Precision(TimestampedModel):
    """The assays' precision in one closed step. A manifest amendment adds a new row."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="precisions")
    step = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
