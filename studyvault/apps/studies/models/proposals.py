"""Changes that take two signatures, and the releases that they make."""

from functools import cached_property

from django.db import models

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.studies.models.study import Study
from studyvault.apps.vault.models import SealedFile


class Proposal(TimestampedModel):
    """A change that takes two signatures. `facts` become public with it; `files` maps names to sealed files."""

    class State(models.TextChoices):
        OPEN = "open"
        WITHDRAWN = "withdrawn"
        DONE = "done"

    study = models.ForeignKey(Study, models.PROTECT, related_name="proposals")
    kind = models.CharField(max_length=20)
    event = models.CharField(max_length=40)
    proposer = models.ForeignKey(User, models.PROTECT, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    facts = models.JSONField()
    files = models.JSONField()
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    signed = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+")

    @property
    def is_prepared(self) -> bool:
        return self.job is None or self.job.state == Job.State.DONE


class Release(TimestampedModel):
    """A file that two signatures have released to `team`, to `person`, or to every member if both are null."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="releases")
    team = models.ForeignKey("Team", models.PROTECT, null=True, related_name="releases")
    person = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    step = models.PositiveSmallIntegerField(null=True)
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["entry__position", "id"]

    @property
    def is_correction(self) -> bool:
        return self.entry.event == "manifest.amended"

    @property
    def title(self) -> str:
        titles = {
            "full_data": "The full data",
            "disclosure": "Emergency unblinding",
            "summary": "The summary",
        }
        title = titles.get(self.file.kind, f"Step {self.step} codes and columns")
        if tranche := self.entry.header.facts.get("tranche"):
            return f"{title}, up to tranche {tranche + 1}"
        if not self.is_correction:
            return title
        # An emergency unblinding is issued again whether or not it changed.
        return f"{title}, {'issued again' if self.person_id else 'corrected'}"

    @cached_property
    def replacement(self) -> Release | None:
        """The latest correction that supersedes this release."""
        later = self._versions[self._versions.index(self) + 1 :]
        return next((release for release in reversed(later) if release.is_correction), None)

    @property
    def predecessor(self) -> Release:
        """The release that this correction replaced."""
        return self._versions[self._versions.index(self) - 1]

    @cached_property
    def _versions(self) -> list[Release]:
        """All versions of this table, oldest first. A team's Step 2 release is a later version of its Step 1."""
        releases = Release.objects.filter(study=self.study_id).select_related("entry")
        versions = releases.filter(team=self.team_id, person=self.person_id, file__kind=self.file.kind)
        if self.person_id is None:
            return list(versions)
        originals = list(releases.filter(entry__event="specimens.disclosed"))
        index = self._get_disclosure_index(originals)
        return [release for release in versions if release._get_disclosure_index(originals) == index]

    def _get_disclosure_index(self, originals: list[Release]) -> int:
        """A correction's entry names its file `disclosure/PERSON/INDEX`, with its original's index in `originals`."""
        if not self.is_correction:
            return originals.index(self)
        (name,) = (name for name, file in self.entry.header.files.items() if file.id == self.file_id)
        return int(name.rpartition("/")[2])
