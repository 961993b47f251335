"""Uploads, and the registrations and locks that teams sign."""

from collections.abc import Mapping
from typing import Any

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.studies.models.members import Team
from studyvault.apps.studies.models.study import Study
from studyvault.apps.vault.models import SealedFile


class Draft(TimestampedModel):
    """An upload and its check: a manifest, or with a team, predictions. `files` maps names to sealed files.

    A draft that passed its check has a `parsed` file. Each further attempt is a new draft.
    """

    study = models.ForeignKey(Study, models.PROTECT, related_name="drafts")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="drafts")
    step = models.PositiveSmallIntegerField(null=True)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    request = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    files = models.JSONField()
    basis = models.CharField(
        max_length=20, blank=True, help_text="The release or manifest it is checked against"
    )
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")

    @property
    def passed(self) -> bool:
        return "parsed" in self.files

    @property
    def uploaded_file_ids(self) -> dict[str, str]:
        """The entries of `files` that the author uploaded, without those that the check produced."""
        return {
            name: file_id for name, file_id in self.files.items() if name.startswith(("upload", "attachment"))
        }


class Registration(TimestampedModel):
    """A team's last registration is the one in force."""

    team = models.ForeignKey(
        Team, models.PROTECT, related_name="registrations", related_query_name="registration"
    )
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["entry__position"]


class Lock(TimestampedModel):
    """A team's first lock in a step is its primary one. With tranches, lock `number` covers that many."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="locks")
    team = models.ForeignKey(Team, models.PROTECT, related_name="locks")
    step = models.PositiveSmallIntegerField()
    number = models.PositiveIntegerField()
    draft = models.OneToOneField(Draft, models.PROTECT, related_name="lock")
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["step", "team__prefix", "number"]
        constraints = [models.UniqueConstraint(fields=["team", "step", "number"], name="one_lock_a_number")]

    @property
    def tranche(self) -> int | None:
        return self.entry.header.facts.get("tranche")

    @property
    def label(self) -> str:
        return format_lock_label(self.entry.header.facts)


def format_lock_label(facts: Mapping[str, Any]) -> str:
    """`facts` are those of a lock's ledger entry."""
    return f"{'tranche' if 'tranche' in facts else 'model'} {facts['number']}"
