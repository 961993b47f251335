"""The stored comparisons of models."""

from typing import Literal

from studyvault.evaluation.results.figures import (
    Contrasted,
    Estimate,
    Imputation,
)
from studyvault.records.base import Record
from studyvault.records.plan import Plan


class Contrast(Record):
    """One measure in `a` and in `b`. `specificity` is where two sensitivities were read, and `threshold` two net benefits.

    `interval_p`, of two AUCs, agrees with the interval of their difference, which allows for skew.
    In a survival study `cases` counts the events, and `controls` the censored.
    """

    measure: Contrasted
    method: str
    cases: int
    controls: int
    a: float | None = None
    b: float | None = None
    specificity: float | None = None
    threshold: float | None = None
    difference: Estimate
    z: float | None = None
    p: float | None = None
    interval_p: float | None = None


class Comparison(Record):
    """Two models, by ID, on the specimens that both scored. The first contrast decides.

    `with_failures` repeats it with the favoured side's failed assays put back by `imputation`.
    `needs_adjusted` is set on matched data whose plan predates the choice of `primary_auc`.
    `adjusted_p` is `deciding_p`, adjusted for multiplicity.
    `alpha_factor` is the share of the significance level that the interim looks leave for this test.
    """

    kind: Literal["comparator", "further_comparator", "steps", "teams"]
    a: str
    b: str
    window: str
    contrasts: list[Contrast]
    hypothesis: bool = False
    confirmatory: bool = False
    exploratory_reason: str | None = None
    needs_adjusted: bool = False
    imputation: Imputation | None = None
    with_failures: Contrast | None = None
    adjusted_p: float | None = None
    alpha_factor: float = 1.0

    @property
    def deciding_p(self) -> float | None:
        """A difference counts only as far as it also holds, in the same direction, in each further analysis."""
        main = self.contrasts[0]
        adjusted = [item for item in self.contrasts if self.needs_adjusted and item.measure == "adjusted_auc"]
        p = main.p if main.interval_p is None else main.interval_p
        for other in filter(None, [self.with_failures, *adjusted]):
            agrees = (main.difference.value or 0) * (other.difference.value or 0) > 0
            p = p if p is None else max(p, other.p if agrees and other.p is not None else 1.0)
        return None if p is None or not self.alpha_factor else min(1.0, p / self.alpha_factor)

    def get_alternative(self, plan: Plan) -> Literal["two-sided", "greater"]:
        """Of two teams, neither is the one expected to win."""
        return "two-sided" if self.kind == "teams" else plan.alternative

    def is_significant(self, alpha: float) -> bool:
        return self.adjusted_p is not None and self.adjusted_p <= alpha


class Omnibus(Record):
    """The test that several models have one AUC. `p` allows for the sample's size, and DeLong's does not."""

    models: list[str]
    cases: int
    controls: int
    chi_square: float | None = None
    df: int | None = None
    p: float | None = None
    large_sample_p: float | None = None
    reason: str | None = None
