"""The stored figures of a survival outcome."""

from studyvault.evaluation.results.figures import Curve, Estimate, Figures
from studyvault.records.base import Record
from studyvault.records.manifest import TimeUnit
from studyvault.records.plan_fields import Concordance


class AbsoluteRisk(Record):
    """Risks by the plan's horizon. `net_benefit` has an estimate for each of the plan's risk thresholds."""

    brier: Estimate
    null_brier: float | None = None
    observed: Estimate
    expected: float | None = None
    ratio: Estimate
    slope: Estimate
    extreme_count: int = 0
    curve: Curve | None = None
    decision_curve: Curve | None = None
    net_benefit: list[Estimate] = []


class RiskGroup(Record):
    """`curve` is of survival, or with competing events of cumulative incidence, and so is `at_horizon`.

    `at_risk` has one count for each of the results' `ticks`.
    """

    label: str
    specimens: int
    events: int
    median: float | None = None
    at_horizon: Estimate | None = None
    at_risk: list[int] = []
    curve: Curve | None = None
    low: list[float | None] = []
    high: list[float | None] = []


class LogRank(Record):
    chi_square: float | None = None
    df: int | None = None
    p: float | None = None
    reason: str | None = None


class Prognosis(Record):
    """One model on one set of specimens, counting those with a score. Ratios are towards higher risk."""

    label: str
    events: int
    censored: int
    subjects: int
    harrell_c: Estimate
    uno_c: Estimate
    horizon_auc: Estimate | None = None
    hazard_ratio: Estimate
    hazard_ratio_per_sd: Estimate
    hazard_p: float | None = None
    groups: list[RiskGroup] = []
    log_rank: LogRank | None = None

    def measure(self, name: Concordance) -> Estimate:
        return getattr(self, name) or Estimate()


class Survival(Figures):
    """A model's figures for a survival outcome. `worst_case` is of the plan's primary C."""

    primary: Prognosis
    cohorts: list[Prognosis] = []
    subgroups: list[Prognosis] = []
    training: Prognosis | None = None
    worst_case: Estimate | None = None
    absolute_risk: AbsoluteRisk | None = None


class FollowUp(Record):
    competing_events: int = 0
    unit: TimeUnit | None
    ticks: list[float]
    everyone: RiskGroup
