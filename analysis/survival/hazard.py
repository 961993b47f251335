"""The hazard ratio of one score."""

from dataclasses import dataclass
from math import exp, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from analysis.accuracy.inference import Interval, get_critical_value
from analysis.checks import Floats, as_subjects, as_vector
from analysis.survival.cox import cox_screen
from analysis.survival.followup import FollowUp, build_follow_up

TOO_FEW_EVENTS = "a variance by subject needs at least two subjects with an event"
_MAX_LOG_RATIO = 700


@dataclass(frozen=True)
class HazardRatio:
    """The hazard ratio of one score.

    Attributes
    ----------
    ratio : float or None
        Hazard ratio for one unit of the score.
    ci : (float, float) or None
        Wald confidence interval of `ratio`.
    ratio_per_sd : float or None
        Hazard ratio for `sd` units.
    ci_per_sd : (float, float) or None
        Wald confidence interval of `ratio_per_sd`.
    sd : float or None
        Standard deviation of the score.
    beta : float or None
        Logarithm of `ratio`.
    se : float or None
        Standard error of `beta`.
    p : float or None
        Likelihood-ratio p-value or, with repeated subjects, the Wald p-value from the sandwich variance.
    separated : bool
        Whether every event has the most extreme score in its risk set, so that the ratio is unbounded.
    level : float
        Two-sided confidence level.
    specimens : int
        Number of rows.
    events : int
        Number of subjects with an event.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    ratio: float | None
    ci: Interval | None
    ratio_per_sd: float | None
    ci_per_sd: Interval | None
    sd: float | None
    beta: float | None
    se: float | None
    p: float | None
    separated: bool
    level: float
    specimens: int
    events: int
    method: str
    reason: str | None


def hazard_ratio(
    time: ArrayLike,
    event: ArrayLike,
    score: ArrayLike,
    *,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> HazardRatio:
    """Estimate the hazard ratio of one score by a Cox model, with Efron's method for tied times.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    score : array_like of shape (n,)
        Finite scores. The ratio is above 1 if higher scores have earlier events.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. The variance is then the sandwich estimate by subject [3]_.

    Returns
    -------
    HazardRatio
        The `ratio` per unit and per standard deviation, with their intervals.

    References
    ----------
    .. [1] Cox (1972). Regression models and life-tables. Journal of the Royal Statistical Society B.
    .. [2] Efron (1977). The efficiency of Cox's likelihood function for censored data. Journal of the
       American Statistical Association.
    .. [3] Lin and Wei (1989). The robust inference for the Cox proportional hazards model. Journal of the
       American Statistical Association.
    """
    follow_up, z = build_follow_up(time, event), get_critical_value(level)
    score = as_vector(score, "score", len(follow_up))
    subject = as_subjects(subject, len(follow_up))
    fit = cox_screen(time, event, score)
    (beta,), (se,), reason = fit.beta.tolist(), fit.se.tolist(), fit.reason(0)
    p = float(fit.p[0]) if fit.tested[0] else None
    events = follow_up.count_event_subjects(subject)
    if subject is not None:
        model_se, se, p = se, None, None
        if beta is not None and events < 2:
            reason = TOO_FEW_EVENTS
        elif beta is not None:
            summed = np.bincount(
                subject[follow_up.order], _compute_score_residuals(follow_up, score[follow_up.order], beta)
            )
            se = sqrt(np.square(summed * model_se).sum()) * model_se
            if se > 1e-8 * model_se:
                p = 2 * float(ndtr(-abs(beta) / se))
            else:
                se, reason = None, "the variance by subject is zero"

    def scale_ratio(units: float | None) -> tuple[float | None, Interval | None]:
        if beta is None or units is None or (abs(beta) + z * (se or 0)) * units > _MAX_LOG_RATIO:
            return None, None
        return exp(beta * units), se and (exp((beta - z * se) * units), exp((beta + z * se) * units))

    sd = float(score.std(ddof=1)) if len(score) > 1 else None
    (ratio, ci), (ratio_per_sd, ci_per_sd) = scale_ratio(1.0), scale_ratio(sd)
    if reason is None and None in (ratio, ratio_per_sd):
        reason = "the hazard ratio on this scale is too large or too small to be held as a number"
    method = "Cox, Efron ties, " + ("likelihood-ratio test" if subject is None else "sandwich by subject")
    counts = len(follow_up), events
    return HazardRatio(
        ratio,
        ci,
        ratio_per_sd,
        ci_per_sd,
        sd,
        beta,
        se,
        p,
        bool(fit.separated[0]),
        level,
        *counts,
        method,
        reason,
    )


def _compute_score_residuals(follow_up: FollowUp, x: Floats, beta: float) -> Floats:
    """Return each row's contribution to the score of Efron's likelihood. `x` is in the order of `follow_up`.

    Sums of weights are kept as logarithms, and `x` is shifted to start at 0 so that it has a logarithm too.
    """
    x = x - x.min()
    sizes = np.diff(follow_up.edges)
    start, stop, tied = (
        values.repeat(sizes) for values in (follow_up.edges[:-1], follow_up.edges[1:], sizes)
    )
    # Efron's kth death of d sees the tied deaths at (d - k)/d of their weight.
    tie_fraction = (np.arange(len(x)) - start) / tied
    with np.errstate(divide="ignore"):
        log_weight, log_x, log_tie_fraction = beta * x, np.log(x), np.log(tie_fraction)

        def sum_at_risk(logs: Floats) -> Floats:
            suffix_sums = np.r_[np.logaddexp.accumulate(logs[::-1])[::-1], -np.inf]
            return np.logaddexp(
                suffix_sums[start] + np.log1p(-tie_fraction), suffix_sums[stop] + log_tie_fraction
            )

        def accumulate_over_events(logs: Floats) -> Floats:
            logs = np.where(follow_up.event, logs, -np.inf)
            before = np.r_[-np.inf, np.logaddexp.accumulate(logs)][start]
            within_step = np.logaddexp.reduceat(logs + np.log1p(-tie_fraction), follow_up.edges[:-1]).repeat(
                sizes
            )
            return np.exp(log_weight + np.logaddexp(before, within_step))

        log_total = sum_at_risk(log_weight)
        log_mean = sum_at_risk(log_weight + log_x) - log_total
    mean = np.add.reduceat(np.exp(log_mean), follow_up.edges[:-1]).repeat(sizes) / tied
    return (
        follow_up.event * (x - mean)
        - x * accumulate_over_events(-log_total)
        + accumulate_over_events(log_mean - log_total)
    )
