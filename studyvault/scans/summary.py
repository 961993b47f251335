"""A scan's conclusion as text, shared by commands, pages, reports and signing previews."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyvault.display import Paragraph
from studyvault.display.numbers import format_count
from studyvault.scans.report import ScanReport, ScanStatus, UncheckedItem

EARLIER_METHOD_NOTE = (
    "An earlier version made this scan. It did not list what it could not check, judged the batches' shares "
    "by p alone, and checked neither run order within batches nor detection limits. Run a new scan before relying on it."
)


@dataclass(frozen=True)
class ScanSummary:
    """`status` is None for a scan that release 0.1.0 stored."""

    status: ScanStatus | None
    cases: int
    controls: int
    check_count: int
    serious_count: int
    unchecked: list[UncheckedItem]

    @classmethod
    def from_report(cls, report: ScanReport) -> ScanSummary:
        check_count = sum(check.p is not None for check in report.checks)
        return cls(
            report.status, report.cases, report.controls, check_count, len(report.serious), report.unchecked
        )

    @property
    def headline(self) -> str:
        subjects = f"{format_count(self.cases, 'case')} and {format_count(self.controls, 'control')}"
        basis = f"{format_count(self.check_count, 'check')} of {subjects}"
        if self.serious_count:
            return f"{format_count(self.serious_count, 'serious finding')} from {basis}."
        if self.status == "assay_type_needed":
            return f"This scan of {subjects} has no conclusion until the assay type is declared."
        if self.status == "nothing_checked" or not self.check_count:
            return (
                f"Nothing was checked for confounding or assay artefacts in {subjects}, so this is not a clean "
                "result. That needs a batch, a run order, a covariate or an implausible range."
            )
        if self.status == "partly_checked":
            return f"No serious finding from {basis}, but the scan is partial: see what was not checked."
        return f"No serious finding from {basis}. A bias that nothing recorded can still exist."

    def describe_headline(self, prefix: str = "") -> Paragraph:
        text = prefix + self.headline
        if self.status in ("assay_type_needed", "nothing_checked") or not self.check_count:
            return Paragraph(text=text, tone="warning")
        return Paragraph(text=text, tone="good" if self.status == "checked" else "plain")

    def describe_unchecked(self) -> Iterator[Paragraph]:
        for item in self.unchecked:
            if item.id == "assay_type":
                yield Paragraph(text=item.reason, tone="warning")
            else:
                yield Paragraph(text=f"Not checked: {item.title}. {item.reason}", tone="note")
        if self.status is None:
            yield Paragraph(text=EARLIER_METHOD_NOTE, tone="note")
