"""The power of a study's success criterion, for given numbers of cases and controls.

Each class follows the test that scoring makes, at the one-sided error rate `tail`. `minimum` is the minimally
acceptable value, and `expected` the assumed true value. Scores are binormal: normal in each class after some
increasing transformation. `sd_ratio` is the cases' standard deviation over the controls'.
"""

from dataclasses import dataclass
from math import floor, inf, log, prod

import numpy as np
from scipy import special

from analysis.accuracy.auc_intervals import compute_envelope_interval
from analysis.accuracy.cuts import draw_cut_ranks
from analysis.accuracy.inference import (
    compute_clopper_pearson,
    compute_percentile_interval,
    get_critical_value,
    get_draw_count,
)
from analysis.accuracy.sensitivity import sensitivity_interval
from analysis.accuracy.stratification import count_effective_pairs
from analysis.checks import Floats, Ints
from analysis.design.auc_simulation import STUDY_COUNT, AucSimulation

_MAX_RANK_COUNT = 40
_RANK_DRAW_COUNT = 400_000


def compute_rate_power(sizes: Ints, minimum: float, expected: float, tail: float) -> Floats:
    """For each size, return the exact probability that the Clopper-Pearson bound exceeds `minimum`."""
    # Bisects for the greatest count that fails. scipy.stats would add a second to a page's first load.
    low, high = np.zeros_like(sizes), sizes.copy()
    while (low < high).any():
        middle = (low + high) // 2
        is_enough = special.bdtrc(middle, sizes, minimum) <= tail
        low, high = np.where(is_enough, low, middle + 1), np.where(is_enough, middle, high)
    return special.bdtrc(low, sizes, expected)


@dataclass(frozen=True)
class CutoffPower:
    """The exact power of calls to meet both criteria. `sensitivity` and `specificity` are (minimum, expected)."""

    sensitivity: tuple[float, float]
    specificity: tuple[float, float]
    tail: float

    def __call__(self, cases: int, controls: int) -> float:
        rates = (cases, self.sensitivity), (controls, self.specificity)
        return prod(float(compute_rate_power(np.array([size]), *pair, self.tail)[0]) for size, pair in rates)


@dataclass(frozen=True)
class PerfectBounds:
    auc: float
    sensitivity_at_specificity: float
    sensitivity: float
    specificity: float


def compute_perfect_bounds(cases: int, controls: int, specificity: float, tail: float) -> PerfectBounds:
    """Return the lower bounds of a model that makes no error. No criterion at or above one of them can be met."""
    level, outcome = 1 - 2 * tail, np.arange(cases + controls) < cases
    draw_count = get_draw_count(2000, 1 - tail)
    at_target = sensitivity_interval(
        outcome, outcome * 1.0, specificity, level=level, n_resamples=draw_count, rng=0
    ).ci
    return PerfectBounds(
        auc=compute_envelope_interval(1.0, 0.0, (cases, controls), level)[0],
        sensitivity_at_specificity=at_target[0] if at_target else 0.0,
        sensitivity=compute_clopper_pearson(cases, cases, level)[0],
        specificity=compute_clopper_pearson(controls, controls, level)[0],
    )


def compute_min_controls(specificity: float, tail: float) -> int:
    """Return the fewest controls with which `sensitivity_interval` has a lower bound above 0, at the error rate `tail`."""
    # The bound is 0 while a cut above every control, whose chance is specificity ** n / 2, fills the tail.
    return max(2, floor(log(2 * tail) / log(specificity)) + 1)


@dataclass(frozen=True)
class SensitivityPower:
    """The simulated probability that the lower bound of `sensitivity_interval` exceeds `minimum`.

    Only the controls that the interval could take as its cut matter, and they are drawn as order statistics.
    The interval's draws are replaced by the binomial probability that few enough of them fall below
    `minimum`.
    """

    minimum: float
    expected: float
    specificity: float
    sd_ratio: float
    tail: float
    seed: int
    n_resamples: int = 2000

    def __call__(self, cases: int, controls: int) -> float:
        if min(cases, controls) < 2:
            return 0.0
        rng = np.random.default_rng(self.seed)
        rank_draws = draw_cut_ranks(np.zeros(controls), None, self.specificity, _RANK_DRAW_COUNT, rng)
        pmf = np.bincount(rank_draws.clip(0, controls)) / _RANK_DRAW_COUNT
        ranks, weights = _bin_ranks(pmf)
        spacings = rng.standard_gamma(np.diff(np.r_[0, ranks, controls + 1]), (STUDY_COUNT, len(ranks) + 1))
        above = spacings.cumsum(axis=1)[:, :-1] / spacings.sum(axis=1, keepdims=True)
        case_mean = special.ndtri(self.specificity) + self.sd_ratio * special.ndtri(self.expected)
        sensitivity = special.ndtr((case_mean + special.ndtri(above)) / self.sd_ratio)
        between = np.diff(sensitivity, axis=1, prepend=0, append=1).clip(0, 1)
        called = rng.multinomial(cases, between).cumsum(axis=1)[:, :-1]
        counts, inverse = np.unique(called, return_inverse=True)
        below_minimum = (
            pmf[0] + special.betainc(counts + 0.5, cases - counts + 0.5, self.minimum)[inverse] @ weights
        )
        draw_count = get_draw_count(self.n_resamples, 1 - self.tail)
        bound_index, _ = compute_percentile_interval(np.arange(float(draw_count)), 1 - 2 * self.tail)
        return float(special.bdtr(int(bound_index), draw_count, below_minimum.clip(0, 1)).mean())


def _bin_ranks(pmf: Floats) -> tuple[Ints, Floats]:
    """Return at most `_MAX_RANK_COUNT` ranks above 0, each with the probability of the ranks nearest to it."""
    support = np.flatnonzero(pmf).clip(1)
    ranks = np.unique(np.linspace(support[0], support[-1], _MAX_RANK_COUNT).round().astype(np.int64))
    cumulative = pmf.cumsum()
    # A rank midway between two others is shared between them.
    midpoints = np.interp((ranks[:-1] + ranks[1:] - 1) / 2, np.arange(len(pmf)), cumulative)
    return ranks, np.diff(np.r_[pmf[0], midpoints, 1])


@dataclass(frozen=True)
class GainPower:
    """The simulated power of the paired test that an AUC exceeds the comparator's by more than `minimum`.

    With `set_size`, they are adjusted AUCs, and each case has that many matched controls.
    """

    comparator: float
    expected: float
    correlation: float
    minimum: float
    tail: float
    seed: int
    sd_ratio: float = 1.0
    set_size: int | None = None

    def __call__(self, cases: int, controls: int) -> float:
        if min(cases, controls) < 2:
            return 0.0
        simulation = AucSimulation(self.expected, self.comparator, self.correlation, self.sd_ratio, self.seed)
        gain, variance = simulation.simulate_estimates(cases, controls, self.set_size)
        critical = _get_auc_critical_value(self.tail, cases, self.set_size)
        return float(np.mean((gain - self.minimum > critical * np.sqrt(variance)) & (variance > 0)))


@dataclass(frozen=True)
class AucPower:
    """The simulated probability that the bound of `auc_interval` exceeds `minimum`. See `GainPower` for `set_size`."""

    minimum: float
    expected: float
    sd_ratio: float
    tail: float
    seed: int
    set_size: int | None = None
    wald: bool = False

    def __call__(self, cases: int, controls: int) -> float:
        if min(cases, controls) < 2:
            return 0.0
        simulation = AucSimulation(self.expected, None, 0, self.sd_ratio, self.seed)
        areas, variances = simulation.simulate_estimates(cases, controls, self.set_size)
        margins = _get_auc_critical_value(self.tail, cases, self.set_size) * np.sqrt(variances)
        if self.wald and not self.set_size:
            return float(np.mean((areas - margins > self.minimum) & (margins > 0)))
        level, sizes = 1 - 2 * self.tail, (cases, cases * self.set_size if self.set_size else controls)
        # Rounding and sorting let most studies share Newcombe's limits, which are cached and slow to find.
        pairs = sorted(zip(areas.clip(0, 1).round(4).tolist(), margins.tolist(), strict=True))
        bounds = [compute_envelope_interval(area, margin, sizes, level)[0] for area, margin in pairs]
        if self.set_size:
            trials = count_effective_pairs(np.ones(cases, np.int64), np.full(cases, self.set_size))
            bounds = [
                min(bound, compute_clopper_pearson(area * trials, trials, level)[0])
                for bound, (area, _) in zip(bounds, pairs, strict=True)
            ]
        return float(np.mean(np.array(bounds) > self.minimum))


def _get_auc_critical_value(tail: float, cases: int, set_size: int | None) -> float:
    """Adjusted AUCs are referred to Student's t, and pooled ones to the normal."""
    return get_critical_value(1 - 2 * tail, cases - 1 if set_size else inf)
