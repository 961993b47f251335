"""The stored decisions of interim looks."""

from studyvault.evaluation.results.figures import Criterion, Estimate
from studyvault.records.base import Record
from studyvault.records.plan_fields import Measure


class Futility(Record):
    """The upper end of the estimate's interval is the one-sided bound of the futility rule."""

    measure: Measure
    hoped: float
    estimate: Estimate

    @property
    def is_futile(self) -> bool:
        return self.estimate.high is not None and self.estimate.high < self.hoped


class Decision(Record):
    """One lock at an interim look. `efficacy` is empty if the look spends no error rate."""

    lock: str
    cases: int
    controls: int
    futility: list[Futility]
    efficacy: list[Criterion]

    @property
    def is_effective(self) -> bool:
        return bool(self.efficacy) and all(criterion.met for criterion in self.efficacy)

    @property
    def continues(self) -> bool:
        return not (self.is_effective or any(item.is_futile for item in self.futility))


class Conditional(Record):
    """`adjusted` is the conditional UMVUE, given that the model passed every interim look."""

    measure: Measure
    adjusted: float
    unadjusted: float


class TrancheResult(Record):
    """The tranches that a model was scored on. Only a model that has all of them has `conditional` estimates."""

    tranche_count: int
    specimen_count: int
    conditional: list[Conditional] = []
    reason: str | None = None
