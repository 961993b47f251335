"""What a reader must know before trusting a step's verdicts."""

from collections.abc import Iterator

import numpy as np

from analysis.checks import NotEstimable
from studyvault.display import numbers
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.readings import align_values
from studyvault.evaluation.step import Step
from studyvault.records.base import Measured
from studyvault.records.plan import Plan
lazy from analysis.bias.limits import compare_detection_limits

LIMIT_ALPHA = 0.01


def list_caveats(step: Step, plan: Plan) -> Iterator[str]:
    """`plan` is the signed one, which may hold a setting that `step` does not apply."""
    cohort, marked_columns = step.cohort, list(_list_marked_columns(step))
    if marked_columns and plan.detection_limits == "tie_to_widest":
        yield (
            "The plan ties every value beyond a column's widest detection limit. That rule lets one cell decide "
            "a verdict, so it is not applied: measured values keep their ranks."
        )
    for name, values in marked_columns:
        if (p := _test_limits(cohort, values)) < LIMIT_ALPHA:
            yield (
                f"The detection limits of “{name}” differ by outcome (p {numbers.format_p_value(p)}), as when the classes "
                "are assayed on different plates. Its figures, and comparisons with it, may reflect that."
            )
    if cohort.is_matched and plan.primary_auc != "adjusted":
        yield (
            "Controls were matched. Pooled figures understate a marker that follows the matching variables, so an "
            "equal model can appear to beat it. "
            + (
                "The plan lets the pooled figures decide: read the adjusted AUC beside them."
                if plan.primary_auc
                else "The plan chose neither AUC, so a difference counts only if the adjusted AUC shows it too."
            )
        )


def _list_marked_columns(step: Step) -> Iterator[tuple[str, Measured]]:
    for entrant in step.entrants:
        if (scores := entrant.predictions.scores) and (scores.below or scores.above):
            yield (
                entrant.predictions.model.name,
                align_values(scores, step.cohort.get_positions(entrant.specimens)),
            )
    column = step.cohort.get_column(step.cohort.plan.comparator_name)
    if column and column.numbers and (column.numbers.below or column.numbers.above):
        yield column.name, column.numbers


def _test_limits(cohort: Cohort, column: Measured) -> float:
    """Bonferroni's p over the lower and upper limits, on one primary specimen a subject."""
    rows = np.flatnonzero(cohort.primary)
    rows = rows[np.unique(cohort.subjects[rows], return_index=True)[1]]
    values, p_values = np.array(column.values, dtype=float), []
    measured = np.setdiff1d(rows, column.below + column.above)
    for marked_rows, is_upper in ((column.below, False), (column.above, True)):
        marked = rows[np.isin(rows, marked_rows)]
        try:
            test = compare_detection_limits(
                cohort.cases[marked],
                values[marked],
                measured_outcome=cohort.cases[measured],
                measured_values=values[measured],
                upper=is_upper,
            )
        except NotEstimable:
            continue
        p_values.append(test.p)
    return min(1.0, len(p_values) * min(p_values)) if p_values else 1.0
