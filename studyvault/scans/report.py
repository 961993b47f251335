"""The result of a scan, of bounded size. It discloses outcomes, so it is as confidential as they are."""

from typing import Literal

from studyvault.records.base import Document, Record
from studyvault.scans.settings import Range, ScanSettings

FindingKind = Literal[
    "implausible_region",
    "confounding",
    "order",
    "missingness",
    "duplicate",
    "batch_effect",
    "drift",
    "detection_limit",
]
ScanStatus = Literal["serious", "assay_type_needed", "nothing_checked", "partly_checked", "checked"]


class Finding(Record):
    """`id` names the check, so it is the same in every scan that raises it."""

    id: str
    kind: FindingKind
    serious: bool
    seen: str
    strength: str
    action: str

    @property
    def message(self) -> str:
        return f"{self.seen} {self.strength} {self.action}"


class Check(Record):
    """A check that could not be made has no p, and `result` gives the reason."""

    id: str
    title: str
    method: str
    result: str
    p: float | None
    holm_p: float | None


class UncheckedItem(Record):
    """`reason` says why it was not checked, or what it needs."""

    id: str
    title: str
    reason: str


class TopFeature(Record):
    """`adjusted_p` is max-T across batches, and `within_batch_p` max-T within the scan's `strata`."""

    feature: str
    p: float
    log10_p: float
    q: float
    auc: float
    missing: int
    adjusted_p: float
    within_batch_p: float | None
    least_shuffled_p: float
    scaled_p: float


class FeatureScan(Record):
    """`features` were scanned and `masked` more were not. `familywise` have a max-T p of 0.05 or less.

    `within_batches` have one within the `strata`, and `supported` pairs the strongest of those with that p.
    Where the outcome is confounded with the strata, `within_batches` is None.
    """

    features: int
    masked: int
    constant: int
    untested: int
    significant: int
    expected: float
    discoveries: int
    familywise: int
    within_batches: int | None
    top: list[TopFeature]
    strata: Literal["batches", "run_blocks"] | None = None
    supported: list[tuple[str, float]] = []


class BatchP(Record):
    batch: str
    counts: list[int]


class BatchAgreement(Record):
    """`top` pairs the features that agree best with their largest p."""

    level: float
    observed: int
    expected: float
    p: float
    permutations: int
    top: list[tuple[str, float]]


class Batches(Record):
    """`counts` has each batch's cases and controls. `note` says why there is no `agreement`."""

    total: int
    counts: list[tuple[str, int, int]]
    histograms: list[BatchP]
    agreement: BatchAgreement | None
    note: str


class Replicates(Record):
    feature: str
    subject: float
    day: float | None
    residual: float
    cv: float | None
    icc: float


class Rule(Record):
    """Calls a case when the weighted features plus the intercept reach 0. No features means no model.

    `passed` features met the screen. Each bin is its first, last and best feature; `medians` fill gaps.
    """

    name: str
    passed: int
    bins: list[tuple[str, str, str]]
    features: list[str]
    weights: list[float]
    intercept: float
    medians: list[float]


class Calls(Record):
    cases: int
    cases_called: int
    controls: int
    controls_cleared: int
    failed: int
    auc: float | None


class RuleResult(Record):
    rule: Rule
    training: Calls | None
    rest: Calls | None


class Training(Record):
    cases: int
    controls: int
    significant: int
    rules: list[RuleResult]


class Profile(Record):
    """The least p of each stretch of features, against m/z or else column number."""

    is_mz: bool
    x: list[float]
    log10_p: list[float]
    features: list[str]
    shaded: list[Range]


class MeanSpectra(Record):
    title: str
    mz: list[float]
    cases: list[float | None]
    controls: list[float | None]
    log10_p: list[float]


class Points(Record):
    """One item a subject, for a sample of them where there are many. `y` is None in a plot of one feature."""

    title: str
    axes: list[str]
    x: list[float]
    y: list[float] | None
    is_case: list[bool]
    batch: list[str] | None


class OrderCounts(Record):
    """Cases and controls in successive stretches of an order."""

    name: str
    edges: list[int]
    cases: list[int]
    controls: list[int]


class Pictures(Record):
    profile: Profile | None = None
    spectra: list[MeanSpectra] = []
    pairs: list[Points] = []
    components: Points | None = None
    by_batch: Points | None = None
    orders: list[OrderCounts] = []


class ScanReport(Document):
    """`cases` and `controls` count subjects. Serious findings come first. Release 0.1.0 stored no `status`."""

    settings: ScanSettings
    cases: int
    controls: int
    findings: list[Finding]
    checks: list[Check]
    scan: FeatureScan | None = None
    batches: Batches | None = None
    replicates: list[Replicates] = []
    training: Training | None = None
    pictures: Pictures = Pictures()
    notes: list[str] = []
    status: ScanStatus | None = None
    unchecked: list[UncheckedItem] = []

    @property
    def serious(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.serious]
