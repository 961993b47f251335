"""A Cox or Fine-Gray model of one score, with sampling weights and delayed entry."""

import numpy as np
from scipy.optimize import brentq

from analysis.checks import Floats, NotEstimable
from analysis.survival.risk_sets import COMPETING, EVENT, RiskSets

_MAX_LOG_RANGE = 30.0


def fit_weighted_cox(
    risk_sets: RiskSets, score: Floats, *, horizon: float | None = None, subdistribution: bool = False
) -> tuple[float, Floats, float]:
    """Return the coefficient, each row's influence on it, and its information. Ties are by Efron's method.

    Events after `horizon` count as censored. With `subdistribution`, a row with a competing event stays at
    risk, weighted by the probability of being under observation (Geskus 2011).
    """
    time_count = len(risk_sets.times) if horizon is None else risk_sets.count_times(horizon)
    is_event, weight = (risk_sets.cause == EVENT) & (risk_sets.exit < time_count), risk_sets.weight
    if not is_event.any() or not (scale := score.std()):
        raise NotEstimable("the scores do not vary" if is_event.any() else "there is no event")
    x = (score - score.mean()) / scale
    # One term of the likelihood for each event. `fraction` of the tied events have left its risk set.
    step = np.sort(risk_sets.exit[is_event])
    tie_counts = np.bincount(step, minlength=len(risk_sets.times))
    fraction = (np.arange(len(step)) - step.searchsorted(step)) / tie_counts[step]
    term_weight = risk_sets.sum_at_exit(weight * is_event)[step] / tie_counts[step]
    retained = risk_sets.unit_mass[risk_sets.exit] * (risk_sets.cause == COMPETING) * subdistribution
    observed = np.divide(
        1, risk_sets.unit_mass, out=np.zeros(len(risk_sets.times)), where=risk_sets.unit_mass > 0
    )

    def sum_by_term(values: Floats) -> Floats:
        earlier = np.r_[0, risk_sets.sum_at_exit(values * retained).cumsum()[:-1]]
        totals = risk_sets.sum_at_risk(values) + observed * earlier
        return totals[step] - fraction * risk_sets.sum_at_exit(values * is_event)[step]

    def sum_by_row(values: Floats) -> Floats:
        at_time, tied = (np.bincount(step, terms, len(observed)) for terms in (values, values * fraction))
        later = np.r_[(at_time * observed)[::-1].cumsum()[::-1][1:], 0]
        own = retained * later[risk_sets.exit] - is_event * tied[risk_sets.exit]
        return risk_sets.sum_over_follow_up(at_time) + own

    def compute_score(beta: float) -> float:
        relative_risk = weight * np.exp(beta * x)
        return float(
            (weight * x) @ is_event
            - term_weight @ (sum_by_term(relative_risk * x) / sum_by_term(relative_risk))
        )

    sign, bound = np.sign(compute_score(0)) or 1.0, 0.5 / np.abs(x).max()
    while not sign * compute_score(sign * bound) < -1e-9 * term_weight.sum():
        if (bound := 2 * bound) * np.abs(x).max() > _MAX_LOG_RANGE:
            raise NotEstimable("the scores separate the events, so the coefficient has no finite estimate")
    beta = brentq(compute_score, 0, sign * bound, xtol=1e-13)
    relative_risk = weight * np.exp(beta * x)
    total = sum_by_term(relative_risk)
    mean = sum_by_term(relative_risk * x) / total
    information = float(term_weight @ (sum_by_term(relative_risk * x**2) / total - mean**2))
    tie_mean = (np.bincount(step, mean, len(observed)) / np.maximum(tie_counts, 1))[risk_sets.exit]
    hazard = term_weight / total
    residual = weight * is_event * (x - tie_mean) - relative_risk * (
        x * sum_by_row(hazard) - sum_by_row(hazard * mean)
    )
    return float(beta / scale), residual / information / scale, information * scale**2
