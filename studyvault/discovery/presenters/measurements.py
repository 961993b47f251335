"""Blocks on the quality of measurements: excluded specimens, bad spectra and replicates."""

from collections.abc import Iterator, Mapping

from analysis.bias.replicates import VarianceComponents
from studyvault.discovery.report import SpectraSummary
from studyvault.display import Block, Paragraph, Table
from studyvault.display.numbers import (
    MISSING_VALUE,
    format_count,
    format_decimal,
    format_interval,
    format_number,
    format_percent,
)

MAX_TABLE_ROWS = 50


def describe_failed_specimens(failed: Mapping[str, str]) -> Iterator[Block]:
    if failed:
        yield _build_truncated_table(
            "Specimens left out", ["Specimen", "Reason"], [list(pair) for pair in failed.items()]
        )


def describe_spectra(summary: SpectraSummary) -> Iterator[Block]:
    mz_range = format_interval(*summary.mz, lambda mz: format_number(mz, 6))
    peaks = f", with {format_count(summary.peaks, 'common peak')}" if summary.peaks else ""
    yield Paragraph(
        text=f"{format_count(summary.spectra, 'spectrum', 'spectra')} from m/z {mz_range}{peaks}. "
        f"Good: {summary.spectra - len(summary.bad):,}. Bad: {len(summary.bad):,}."
    )
    if summary.bad:
        rows = [
            [spectrum.key, spectrum.run or MISSING_VALUE, str(spectrum.replicate), spectrum.reason]
            for spectrum in summary.bad
        ]
        yield _build_truncated_table("Bad spectra", ["Specimen", "Run", "Replicate", "Reason"], rows)


def describe_variance_components(replicates: Mapping[str, VarianceComponents]) -> Iterator[Block]:
    if replicates:
        yield Table(
            caption="Variance components of replicates, by REML",
            columns=["Feature", "Specimen", "Run", "Residual", "CV", "ICC"],
            rows=[
                [
                    name,
                    *map(format_number, (components.subject, components.day, components.residual)),
                    format_percent(components.cv),
                    format_decimal(components.icc),
                ]
                for name, components in replicates.items()
            ],
        )


def _build_truncated_table(caption: str, columns: list[str], rows: list[list[str]]) -> Table:
    note = f"And {len(rows) - MAX_TABLE_ROWS:,} more." if len(rows) > MAX_TABLE_ROWS else ""
    return Table(caption=caption, columns=columns, rows=rows[:MAX_TABLE_ROWS], note=note)
