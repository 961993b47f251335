"""The accuracy of scores and calls in a weighted sample of cases and controls."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import (
    Alternative,
    Figure,
    Interval,
    compute_envelope,
    compute_percentile_interval,
    select_p_value,
)
from analysis.accuracy.influence import Design, PairedComparison, Statistic
from analysis.checks import Bools, Floats, Rng, as_outcome, as_proportion, as_vector
from analysis.weighted.roc import WeightedRoc


@dataclass(frozen=True)
class WeightedAccuracy:
    """The accuracy of a score in the population that a weighted sample represents.

    Attributes
    ----------
    auc : Figure
        Area under the weighted ROC curve.
    sensitivity : Figure
        Sensitivity at the target specificity. Its interval is by simulation, and it has no standard error.
    cut : float
        A score is positive if it is strictly above this one, which is a control's.
    achieved_specificity : float
        Weighted share of controls at or below `cut`.
    interpolated : float
        Sensitivity on the straight line between two points of the curve.
    """

    auc: Figure
    sensitivity: Figure
    cut: float
    achieved_specificity: float
    interpolated: float


class WeightedScore:
    """One score on a weighted sample."""

    def __init__(self, design: Design, outcome: Bools, score: Floats) -> None:
        self.design, self.outcome, self.score = design, outcome, score
        self.masses = design.weight * outcome, design.weight * ~outcome
        self.roc = WeightedRoc(score, *self.masses)

    def estimate_area(self) -> Statistic:
        return self.design.build_statistic(
            self.roc.area, self.roc.compute_area_influence(), "area", *self.masses
        )

    def read_sensitivity(self, specificity: float, *, interpolate: bool) -> float:
        return float(self.roc.read_sensitivity(np.array(1 - specificity), interpolate=interpolate))

    def find_cut(self, specificity: float) -> float:
        return float(self.roc.cuts[self.roc.find_points(np.array(1 - specificity))])

    def draw_sensitivities(
        self,
        specificity: float,
        count: int,
        rng: np.random.Generator,
        *,
        interpolate: bool,
        inflation: int = 1,
    ) -> Floats:
        """Draw as `sensitivity_interval` does, on effective sizes. `inflation` multiplies the cut's variance."""
        is_positive = self.score > self.find_cut(specificity)
        cases, controls = (
            self.design.estimate_rate(is_positive, rows).effective_size
            for rows in (self.outcome, ~self.outcome)
        )
        control_count = max(1, round(controls / inflation))
        rank = rng.binomial(control_count, 1 - specificity, count) + rng.integers(2, size=count)
        rates = np.clip((rank - 0.5) / control_count, 0, 1)
        sensitivity = self.roc.read_sensitivity(rates, interpolate=interpolate)
        return np.where(rank > 0, draw_rates(sensitivity, cases, count, rng), 0.0)


def draw_rates(rate: Floats | float, size: float, count: int, rng: np.random.Generator) -> Floats:
    """Draw from Jeffreys' distribution for a rate that was observed in `size` independent subjects."""
    return rng.beta(rate * size + 0.5, (1 - rate) * size + 0.5, count)


def evaluate_weighted_score(
    outcome: ArrayLike,
    score: ArrayLike,
    weight: ArrayLike,
    specificity: float = 0.98,
    *,
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> WeightedAccuracy:
    """Estimate the AUC, and the sensitivity at a specificity, from a sample with unequal inclusion probabilities.

    The intervals are those of `auc_interval` and `sensitivity_interval`, on effective sample sizes.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    weight : array_like of shape (n,)
        The inverse of each row's inclusion probability.
    specificity : float, default 0.98
        Target specificity, in (0, 1).
    level : float, default 0.95
        Two-sided confidence level.
    n_resamples : int, default 2000
        Number of draws for the interval of the sensitivity.
    rng : int or numpy.random.Generator, optional
        Seed or generator.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    WeightedAccuracy
        The `auc`, and the `sensitivity` with its `cut`.

    Examples
    --------
    >>> from analysis import evaluate_weighted_score
    >>> evaluate_weighted_score([1, 1, 0, 0], [4, 2, 3, 1], weight=[1, 1, 2, 8]).auc.estimate
    0.9
    """
    outcome, specificity = as_outcome(outcome), as_proportion(specificity, "specificity")
    design = Design(len(outcome), weight, subject)
    model = WeightedScore(design, outcome, as_vector(score, "score", len(outcome)))
    sensitivity, cut = model.read_sensitivity(specificity, interpolate=False), model.find_cut(specificity)
    draws = model.draw_sensitivities(specificity, n_resamples, np.random.default_rng(rng), interpolate=False)
    return WeightedAccuracy(
        auc=model.estimate_area().summarize(level),
        sensitivity=Figure(sensitivity, None, _compute_draw_interval(sensitivity, draws, level)),
        cut=cut,
        achieved_specificity=design.estimate_rate(model.score <= cut, ~outcome).value,
        interpolated=model.read_sensitivity(specificity, interpolate=True),
    )


def compare_draws(
    first: tuple[float, Floats], second: tuple[float, Floats], alternative: Alternative, level: float
) -> PairedComparison:
    """Compare two estimates by their draws. It ignores their correlation, and is conservative if that is positive."""
    difference, draws = first[0] - second[0], first[1] - second[1]
    greater, less = ((np.count_nonzero(sign * draws <= 0) + 1) / (len(draws) + 1) for sign in (1, -1))
    ci, p = _compute_draw_interval(difference, draws, level), select_p_value(greater, less, alternative)
    # A finding must point the way of the estimate.
    if (greater < less) != (difference > 0):
        p = 1.0
    se, method = sqrt(draws.var()) or None, "weighted, from the two sides' own draws"
    return PairedComparison(
        difference, se, ci, None, p, alternative, level, method, first=first[0], second=second[0]
    )


def _compute_draw_interval(estimate: float, draws: Floats, level: float) -> Interval:
    return compute_envelope(compute_percentile_interval(draws, level), (estimate, estimate))
