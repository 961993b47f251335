"""Predictive values, at the population's prevalence and never the sample's."""

from dataclasses import dataclass
from math import exp, hypot, inf, log

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from analysis.accuracy.inference import Figure, Interval, compute_clopper_pearson
from analysis.accuracy.influence import Design
from analysis.accuracy.rates import Rate, call_accuracy
from analysis.checks import (
    Bools,
    Floats,
    NotEstimable,
    as_outcome,
    as_proportion,
    as_vector,
    format_rows,
)

Proportion = tuple[float, Interval]


@dataclass(frozen=True)
class PredictiveValues:
    """The predictive values of calls in a population.

    Attributes
    ----------
    ppv : float or None
        Probability of being a case after a positive call. None if no call is positive.
    ppv_ci : (float, float) or None
        Confidence interval of `ppv`.
    npv : float or None
        Probability of being a control after a negative call. None if no call is negative.
    npv_ci : (float, float) or None
        Confidence interval of `npv`.
    prevalence : float
        Population prevalence that was assumed.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    level : float
        Two-sided confidence level.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    ppv: float | None
    ppv_ci: Interval | None
    npv: float | None
    npv_ci: Interval | None
    prevalence: float
    cases: int
    controls: int
    level: float
    method: str
    reason: str | None


def predictive_values(
    outcome: ArrayLike,
    call: ArrayLike,
    prevalence: float,
    *,
    level: float = 0.95,
    subject: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> PredictiveValues:
    """Compute the positive and negative predictive values at a population's prevalence, by Bayes' rule.

    The intervals combine the Clopper-Pearson limits of sensitivity and specificity on the log scale (MOVER
    [1]_).

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    call : array_like of bool, shape (n,)
        True for a positive call.
    prevalence : float
        The population's prevalence, in (0, 1). The sample's is never used.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.

    Returns
    -------
    PredictiveValues
        The `ppv` and `npv` with their intervals.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Zou and Donner (2008). Construction of confidence limits about effect measures: a general approach.
       Statistics in Medicine.

    Examples
    --------
    >>> from analysis import predictive_values
    >>> outcome, call = [1] * 10 + [0] * 10, [1] * 8 + [0] * 2 + [1] + [0] * 9
    >>> round(predictive_values(outcome, call, prevalence=0.01).ppv, 4)
    0.0748
    """
    prevalence = as_proportion(prevalence, "prevalence")
    accuracy = call_accuracy(as_outcome(outcome), call, level=level, subject=subject, weight=weight)
    sensitivity, specificity = get_proportion(accuracy.sensitivity), get_proportion(accuracy.specificity)
    ppv, ppv_ci = _compute_posterior(prevalence, sensitivity, get_complement(specificity))
    npv, npv_ci = _compute_posterior(1 - prevalence, specificity, get_complement(sensitivity))
    reason = None
    if ppv is None or npv is None:
        reason = f"no specimen is called {'positive' if ppv is None else 'negative'}"
    counts = accuracy.sensitivity.total, accuracy.specificity.total
    method = "Bayes' rule; MOVER on the log likelihood ratio"
    return PredictiveValues(ppv, ppv_ci, npv, npv_ci, prevalence, *counts, level, method, reason)


def estimate_weighted_share(design: Design, is_correct: Bools, is_called: Bools, level: float) -> Figure:
    """Return a predictive value whose prevalence the sampling weights estimate. Raises NotEstimable with no call.

    The two classes differ widely in weight, so the exact interval is taken on each one's own effective count.
    """
    share = design.estimate_rate(is_correct, is_called)
    if share.value in (0, 1):
        return share.summarize(level)
    correct, incorrect = (
        design.compute_kish_size(design.weight * (is_called & rows)) for rows in (is_correct, ~is_correct)
    )
    shift = logit(share.value) - log(correct / incorrect)
    low, high = expit(logit(np.array(compute_clopper_pearson(correct, correct + incorrect, level))) + shift)
    return Figure(share.value, share.se or None, (float(low), float(high)))


def as_risks(risk: ArrayLike | None, rows: int) -> Floats:
    risks = as_vector(np.asarray(risk), "risk", rows)
    if (outside := (risks < 0) | (risks > 1)).any():
        raise NotEstimable(f"a risk must be between 0 and 1: see {format_rows(outside)}")
    return risks


def get_proportion(rate: Rate) -> Proportion:
    assert rate.estimate is not None and rate.ci is not None
    return rate.estimate, rate.ci


def get_complement(proportion: Proportion) -> Proportion:
    value, (low, high) = proportion
    return 1 - value, (1 - high, 1 - low)


def scale_proportion(proportion: Proportion, factor: float) -> Proportion:
    value, (low, high) = proportion
    return factor * value, (factor * low, factor * high)


def _compute_posterior(
    prior: float, true_call_rate: Proportion, false_call_rate: Proportion
) -> tuple[float | None, Interval | None]:
    """Return the probability that a call is correct, from its rates in the two classes, and the interval."""
    true_calls, false_calls = (
        scale_proportion(true_call_rate, prior),
        scale_proportion(false_call_rate, 1 - prior),
    )
    if true_calls[0] + false_calls[0] == 0:
        return None, None
    return true_calls[0] / (true_calls[0] + false_calls[0]), (
        1 / (1 + _compute_ratio_upper_limit(false_calls, true_calls)),
        1 - 1 / (1 + _compute_ratio_upper_limit(true_calls, false_calls)),
    )


def _compute_ratio_upper_limit(numerator: Proportion, denominator: Proportion) -> float:
    """Return the upper limit of a ratio."""
    (a, (_, a_high)), (b, (b_low, _)) = numerator, denominator
    if b == 0:
        return inf
    if a == 0:
        return a_high / b_low
    return a / b * exp(hypot(log(a_high / a), log(b / b_low)))
