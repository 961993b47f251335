"""Decision curves, at the population's prevalence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Interval, compute_difference_interval
from analysis.accuracy.population import as_risks, get_complement, get_proportion, scale_proportion
from analysis.accuracy.rates import call_accuracy
from analysis.checks import as_booleans, as_outcome, as_proportion, as_vector


@dataclass(frozen=True)
class NetBenefit:
    """One point of a decision curve.

    Attributes
    ----------
    threshold : float
        Risk threshold.
    net_benefit : float
        True positives per person tested, less false positives weighted by the odds of `threshold`.
    ci : (float, float)
        Confidence interval of `net_benefit`.
    treat_all : float
        Net benefit of treating everyone. That of treating nobody is 0.
    """

    threshold: float
    net_benefit: float
    ci: Interval
    treat_all: float


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit over a range of risk thresholds.

    Attributes
    ----------
    points : tuple of NetBenefit
        One point per threshold.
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
    """

    points: tuple[NetBenefit, ...]
    prevalence: float
    cases: int
    controls: int
    level: float
    method: str


def decision_curve(
    outcome: ArrayLike,
    prevalence: float,
    thresholds: ArrayLike | None = None,
    *,
    call: ArrayLike | None = None,
    risk: ArrayLike | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> DecisionCurve:
    """Compute the net benefit at each risk threshold, of fixed calls or of predicted risks.

    Exactly one of `call` and `risk` is required.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    prevalence : float
        The population's prevalence, in (0, 1). The sample's is never used.
    thresholds : array_like of shape (k,), optional
        Risk thresholds, in (0, 1). By default, 33 values whose odds run from 1/4 to 64 times the odds of
        `prevalence`.
    call : array_like of bool, shape (n,), optional
        True for a positive call.
    risk : array_like of shape (n,), optional
        Predicted risks, in [0, 1]. A risk at or above the threshold is positive.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.

    Returns
    -------
    DecisionCurve
        The net benefit and its interval at each threshold.

    Raises
    ------
    NotEstimable
        If a class is empty, or a risk is outside [0, 1].

    References
    ----------
    .. [1] Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating prediction models.
       Medical Decision Making.
    """
    outcome, prevalence = as_outcome(outcome), as_proportion(prevalence, "prevalence")
    if (call is None) == (risk is None):
        raise ValueError("exactly one of call and risk is required")
    if thresholds is None:
        odds = prevalence / (1 - prevalence) * 2 ** np.linspace(-2, 6, 33)
        thresholds = odds / (1 + odds)
    # A call acts as a risk of 0 or 1, which is on the same side of every threshold.
    values = as_booleans(call, "call", len(outcome)) if call is not None else as_risks(risk, len(outcome))
    points = []
    for threshold in as_vector(thresholds, "thresholds").tolist():
        false_positive_weight = (1 - prevalence) * as_proportion(threshold, "thresholds") / (1 - threshold)
        accuracy = call_accuracy(outcome, values >= threshold, level=level, subject=subject, weight=weight)
        gain = scale_proportion(get_proportion(accuracy.sensitivity), prevalence)
        loss = scale_proportion(get_complement(get_proportion(accuracy.specificity)), false_positive_weight)
        points.append(
            NetBenefit(
                threshold,
                gain[0] - loss[0],
                compute_difference_interval(*gain, *loss),
                prevalence - false_positive_weight,
            )
        )
    cases = int(outcome.sum())
    method = "MOVER on Clopper-Pearson limits"
    return DecisionCurve(tuple(points), prevalence, cases, len(outcome) - cases, level, method)
