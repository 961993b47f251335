"""The sealed documents of scans."""

from typing import Self

from pydantic import Field, model_validator

from studyvault.display.numbers import format_count
from studyvault.records.base import Document, Record
from studyvault.records.plan_fields import AssayType
from studyvault.scans.report import Finding, Profile, Rule, ScanReport, ScanStatus, UncheckedItem
from studyvault.scans.settings import MAX_PICTURES, Range
from studyvault.scans.summary import ScanSummary


class Findings(Document):
    """The part of a scan that the study's report shows. It omits the checks, which describe unreleased columns."""

    subject: str
    cases: int
    controls: int
    checks: int
    findings: list[Finding]
    profile: Profile | None
    threshold: float
    status: ScanStatus | None = None
    unchecked: list[UncheckedItem] = []

    @classmethod
    def from_report(cls, subject: str, report: ScanReport) -> Self:
        return cls(
            subject=subject,
            cases=report.cases,
            controls=report.controls,
            checks=sum(check.p is not None for check in report.checks),
            findings=report.findings,
            profile=report.pictures.profile,
            threshold=report.settings.threshold,
            status=report.status,
            unchecked=_redact_column_names(report.unchecked),
        )

    @property
    def serious(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.serious]

    @property
    def summary(self) -> ScanSummary:
        return ScanSummary(
            self.status, self.cases, self.controls, self.checks, len(self.serious), self.unchecked
        )


def _redact_column_names(items: list[UncheckedItem]) -> list[UncheckedItem]:
    """Replace the items about single columns with a count, since a column's name may be unreleased."""
    redacted_items = [item for item in items if not item.id.startswith(("covariate:", "order:order of"))]
    if column_count := len(items) - len(redacted_items):
        reason = "The scan's page gives the names and the reasons to staff."
        redacted_items.append(
            UncheckedItem(id="columns", title=format_count(column_count, "column"), reason=reason)
        )
    return redacted_items


class FittedRules(Document):
    """The fitted benchmark rules of one set, as plain data."""

    title: str
    rules: list[Rule]


class Span(Record):
    low: float = Field(title="From m/z")
    high: float = Field(title="To m/z")

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("A range must run from a lower to a higher m/z.")
        return self

    @property
    def range(self) -> Range:
        return Range(low=self.low, high=self.high)


class Pair(Record):
    x: str = Field(title="Feature")
    y: str = Field(title="Feature")


class Screen(Record):
    from_mz: float = Field(title="From m/z")
    p_at_most: float = Field(title="p at most", gt=0, le=1)
    also: str = Field(default="", title="Features to offer too, between commas")


class Options(Record):
    """What a person may add to the plan's settings in a scan of their own."""

    assay_type: AssayType | None = Field(
        default=None,
        title="Assay type",
        description="In place of the plan's. In protein MALDI or SELDI spectra, m/z below 500 is implausible.",
    )
    implausible: list[Span] = Field(default=[], title="Further implausible ranges", max_length=20)
    views: list[Span] = Field(default=[], title="Ranges for mean spectra", max_length=MAX_PICTURES)
    pairs: list[Pair] = Field(default=[], title="Pairs for scatter plots", max_length=MAX_PICTURES)
    batch_column: str | None = Field(
        default=None, title="Batch column", description="A column of the manifest, or of your release."
    )
    training_column: str | None = Field(
        default=None,
        title="Training column",
        description="The simple rules are fitted where it holds the training value, and tried on the rest.",
    )
    training_value: str = Field(default="training", title="Training value")
    screens: list[Screen] = Field(
        default=[],
        title="Further rules",
        description="Each offers every feature in its range that passes its p. They need a training column.",
        max_length=10,
    )

    @model_validator(mode="after")
    def _require_training_column(self) -> Self:
        if self.screens and not self.training_column:
            raise ValueError("Further rules need a training column.")
        return self


class ScanRequest(Document):
    """`set_id` identifies a `MeasurementSet` that the author could open."""

    set_id: str
    options: Options = Options()
