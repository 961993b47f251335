"""Sorting and counting, on which the rank statistics of a score are based."""

import numpy as np

from analysis.checks import Bools, Floats, Ints
from analysis.threads import map_threads
lazy from analysis.accuracy.kernels import merge_doubled_wins

# Below this many rows numpy takes milliseconds, which does not justify threads or loading numba.
MIN_PARALLEL_ROWS = 200_000


def sort_class_scores(outcome: Bools, score: Floats) -> tuple[Floats, Floats]:
    """Return the cases' scores and the controls', each ascending."""

    def sort_class(rows: Bools) -> Floats:
        values = score.compress(rows)
        values.sort()
        return values

    cases, controls = map_threads(sort_class, (outcome, ~outcome), parallel=len(score) >= MIN_PARALLEL_ROWS)
    return cases, controls


def count_doubled_wins(values: Floats, others: Floats) -> Ints:
    """For each value, count 2 for each of `others` below it and 1 for each tie. Both must be ascending."""
    if len(values) + len(others) < MIN_PARALLEL_ROWS:
        return others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return merge_doubled_wins(values, others)


def compute_placements(outcome: Bools, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each column's AUC, and the placements of the cases and of the controls.

    A placement is the fraction of the other class against which a specimen is correctly ordered. The
    placements have one row per column of `scores`, with specimens in input order.
    """
    case_rows, control_rows = np.flatnonzero(outcome), np.flatnonzero(~outcome)
    m, n, columns = len(case_rows), len(control_rows), scores.shape[1]
    case_placements, control_placements = np.empty((columns, m)), np.empty((columns, n))

    def fill_column(column: int) -> float:
        cases, controls = scores[:, column][case_rows], scores[:, column][control_rows]
        case_order, control_order = cases.argsort(), controls.argsort()
        cases, controls = cases[case_order], controls[control_order]
        wins = count_doubled_wins(cases, controls)
        case_placements[column][case_order] = wins / (2 * n)
        control_placements[column][control_order] = 1 - count_doubled_wins(controls, cases) / (2 * m)
        return int(wins.sum()) / (2 * m * n)

    return (
        np.array(map_threads(fill_column, range(columns), parallel=m + n >= MIN_PARALLEL_ROWS)),
        case_placements,
        control_placements,
    )
