"""Scoring runs, and their comparisons with later versions of the scoring method."""

from django.db import models

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.models.base import TimestampedModel
from studyvault.apps.studies.models.study import ManifestVersion, Study
from studyvault.apps.vault.models import SealedFile
from studyvault.evaluation.results import METHOD_VERSION


class Result(TimestampedModel):
    """One scoring run. `request` is a `protocol.scoring.Scoring`.

    `file` and `method_version` are null until the job is done. `original` is the result from an earlier
    method version whose request this run scores again.
    """

    class Basis(models.TextChoices):
        PLANNED = "planned", "under the confirmatory plan"
        AMENDED = "amended", "exploratory, under a plan signed after outcomes were seen"
        UNPLANNED = "unplanned", "exploratory, an unplanned analysis"
        NEW_MODEL = "new_model", "exploratory, a team's new model"

    study = models.ForeignKey(Study, models.PROTECT, related_name="results")
    step = models.PositiveSmallIntegerField()
    basis = models.CharField(max_length=10, choices=Basis)
    manifest = models.ForeignKey(ManifestVersion, models.PROTECT, related_name="+")
    request = models.JSONField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")
    method_version = models.PositiveSmallIntegerField(null=True)
    original = models.OneToOneField("self", models.PROTECT, null=True, related_name="rescoring")

    @property
    def has_earlier_method(self) -> bool:
        return self.method_version is not None and self.method_version < METHOD_VERSION

    def get_rescored(self) -> Result | None:
        """The stored result that replaces this one under a later method version."""
        return Result.objects.filter(original=self, file__isnull=False).first()

    @property
    def title(self) -> str:
        if self.basis == self.Basis.NEW_MODEL:
            return f"Step 3: a new model of {self.request['locks'][0]['team']}"
        return "Step 3: the pooled model" if self.step == 3 else f"Step {self.step} results"

    @property
    def standing(self) -> str:
        return (
            "exploratory" if (self.step, self.basis) == (3, self.Basis.PLANNED) else self.get_basis_display()
        )


class MethodComparison(TimestampedModel):
    """What `method_version` would change in a stored result. `file` is null until the job is done."""

    result = models.ForeignKey(Result, models.PROTECT, related_name="comparisons")
    method_version = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    file = models.ForeignKey(SealedFile, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["result", "method_version"], name="one_comparison_a_version")
        ]
