"""The check of detection limits against the outcome."""

from collections.abc import Iterator

import numpy as np

from analysis.bias import compare_detection_limits
from analysis.bias.limits import LimitComparison
from studyvault.display.numbers import format_count, format_exact
from studyvault.records.limit_marks import ABOVE, BELOW, LimitMarks
from studyvault.records.measurements import Measurements
from studyvault.scans.cohort import Cohort
from studyvault.scans.evidence import MAX_LISTED, SIGNIFICANCE_LEVEL, Evidence
from studyvault.tables.formatting import format_list, quote_text

TITLE = "Outcome against detection limits"


def check_detection_limits(
    measurements: Measurements, cohort: Cohort, check_id: str = "detection_limit"
) -> Iterator[Evidence]:
    """Yield one check for all columns with marks, with Bonferroni's correction, from each subject's first row."""
    rows = cohort.rows[np.unique(cohort.subject[cohort.rows], return_index=True)[1]]
    if not (marks := measurements.limits and measurements.limits.take_rows(rows)):
        return
    results = sorted(
        _compare_columns(measurements, rows, marks, cohort.outcome), key=lambda result: result[2].p
    )
    if not results:
        yield Evidence(
            check_id,
            "detection_limit",
            TITLE,
            "Not estimable: it needs marks that name their limit, as <5 does",
        )
        return
    differing = [result for result in results if result[2].p * len(results) < SIGNIFICANCE_LEVEL] or results[
        :1
    ]
    names = list(dict.fromkeys(name for name, _, _ in differing))
    yield Evidence(
        check_id,
        "detection_limit",
        TITLE,
        "; ".join(_describe_comparison(*result) for result in differing[: MAX_LISTED // 2]),
        f"exact log-rank tests of the limits in {format_count(len({name for name, _, _ in results}), 'column')}",
        min(1.0, results[0][2].p * len(results)),
        f"The detection limits differ between cases and controls, for {format_list(names, MAX_LISTED)}.",
        "The classes were probably measured on different plates, kits or dilutions, which can affect every "
        "value. A limit also gives the outcome away. Confirm on specimens measured together in a random order.",
    )


def _compare_columns(
    measurements: Measurements, rows: np.ndarray, marks: LimitMarks, outcome: np.ndarray
) -> Iterator[tuple[str, int, LimitComparison]]:
    for column, indices in marks.group_by_column():
        measured_values = measurements.values[rows, column].astype(float)
        measured_values[marks.rows[indices]] = np.nan
        for side in (BELOW, ABOVE):
            named_indices = indices[(marks.sides[indices] == side) & ~np.isnan(marks.values[indices])]
            if len(named_indices):
                comparison = compare_detection_limits(
                    outcome[marks.rows[named_indices]],
                    marks.values[named_indices],
                    measured_outcome=outcome,
                    measured_values=measured_values,
                    upper=side == ABOVE,
                )
                yield measurements.features[column], side, comparison


def _describe_comparison(name: str, side: int, result: LimitComparison) -> str:
    mark, direction = ("<", "below") if side == BELOW else (">", "above")
    return (
        f"{quote_text(name)} reads {mark}{format_exact(result.limit)} in {result.cases:,} of the "
        f"{result.eligible_cases:,} cases and {result.controls:,} of the {result.eligible_controls:,} controls "
        f"that are {direction} that value"
    )
