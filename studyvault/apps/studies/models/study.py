"""A study, and the versions of its manifest and plan."""

from functools import cached_property

from django.db import models

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.vault.models import SealedFile
from studyvault.records.plan import Plan


class Stage(models.IntegerChoices):
    SETUP = 0, "Set-up"
    STEP1_OPEN = 1, "Step 1 open"
    STEP1_CLOSED = 2, "Step 1 closed"
    STEP2_OPEN = 3, "Step 2 open"
    STEP2_CLOSED = 4, "Step 2 closed"
    RESULTS_RELEASED = 5, "Results released"
    STEP3 = 6, "Step 3"
    CLOSED = 7, "Closed"


class Study(TimestampedModel):
    """`secret` keys the pseudonyms and codes. `manifest` and `plan` are the current versions."""

    name = models.CharField(max_length=200)
    simulated = models.BooleanField(default=False)
    stage = models.PositiveSmallIntegerField(choices=Stage, default=Stage.SETUP)
    earlier = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    family = models.CharField(
        max_length=20, db_index=True, help_text="Shared by studies of the same subjects"
    )
    secret = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    manifest = models.ForeignKey("ManifestVersion", models.PROTECT, null=True, related_name="+")
    plan = models.ForeignKey("PlanVersion", models.PROTECT, null=True, related_name="+")
    plan_draft = models.JSONField(null=True)
    seed = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
    split = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")

    @property
    def signed_plan(self) -> Plan | None:
        """The settings of the current plan version, or None before the first is signed."""
        return self.plan.settings if self.plan else None

    @property
    def open_step(self) -> int | None:
        steps: dict[int, int] = {Stage.STEP1_OPEN: 1, Stage.STEP2_OPEN: 2, Stage.STEP3: 3}
        return steps.get(self.stage)

    def has_closed(self, step: int) -> bool:
        """Whether the step's locks may be scored. Step 3 counts as closed, since its locks are scored on arrival."""
        return self.stage >= {1: Stage.STEP1_CLOSED, 2: Stage.STEP2_CLOSED, 3: Stage.STEP3}[step]


class ManifestVersion(TimestampedModel):
    """`file` is under pseudonyms, `outline` has no specimen's values, and `identities` has the source IDs."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="manifests")
    number = models.PositiveIntegerField()
    file = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    outline = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    identities = models.ForeignKey(SealedFile, models.PROTECT, related_name="+")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["number"]


class PlanVersion(TimestampedModel):
    """A signed plan. It is not sealed: every member sees it, and guards read it inside transactions."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="plans")
    number = models.PositiveIntegerField()
    content = models.JSONField()
    blind = models.BooleanField(help_text="Signed before any statistician saw an outcome or a result")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+")

    append_only = True

    class Meta:
        ordering = ["number"]

    @cached_property
    def settings(self) -> Plan:
        return Plan.model_validate(self.content)
