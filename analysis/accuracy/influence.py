"""Intervals and paired tests from influence values.

A row's influence is the derivative of an estimate with respect to the logarithm of that row's weight. The
variance is the sum of the subjects' squared influences. It treats subjects as sampled independently, and so is
slightly conservative where the design fixes the number drawn from each stratum.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, inf, sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

from analysis.accuracy.auc_intervals import compute_envelope_interval
from analysis.accuracy.inference import (
    Alternative,
    Comparison,
    Figure,
    Interval,
    compute_clopper_pearson,
    compute_difference_interval,
    compute_envelope,
    get_critical_value,
    select_p_value,
)
from analysis.checks import Bools, Floats, Ints, NotEstimable, as_subjects, as_vector, format_rows

ZERO_VARIANCE = "the variance is zero"
_MIN_STANDARD_ERROR = 1e-12
_LOG_ALPHA_RANGE = -7, -0.0001

Scale = Literal["plain", "log", "logit", "rate", "area"]


@dataclass(frozen=True, eq=False)
class Statistic:
    """An estimate with each subject's influence. `sizes` are effective sample sizes, for a rate or an area."""

    value: float
    influence: Floats
    scale: Scale = "plain"
    sizes: tuple[float, ...] = ()

    @cached_property
    def se(self) -> float:
        count = len(self.influence)
        se = sqrt(np.square(self.influence).sum() * count / max(count - 1, 1))
        return se if se > _MIN_STANDARD_ERROR else 0.0

    @cached_property
    def df(self) -> float:
        """Satterthwaite's degrees of freedom, which are few where a few subjects make most of the variance."""
        if not self.se:
            return inf
        shares = np.square(self.influence) / np.square(self.influence).sum()
        spread = np.square(shares).sum() - 1 / len(shares)
        return float(max(1, min(len(shares) - 1, 2 / max(spread, 1e-300))))

    @property
    def effective_size(self) -> float:
        """The number of independent observations that would give a rate this variance, at most `sizes`."""
        return min((self.value * (1 - self.value) / self.se**2 if self.se else inf, *self.sizes))

    def compute_interval(self, level: float) -> Interval | None:
        value, margin = self.value, self.se * get_critical_value(level, self.df)
        if self.scale == "area":
            return compute_envelope_interval(value, margin, (self.sizes[0], self.sizes[1]), level)
        if self.scale == "rate" and self.effective_size < inf:
            return compute_clopper_pearson(value * self.effective_size, self.effective_size, level)
        if not margin:
            return None
        if self.scale == "log":
            return value * exp(-margin / value), value * exp(margin / value)
        if self.scale == "logit":
            low, high = expit(logit(value) + np.array([-margin, margin]) / (value * (1 - value)))
            return float(low), float(high)
        return value - margin, value + margin

    def summarize(self, level: float) -> Figure:
        ci = self.compute_interval(level)
        return Figure(self.value, self.se or None, ci, None if ci else ZERO_VARIANCE)


@dataclass(frozen=True, kw_only=True)
class PairedComparison(Comparison):
    """The difference of two estimates on the same specimens. It also has the attributes of `Comparison`.

    Attributes
    ----------
    first, second : float
        The two estimates.
    interval_p : float or None
        The p-value that agrees with `ci`, which allows for skew and few subjects. It is at least `p`.
    """

    first: float
    second: float
    interval_p: float | None = None


class Design:
    """Each row's sampling weight and subject."""

    def __init__(self, row_count: int, weight: ArrayLike | None, subject: ArrayLike | None) -> None:
        self.weight = np.ones(row_count) if weight is None else as_vector(weight, "weight", row_count)
        if (self.weight <= 0).any():
            raise ValueError(f"weight must be positive: see {format_rows(self.weight <= 0)}")
        self.subject: Ints | None = as_subjects(subject, row_count)
        self.is_weighted = weight is not None

    def sum_by_subject(self, values: Floats) -> Floats:
        return values if self.subject is None else np.bincount(self.subject, values).astype(np.float64)

    def compute_kish_size(self, mass: Floats) -> float:
        """Return the effective number of subjects among rows with these masses."""
        return float(mass.sum() ** 2 / np.square(self.sum_by_subject(mass)).sum())

    def build_statistic(self, value: float, influence: Floats, scale: Scale, *masses: Floats) -> Statistic:
        if scale in ("rate", "area", "logit"):
            # Rounding can take a sum of shares just past 1.
            value = min(1.0, max(0.0, value))
        sizes = tuple(map(self.compute_kish_size, masses))
        return Statistic(float(value), self.sum_by_subject(influence), scale, sizes)

    def estimate_rate(self, hit: Bools, rows: Bools) -> Statistic:
        """Return the weighted share of `rows` for which `hit` is true."""
        if not rows.any():
            raise NotEstimable("there are no specimens of this class")
        mass = self.weight * rows
        value = (mass * hit).sum() / mass.sum()
        return self.build_statistic(value, mass * (hit - value) / mass.sum(), "rate", mass)


def compare_statistics(
    first: Statistic, second: Statistic, alternative: Alternative, level: float, method: str
) -> PairedComparison:
    """Test `first` minus `second`. The interval is the envelope of Student's and of MOVER on their own."""
    difference = Statistic(first.value - second.value, first.influence - second.influence)
    fields = difference.value, None, None, None, None, alternative, level, method
    test = PairedComparison(*fields, first=first.value, second=second.value)
    if not difference.se:
        p = 1.0 if abs(difference.value) < _MIN_STANDARD_ERROR else None
        return replace(test, p=p, reason="the variance of the difference is zero")
    product = first.se * second.se
    correlation = (first.se**2 + second.se**2 - difference.se**2) / (2 * product) if product else 0.0

    def compute_interval(level: float) -> Interval:
        ci, first_ci, second_ci = (item.compute_interval(level) for item in (difference, first, second))
        assert ci is not None
        if first_ci and second_ci:
            skewed = compute_difference_interval(first.value, first_ci, second.value, second_ci, correlation)
            return compute_envelope(ci, skewed)
        return ci

    def compute_margin(log_alpha: float) -> float:
        low, high = compute_interval(1 - 10**log_alpha)
        return low if difference.value > 0 else -high

    z = difference.value / difference.se
    p = interval_p = select_p_value(ndtr(-z), ndtr(z), alternative)
    if compute_margin(_LOG_ALPHA_RANGE[0]) <= 0 < compute_margin(_LOG_ALPHA_RANGE[1]):
        alpha = 10 ** brentq(compute_margin, *_LOG_ALPHA_RANGE, xtol=1e-11)
        interval_p = max(p, alpha if alternative == "two-sided" else alpha / 2)
    elif compute_margin(_LOG_ALPHA_RANGE[1]) <= 0:
        interval_p = max(p, 1.0 if alternative == "two-sided" else 0.5)
    return replace(test, se=difference.se, ci=compute_interval(level), z=z, p=p, interval_p=interval_p)
