"""The stored result of each model, and the document that holds a step's."""

from typing import Literal, Self

from studyvault.evaluation.results.binary import (
    Binary,
    Pooled,
)
from studyvault.evaluation.results.comparisons import Comparison, Omnibus
from studyvault.evaluation.results.figures import (
    Figures,
    Finding,
)
from studyvault.evaluation.results.survival import (
    FollowUp,
    Survival,
)
from studyvault.evaluation.results.tranches import TrancheResult
from studyvault.records.base import Document, Record
from studyvault.records.model import Direction, Operator
from studyvault.records.plan import Plan

COMPARATOR, POOLED = "comparator", "pooled"
# Raise it with any change to a stored figure or verdict, and keep the superseded computation in the verifier.
METHOD_VERSION = 2


class Unscored(Record):
    outcome: str
    unscored: int
    of: int


class Departure(Record):
    field: str
    registered: str
    locked: str


class MarkerChange(Record):
    marker: str
    changed: int
    of: int


class HiddenCounts(Record):
    """The primary specimens whose outcomes teams lack when they read the summary. A failed assay is negative.

    `controls_above_cut` is at the target specificity. `score_range` has the least and greatest AUC that these
    specimens' outcomes could give, and is None if the scores have too few distinct values to be summarised.
    """

    cases: int
    controls: int
    positive_cases: int
    positive_controls: int
    controls_above_cut: int
    score_range: list[float] | None


class ModelResult(Record):
    """`confirmatory` speaks of the primary result alone. `step` is None for the comparator.

    `revealing_calls` and `revealing_scores` say that figures from them would tell a blinded team too much,
    and `revealing_denominators` that its denominators would. `reproduced` is None without a formula.
    """

    id: str
    role: Literal["model", "comparator", "further_comparator", "pooled"]
    team: str | None = None
    name: str
    step: int | None = None
    markers: list[str] = []
    description: str = ""
    reproduced: bool | None = None
    internal_estimate: float | None = None
    primary: bool = False
    blind: bool = False
    confirmatory: bool = False
    exploratory_reason: str | None = None
    has_scores: bool
    has_calls: bool
    direction: Direction = "higher"
    cutoff: float | None = None
    operator: Operator = ">="
    unscored: list[Unscored] = []
    departures: list[Departure] = []
    changed_markers: list[MarkerChange] = []
    revealing_calls: bool = True
    revealing_scores: bool = True
    revealing_denominators: bool = True
    hidden_counts: HiddenCounts | None = None
    tranches: TrancheResult | None = None
    binary: Binary | None = None
    survival: Survival | None = None

    @property
    def figures(self) -> Figures:
        return self.binary or self.survival or Figures()

    def update_figures(self, **fields: object) -> Self:
        return self.model_copy(
            update={"binary" if self.binary else "survival": self.figures.model_copy(update=fields)}
        )


class GroupSize(Record):
    kind: Literal["window", "no_window", "control_group", "other"]
    label: str
    specimens: int
    subjects: int


class Results(Document):
    """Results of method version 1 were stored without `method_version`.

    `weighted_prevalence` is the share of cases that the sampling weights give, where the plan states none.
    """

    method_version: int = 1
    step: int
    planned: bool
    part: Literal["all", "validation"]
    plan: Plan
    seed: int
    repeated_subjects: bool
    groups: list[GroupSize]
    models: list[ModelResult]
    comparisons: list[Comparison] = []
    omnibus: Omnibus | None = None
    pooled: Pooled | None = None
    follow_up: FollowUp | None = None
    weighted_prevalence: float | None = None
    methods: dict[str, str]
    notes: list[str] = []

    def model(self, id: str) -> ModelResult:
        return {model.id: model for model in self.models}[id]

    @property
    def alpha(self) -> float:
        """The significance level of this step. Method version 1 spent all of it in each step."""
        return self.plan.alpha * (self.plan.get_alpha_share(self.step) if self.method_version > 1 else 1)

    def get_finding(self, comparison: Comparison) -> Finding:
        """How model `a` compares with model `b`, after the adjustment for multiplicity."""
        if not comparison.is_significant(self.alpha):
            return "inconclusive"
        return "better" if (comparison.contrasts[0].difference.value or 0) > 0 else "worse"
