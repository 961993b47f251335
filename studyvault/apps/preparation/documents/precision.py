"""Assay precision and agreement between labs, as stored for one step."""

from studyvault.records.base import Document, Record

Interval = tuple[float, float] | None


class MarkerPrecision(Record):
    team: str
    marker: str
    specimens: int
    cv: float | None
    cv_ci: Interval
    icc: float | None
    icc_ci: Interval
    reason: str | None
    pools: int
    pooled_cv: float | None


class LabAgreement(Record):
    """`bias` and `limits` are ratios of the first team to the second if `log`, and else differences."""

    marker: str
    teams: tuple[str, str]
    specimens: int
    log: bool
    bias: float | None
    limits: Interval
    concordance: float | None
    concordance_ci: Interval
    spearman: float | None
    reason: str | None


class AssayPrecision(Document):
    step: int
    markers: list[MarkerPrecision]
    agreements: list[LabAgreement]
