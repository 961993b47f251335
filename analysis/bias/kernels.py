"""Compiled loops. Import this module lazily: numba takes most of a second to load."""

import numpy as np
from numba import njit, uint64

from analysis.checks import AnyFloats, Ints
from analysis.compilation import compile_kernel

MergeState = tuple[int, int, int, int, int, float, float]


@njit(inline="always")
def _advance_merge(a: AnyFloats, b: AnyFloats, state: MergeState) -> MergeState:
    """Take the lesser of the next case and the next control, or the control in a tie. NaN ends a side.

    There is no branch, since which side comes next cannot be predicted.
    """
    i, j, twice_u, run, tied_controls, ties, last = state
    case, control = a[uint64(i)], b[uint64(j)]  # Unsigned, to spare the test for a negative index.
    is_control = (control == control) & (not case < control)
    is_case = (case == case) & (not is_control)
    value = control if is_control else case
    same = value == last
    run = run * same + 1
    tied_controls = tied_controls * same + is_control
    twice_u += is_case * (2 * j - tied_controls)
    return i + is_case, j + is_control, twice_u, run, tied_controls, ties + run * (run - 1), value


@compile_kernel()
def merge_rank_counts(cases: AnyFloats, controls: AnyFloats, out: AnyFloats) -> None:
    """Write each feature's case count, control count, 2U and tie sum (t³ - t) to `out`.

    The rows of `cases` and `controls` are sorted and end in NaN. Each merge step depends on the previous one,
    so two features are interleaved for instruction-level parallelism.
    """
    for first in range(0, len(cases), 2):
        second = min(first + 1, len(cases) - 1)
        a, b, c, d = cases[first], controls[first], cases[second], controls[second]
        first_state = second_state = (0, 0, 0, 0, 0, 0.0, np.nan)
        for _ in range(len(a) + len(b) - 2):
            first_state, second_state = _advance_merge(a, b, first_state), _advance_merge(c, d, second_state)
        for feature, (m, n, twice_u, _, _, ties, _) in ((first, first_state), (second, second_state)):
            out[feature, 0], out[feature, 1], out[feature, 2], out[feature, 3] = m, n, twice_u, 3 * ties


@compile_kernel()
def fill_centred_ranks(values: AnyFloats, order: Ints, out: AnyFloats) -> None:
    """Twice each mid-rank less its mean, one row per feature. A missing value is +inf, and is skipped."""
    for feature in range(len(values)):
        row, row_order = values[feature], order[feature]
        count = len(row)
        while count and row[row_order[count - 1]] == np.inf:
            count -= 1
        start = 0
        while start < count:
            stop = start + 1
            while stop < count and row[row_order[stop]] == row[row_order[start]]:
                stop += 1
            for position in range(start, stop):
                out[feature, row_order[position]] = start + stop - count
            start = stop


@compile_kernel(fastmath=True)
def count_step_down_exceedances(
    sums: AnyFloats, scale: AnyFloats, thresholds: AnyFloats, running_max: AnyFloats, counts: Ints
) -> None:
    """Update each permutation's `running_max` feature by feature, and count those that reach the threshold."""
    for feature in range(len(sums)):
        row, factor, level = sums[feature], scale[feature], thresholds[feature]
        count = 0
        for permutation in range(len(row)):
            highest = max(running_max[permutation], abs(row[permutation]) * factor)
            running_max[permutation] = highest
            count += highest >= level
        counts[feature] += count
