"""Intervals and tests that several measures share."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal, get_args

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtr, stdtrit

from analysis.checks import Floats, as_proportion

Interval = tuple[float, float]
Alternative = Literal["two-sided", "greater", "less"]

TOO_FEW_SUBJECTS = "a variance needs at least two subjects in each class"


@dataclass(frozen=True)
class Figure:
    """One measure with its uncertainty.

    Attributes
    ----------
    estimate : float or None
        Point estimate.
    se : float or None
        Standard error.
    ci : (float, float) or None
        Confidence interval.
    reason : str or None
        Why a value is None, if one is.
    """

    estimate: float | None
    se: float | None
    ci: Interval | None
    reason: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The difference of two estimates, with its test.

    Attributes
    ----------
    difference : float or None
        The first estimate minus the second.
    se : float or None
        Standard error of the difference.
    ci : (float, float) or None
        Confidence interval of the difference. It is two-sided whatever the `alternative`.
    z : float or None
        The difference divided by `se`.
    p : float or None
        p-value.
    alternative : str
        Alternative hypothesis of `p`.
    level : float
        Two-sided confidence level.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    difference: float | None
    se: float | None
    ci: Interval | None
    z: float | None
    p: float | None
    alternative: Alternative
    level: float
    method: str
    reason: str | None = None


def get_tail_area(level: float) -> float:
    """Return the probability in one tail of a two-sided interval at `level`."""
    return (1 - as_proportion(level, "level")) / 2


def get_critical_value(level: float, df: float = inf) -> float:
    """Return the two-sided critical value of the normal, or with `df` of Student's t."""
    return -float(stdtrit(df, get_tail_area(level)) if df < inf else ndtri(get_tail_area(level)))


def select_p_value(greater: float, less: float, alternative: Alternative) -> float:
    """Return the p-value for `alternative`, from the two one-sided p-values of a symmetric test."""
    check_alternative(alternative)
    two_sided = 2 * min(greater, less)
    return min(1.0, float({"two-sided": two_sided, "greater": greater, "less": less}[alternative]))


def check_alternative(alternative: Alternative) -> None:
    if alternative not in get_args(Alternative):
        raise ValueError(f"alternative must be 'two-sided', 'greater' or 'less', got {alternative!r}")


def compute_z_test(
    difference: float,
    variance: float | None,
    alternative: Alternative,
    level: float,
    method: str,
    df: float = inf,
) -> Comparison:
    """Test a difference of two proportions against the normal distribution, or with `df` Student's t."""
    check_alternative(alternative)
    critical_value = get_critical_value(level, df)
    if variance is None:
        return Comparison(difference, None, None, None, None, alternative, level, method, TOO_FEW_SUBJECTS)
    if variance <= 0:
        p = 1.0 if difference == 0 else None
        reason = "the variance of the difference is zero"
        return Comparison(difference, None, None, None, p, alternative, level, method, reason)
    se = sqrt(variance)
    z = difference / se
    ci = max(-1.0, difference - critical_value * se), min(1.0, difference + critical_value * se)
    greater, less = stdtr(df, [-z, z]) if df < inf else ndtr([-z, z])
    p = select_p_value(greater, less, alternative)
    return Comparison(difference, se, ci, z, p, alternative, level, method)


def compute_clopper_pearson(count: float, total: float, level: float) -> Interval:
    """Return the exact binomial interval. Effective counts need not be whole."""
    tail = get_tail_area(level)
    low = betaincinv(count, total - count + 1, tail) if count > 0 else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


def compute_difference_interval(
    a: float, a_ci: Interval, b: float, b_ci: Interval, correlation: float = 0
) -> Interval:
    """Return an interval for a - b from those of the two estimates (MOVER), which keeps their skew."""

    def combine_margins(x: float, y: float) -> float:
        return sqrt(max(0, x**2 + y**2 - 2 * correlation * x * y))

    return a - b - combine_margins(a - a_ci[0], b_ci[1] - b), a - b + combine_margins(
        a_ci[1] - a, b - b_ci[0]
    )


def compute_percentile_interval(draws: Floats, level: float) -> Interval:
    """Return the percentile interval, rounded outwards to a draw so that few draws cannot narrow it."""
    sorted_draws = np.sort(draws)
    tail_index = max(0, int((len(draws) + 1) * get_tail_area(level) + 1e-9) - 1)
    return float(sorted_draws[tail_index]), float(sorted_draws[-1 - tail_index])


def compute_envelope(*intervals: Interval) -> Interval:
    """Return the smallest interval that contains all of `intervals`."""
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def two_sided_level(one_sided: float) -> float:
    """Convert a one-sided confidence level to that of the two-sided interval with the same lower limit.

    Parameters
    ----------
    one_sided : float
        One-sided level, in (0.5, 1).

    Returns
    -------
    float
        2 * `one_sided` - 1.

    Examples
    --------
    >>> from analysis import two_sided_level
    >>> two_sided_level(0.975)
    0.95
    """
    if not 0.5 < one_sided < 1:
        raise ValueError("a one-sided level must be between 0.5 and 1")
    return round(2 * one_sided - 1, 12)


def get_draw_count(n_resamples: int, level: float) -> int:
    """Return at least `n_resamples`, and enough to leave 50 draws beyond a bound at the one-sided `level`."""
    return max(n_resamples, min(round(50 / (1 - level)), 10**6))
