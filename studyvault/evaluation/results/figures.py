"""The estimates and criteria that both types of outcome have."""

from typing import Literal

from studyvault.records.base import Record
from studyvault.records.plan_fields import Concordance, Measure

Rule = Literal["calls", "target_specificity"]
Finding = Literal["better", "worse", "inconclusive"]
Imputation = Literal["median", "worst_case"]
Judged = Measure | Concordance | Literal["adjusted_auc"]
Contrasted = Judged | Literal["matched_sensitivity", "brier", "net_benefit"]


class Estimate(Record):
    """A rate also has `k` of `n`. Where `resampled` is set, the interval and `se` depend on the seed."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    k: int | None = None
    n: int | None = None
    resampled: bool = False
    reason: str | None = None

    def plain(self) -> Estimate:
        """Without the fields of a subclass, which a field of type Estimate would not store."""
        return Estimate(**{name: getattr(self, name) for name in Estimate.model_fields})


class Criterion(Record):
    """Each bound is the lower end of its estimate's interval, at the one-sided `level`.

    Where assays failed, the criterion must also hold with them `at_median`, or else in the `worst_case`.
    `level` is None in method version 1, which always used the plan's.
    """

    measure: Judged
    minimum: float
    level: float | None = None
    estimate: Estimate
    worst_case: Estimate | None
    at_median: Estimate | None = None

    @property
    def met(self) -> bool:
        estimates = [item for item in (self.estimate, self.worst_case, self.at_median) if item]
        return all(estimate.low is not None and estimate.low > self.minimum for estimate in estimates)


class Curve(Record):
    x: list[float]
    y: list[float]


class Heterogeneity(Record):
    """The test that the subgroups of `column` have one value of `measure`."""

    column: str
    measure: Judged
    chi_square: float | None = None
    df: int | None = None
    p: float | None = None
    reason: str | None = None


class Figures(Record):
    """What a model's figures hold for either type of outcome.

    `failure_p` is Fisher's, for failure that depends on outcome. A favourable verdict must survive `imputation`.
    """

    over_failure_limit: bool = False
    failure_p: float | None = None
    imputation: Imputation | None = None
    criteria: list[Criterion] = []
    heterogeneity: list[Heterogeneity] = []

    @property
    def success(self) -> bool | None:
        """None where the plan has no criterion, or the model is not judged in this step."""
        return all(criterion.met for criterion in self.criteria) if self.criteria else None
