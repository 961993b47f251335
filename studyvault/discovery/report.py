"""The report of a run. It depends on the training outcomes, so it needs the same protection as they do."""

from typing import Literal

from analysis.bias.replicates import VarianceComponents
from analysis.discovery.validation import Performance
from analysis.serial.peb import Peb
from analysis.survival.validation import HeldOutC
from studyvault.discovery.recipe import Recipe
from studyvault.records.base import Document, Record
from studyvault.records.histories import define_serial_field


class BadSpectrum(Record):
    key: str
    run: str
    replicate: int
    reason: str


class SpectraSummary(Record):
    spectra: int
    bad: list[BadSpectrum]
    mz: tuple[float, float]
    peaks: int


class BatchResult(Record):
    """`reason` says why the other batches gave no model, if they did not."""

    name: str
    cases: int
    controls: int
    performance: Performance
    reason: str | None


class Bootstrap(Record):
    resamples: int
    out_of_bag: float
    point632_plus: float


class Estimates(Record):
    """`folds` is how many one round of the outer loop had."""

    apparent: Performance
    cross_validated: Performance
    folds: int
    batches: list[BatchResult]
    bootstrap: Bootstrap | None


class Tuning(Record):
    """The final model's inner loop: its mean AUC for each size (a row) and setting, and the pair chosen."""

    sizes: list[int]
    settings: list[float | None]
    auc: list[list[float]]
    size: int
    setting: float | None


class InputSummary(Record):
    """`weight` is a linear model's for one SD of the input, or the input's share of a forest's splits.

    `chosen` is the share of the outer folds whose model used it. `auc` is its own, on all training specimens.
    """

    name: str
    weight: float
    chosen: float
    auc: float


class Series(Record):
    """A value for each feature, or for those that stand out most where there are too many to draw."""

    at: list[float]
    names: list[str]
    values: list[float]


class Profiles(Record):
    """Each feature's merit on all the training specimens. It describes, and no estimate rests on it."""

    by_mz: bool
    minus_log10_p: Series
    selectivity: Series
    vip: Series
    coefficients: Series
    components: int
    f_cutoff: float | None
    permutation_cutoff: float
    above_permutation_cutoff: int


class Report(Document):
    """`failed` has the reason for each training specimen that was left out.

    Of `measured` features, `offered` passed the mask and had enough values; `imputed` cells took a median.
    `matched_sets` counts the sets that every split kept together.
    """

    recipe: Recipe
    seed: int
    versions: dict[str, str]
    subjects: int
    failed: dict[str, str]
    spectra: SpectraSummary | None
    measured: int
    offered: int
    imputed: int
    input_count: int
    replicates: dict[str, VarianceComponents]
    warnings: list[str]
    matched_sets: int = 0


class RunReport(Report):
    """A model of covariates alone has no `profiles`.

    `specificity_bound` is the lower 95% confidence bound on the specificity of `cutoff` among new controls.
    A run of release 0.1.0 has none.
    """

    outcome: Literal["binary"] = "binary"
    cases: int
    controls: int
    estimates: Estimates
    tuning: Tuning
    cutoff: float
    specificity_bound: float | None = None
    inputs: list[InputSummary]
    profiles: Profiles | None
    peb: Peb | None = define_serial_field()


class Screened(Record):
    """One input's own Cox model. `beta` is for one SD, and absent where the input separates perfectly.

    `chosen` is the share of bootstrap resamples whose screen kept it.
    """

    name: str
    beta: float | None
    z: float
    p: float
    q: float
    chosen: float | None


class TrainingGroup(Record):
    subjects: int
    events: int


class SurvivalReport(Report):
    """With no model, `input_count` is 0, `apparent` is absent, and `inputs` are those that came nearest."""

    outcome: Literal["survival"] = "survival"
    events: int
    apparent: float | None
    split: HeldOutC
    k_fold: HeldOutC
    out_of_bag: HeldOutC | None
    point632_plus: float | None
    beta: float | None
    risk_bounds: list[float]
    groups: list[TrainingGroup]
    inputs: list[Screened]
    by_mz: bool
    minus_log10_p: Series | None


AnyReport = RunReport | SurvivalReport
