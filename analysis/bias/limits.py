"""Whether cases and controls were measured with different detection limits."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from analysis.bias.balance import compute_log_binomial
from analysis.checks import (
    AnyFloats,
    Bools,
    NotEstimable,
    as_booleans,
    as_vector,
)


@dataclass(frozen=True)
class LimitComparison:
    """The comparison of detection limits between cases and controls.

    Attributes
    ----------
    p : float
        Two-sided p-value over all limits.
    limit : float
        The limit whose use differs most between the classes.
    cases, controls : int
        Numbers of values marked with `limit`.
    eligible_cases, eligible_controls : int
        Numbers of values known to lie beyond `limit`. All would be marked with it if it had applied to them.
    """

    p: float
    limit: float
    cases: int
    controls: int
    eligible_cases: int
    eligible_controls: int


def compare_detection_limits(
    outcome: ArrayLike,
    limits: ArrayLike,
    *,
    measured_outcome: ArrayLike = (),
    measured_values: ArrayLike = (),
    upper: bool = False,
) -> LimitComparison:
    """Test whether one marker's detection limits differ between cases and controls.

    This is an exact log-rank test, with the scale reversed for lower limits. Each limit gives a 2 x 2 table
    of class against being marked with it, among the values known to lie beyond it. That conditioning removes
    the marker's own effect, so more controls under a common limit is no evidence. The p-value is twice the
    smaller of the tables' summed test and Bonferroni's bound over single tables. Pass one value per subject.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case, for each value that is marked with a limit.
    limits : array_like of shape (n,)
        The limit x of each value marked `<x` or `>x`. NaN, for an unnamed limit, is ignored.
    measured_outcome : array_like of bool, shape (m,), optional
        True for a case, for each unmarked value.
    measured_values : array_like of shape (m,), optional
        The unmarked values. They add power, and reveal a limit that only one class has. NaN is ignored.
    upper : bool, default False
        Whether the limits are upper limits.

    Returns
    -------
    LimitComparison
        The p-value, and the counts for the limit that differs most.

    Raises
    ------
    NotEstimable
        If no limit is named.

    References
    ----------
    .. [1] Mantel (1966). Evaluation of survival data and two new rank order statistics arising in its
       consideration. Cancer Chemotherapy Reports.
    """
    sign = -1 if upper else 1
    marked_class, marked = _drop_missing(outcome, limits, "limits")
    measured_class, measured = _drop_missing(measured_outcome, measured_values, "measured_values")
    if not len(marked):
        raise NotEstimable("no detection limit is named")
    levels = np.unique(sign * marked)
    counts, eligible = np.empty((2, 2, len(levels)), int)
    for index, is_case in enumerate((True, False)):
        cumulative = np.searchsorted(np.sort(sign * marked[marked_class == is_case]), levels, "right")
        counts[index] = np.diff(cumulative, prepend=0)
        eligible[index] = cumulative + np.searchsorted(
            np.sort(sign * measured[measured_class == is_case]), levels
        )
    tables = [_get_hypergeometric(*table) for table in zip(*eligible, counts.sum(axis=0), strict=True)]
    single_p = [_get_two_sided_p(table, cases) for table, cases in zip(tables, counts[0], strict=True)]
    p, informative_count = min(single_p), sum(np.count_nonzero(table) > 1 for table in tables)
    if informative_count > 1:
        summed_p = _get_two_sided_p(reduce(np.convolve, tables), counts[0].sum())
        p = min(1.0, 2 * min(summed_p, informative_count * p))
    index = int(np.argmin(single_p))
    return LimitComparison(
        p, float(sign * levels[index]), *counts[:, index].tolist(), *eligible[:, index].tolist()
    )


def _drop_missing(outcome: ArrayLike, values: ArrayLike, name: str) -> tuple[Bools, AnyFloats]:
    values = as_vector(values, name, missing=True)
    is_present = ~np.isnan(values)
    return as_booleans(outcome, f"the outcome of {name}", len(values))[is_present], values[is_present]


def _get_hypergeometric(cases: int, controls: int, drawn: int) -> AnyFloats:
    """Return the probabilities of 0 to `drawn` cases. scipy.stats has too much overhead for thousands of calls."""
    k = np.arange(drawn + 1)
    return np.exp(
        compute_log_binomial(cases, k)
        + compute_log_binomial(controls, drawn - k)
        - compute_log_binomial(cases + controls, drawn)
    )


def _get_two_sided_p(probabilities: AnyFloats, observed: int) -> float:
    tail = min(probabilities[: observed + 1].sum(), probabilities[observed:].sum())
    return float(np.clip(2 * tail, np.finfo(float).tiny, 1))
