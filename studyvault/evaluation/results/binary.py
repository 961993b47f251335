"""The stored figures of a case-control outcome."""

from typing import Literal

from studyvault.evaluation.results.comparisons import Contrast
from studyvault.evaluation.results.figures import Curve, Estimate, Figures, Rule
from studyvault.records.base import Record
from studyvault.records.histories import define_serial_field
from studyvault.records.model import Operator
from studyvault.records.plan_fields import Measure


class AtSpecificity(Estimate):
    """Positive is `score operator cut`. The cut is None where it is no measured value."""

    cut: float | None = None
    operator: Operator = ">"
    achieved_specificity: float | None = None
    interpolated: float | None = None
    false_positives_allowed: int | None = None


class Accuracy(Record):
    """One set of cases against one set of controls. The counts are of specimens with a result."""

    label: str
    cases: int
    controls: int
    subjects: int
    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate
    sensitivity_at_specificity: AtSpecificity
    partial_auc: Estimate
    partial_auc_standardised: float | None = None

    def measure(self, name: Measure) -> Estimate:
        return getattr(self, name)


class GroupRate(Record):
    """How often a group is called negative, and the test of that against the primary controls."""

    group: str
    other_outcome: bool
    rule: Rule
    negative: Estimate
    difference: Estimate | None = None
    p: float | None = None


class Predictive(Record):
    rule: Rule
    ppv: Estimate
    npv: Estimate


class Calibration(Record):
    """The two fits omit `extreme_count` risks of exactly 0 or 1. `reference` is the prevalence that is used."""

    reference: Literal["population", "sample"] = "population"
    extreme_count: int = 0
    intercept: Estimate
    slope: Estimate
    brier: float | None = None
    curve: Curve | None = None


class TimePoint(Record):
    from_days: float
    to_days: float
    sensitivity: Estimate


class Subtype(Record):
    """The cases with `levels`, by column, against all primary controls. `contrasts` are with the comparator."""

    levels: dict[str, str]
    accuracy: Accuracy
    contrasts: list[Contrast] = []


class Origin(Record):
    """`confusion` has a row for each true class, a column for each predicted one, and a last column for none."""

    rule: Rule
    classes: list[str]
    confusion: list[list[int]]
    top1: Estimate
    top2: Estimate | None
    detected_and_placed: Estimate


class Screening(Record):
    """One rule on serial draws. `lead_days` is the median among the detected cases."""

    screen_specificity: Estimate
    screen_sensitivity: Estimate
    subject_specificity: Estimate
    subject_sensitivity: Estimate
    lead_days: Estimate


class Serial(Record):
    """`threshold` is the comparator, positive strictly beyond `cut`, at the model's specificity per screen.

    `is_causal` is true if no score can depend on a later draw, false if that is unchecked, and None for a
    comparator. `sensitivity_gain` is per subject.
    """

    rule: Rule
    is_causal: bool | None
    model: Screening
    threshold: Screening | None = None
    cut: float | None = None
    sensitivity_gain: Estimate | None = None


class Binary(Figures):
    """A model's figures for a case-control outcome. The first window is its primary result.

    `decision_curve` is of the risks, or else of the calls. A model with both also has `calls_decision_curve`.
    """

    windows: list[Accuracy]
    roc: Curve | None = None
    groups: list[GroupRate] = []
    subgroups: list[Accuracy] = []
    cohorts: list[Accuracy] = []
    training: Accuracy | None = None
    worst_case: Accuracy | None = None
    adjusted: Accuracy | None = None
    predictive: list[Predictive] = []
    decision_curve: Curve | None = None
    calls_decision_curve: Curve | None = None
    calibration: Calibration | None = None
    subtypes: list[Subtype] = []
    origin: Origin | None = None
    by_time: list[TimePoint] = []
    serial: Serial | None = define_serial_field()

    @property
    def primary(self) -> Accuracy:
        return self.windows[0]


class HeldOut(Record):
    """Means over the folds in which the measure exists. The comparator's are from the same specimens."""

    measure: Measure
    folds: int
    value: float | None
    paired: float | None
    comparator: float | None


class PooledFit(Record):
    window: str
    coefficients: list[float] | None
    separated: bool
    reason: str | None
    held_out: list[HeldOut]


class PooledMarker(Record):
    """Enters as ln(value + shift), or as it is where `shift` is None."""

    name: str
    shift: float | None
    folds: int


class Pooled(Record):
    """Each fit's coefficients are the intercept, then one for each of `selected`.

    `validation_only` lists the candidates that a Step 2 lock gave for the validation part alone.
    """

    candidates: list[str] = []
    too_sparse: list[str] = []
    validation_only: list[str] = []
    selected: list[PooledMarker] = []
    fits: list[PooledFit] = []
    reason: str | None = None
