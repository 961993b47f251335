"""Tables of assay precision and of agreement between labs."""

from collections.abc import Callable

from studyvault.apps.preparation.documents.precision import AssayPrecision, Interval
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import (
    MISSING_VALUE,
    format_decimal,
    format_interval,
    format_number,
    format_percent,
)

MAX_TABLE_ROWS = 300


def describe_precision(steps: list[AssayPrecision]) -> list[Section]:
    """Return a section for each step, or one for both if their figures are equal, as when labs assay once."""
    if len(steps) == 2 and steps[0].model_copy(update={"step": 2}) == steps[1]:
        return [_describe_step(steps[0], "Steps 1 and 2")]
    return [_describe_step(step_precision, f"Step {step_precision.step}") for step_precision in steps]


def _describe_step(step_precision: AssayPrecision, step_label: str) -> Section:
    def format_with_interval(
        text: str, bounds: Interval, format_bound: Callable[[float], str] = format_decimal
    ) -> str:
        return f"{text}\n{format_interval(*bounds, format_bound)}" if bounds else text

    precision_rows = [
        [
            row.team,
            row.marker,
            f"{row.specimens:,}",
            format_with_interval(format_percent(row.cv), row.cv_ci, format_percent)
            if row.cv is not None
            else f"Not estimable: {row.reason}",
            format_with_interval(format_decimal(row.icc), row.icc_ci),
            f"{format_percent(row.pooled_cv)}\n{row.pools:,} tubes" if row.pools else MISSING_VALUE,
        ]
        for row in step_precision.markers[:MAX_TABLE_ROWS]
    ]
    agreement_rows = [
        [
            row.marker,
            " and ".join(row.teams),
            f"{row.specimens:,}",
            format_with_interval(
                f"{'Ratio' if row.log else 'Difference'} {format_number(row.bias, 3)}",
                row.limits,
                lambda value: format_number(value, 3),
            ),
            format_with_interval(format_decimal(row.concordance), row.concordance_ci)
            if row.concordance is not None
            else f"Not estimable: {row.reason}",
            format_decimal(row.spearman),
        ]
        for row in step_precision.agreements[:MAX_TABLE_ROWS]
    ]
    blocks: list[Block] = [
        Table(
            caption="Each marker, from the blind duplicates",
            columns=["Team", "Marker", "Specimens", "CV", "ICC", "CV of the pool"],
            rows=precision_rows,
            note="With 95% intervals, on the log scale where every value is positive. Failed assays and values "
            f"beyond a detection limit are left out.{_describe_truncation(len(step_precision.markers))}",
        )
        if precision_rows
        else Paragraph(text="No lock holds marker values for duplicates or pooled controls."),
        Table(
            caption="Labs that measured the same marker",
            columns=[
                "Marker",
                "Teams",
                "Specimens",
                "Bias and limits of agreement",
                "Lin's concordance",
                "Spearman",
            ],
            rows=agreement_rows,
            note="The first team against the second, on primary aliquots."
            f"{_describe_truncation(len(step_precision.agreements))}",
        )
        if agreement_rows
        else Paragraph(text="No two teams locked values of the same marker."),
    ]
    return Section(title=f"Assay precision in {step_label}", blocks=blocks)


def _describe_truncation(row_count: int) -> str:
    return f" These are the first {MAX_TABLE_ROWS} of {row_count:,} rows. The API has them all." * (
        row_count > MAX_TABLE_ROWS
    )
