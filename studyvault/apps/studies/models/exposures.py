"""Who has opened which file, and who may know which outcomes."""

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.studies.models.study import Study
from studyvault.apps.vault.models import SealedFile


class Exposure(TimestampedModel):
    """A permanent record that `user` may know the outcomes of the subjects that `file` identifies."""

    class Extent(models.TextChoices):
        ALL = "all", "all outcomes"
        TRAINING = "training", "the training part's outcomes"
        NAMED = "named", "the outcomes of named specimens"
        DECLARED = "declared", "outcomes known from outside"
        LOST = "lost", "outcomes or results from a period that a restore lost"

    study = models.ForeignKey(Study, models.PROTECT, related_name="exposures")
    user = models.ForeignKey(User, models.PROTECT, related_name="exposures")
    extent = models.CharField(max_length=10, choices=Extent)
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=60)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True


class Read(TimestampedModel):
    """A person's first read of a sealed file."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "file"], name="one_first_read")]
