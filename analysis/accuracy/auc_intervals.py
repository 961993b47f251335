"""Confidence intervals for an AUC and for a difference of two."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, log, sqrt
from typing import Literal

from scipy.optimize import brentq
from scipy.special import expit

from analysis.accuracy.inference import (
    Comparison,
    Interval,
    compute_difference_interval,
    compute_envelope,
    get_critical_value,
)

IntervalMethod = Literal["envelope", "wald"]


@dataclass(frozen=True)
class AucEstimate:
    """One score's AUC with its uncertainty.

    Attributes
    ----------
    auc : float
        Area under the ROC curve.
    se : float or None
        Standard error.
    ci : (float, float) or None
        Confidence interval.
    level : float
        Two-sided confidence level.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    case_subjects, control_subjects : int
        Numbers of subjects with a case specimen, and with a control specimen.
    degrees_of_freedom : float
        Effective number of subjects in the smaller class, less one.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    auc: float
    se: float | None
    ci: Interval | None
    level: float
    cases: int
    controls: int
    case_subjects: int
    control_subjects: int
    degrees_of_freedom: float
    method: str
    reason: str | None


def widen_comparison(
    test: Comparison, first: AucEstimate, second: AucEstimate, correlation: float
) -> Comparison:
    """Widen the Wald interval of a difference to the MOVER interval, which keeps the skew near an AUC of 1."""
    if not (test.ci and first.ci and second.ci):
        return test
    skewed = compute_difference_interval(first.auc, first.ci, second.auc, second.ci, correlation)
    return replace(test, ci=compute_envelope(test.ci, (max(-1.0, skewed[0]), min(1.0, skewed[1]))))


def compute_envelope_interval(
    area: float, margin: float, sizes: tuple[float, float], level: float, df: float = inf
) -> Interval:
    """Return the envelope of Newcombe's interval and the logit form of `area` plus or minus `margin`."""
    ci = compute_newcombe_interval(area, *sizes, get_critical_value(level, df))
    if not (margin and 0 < area < 1):
        return ci
    centre, margin = log(area / (1 - area)), margin / (area * (1 - area))
    return compute_envelope(ci, (float(expit(centre - margin)), float(expit(centre + margin))))


@lru_cache
def compute_newcombe_interval(area: float, cases: float, controls: float, z: float) -> Interval:
    """Newcombe's (2006) score interval: the AUCs within z of their own standard errors of `area`."""
    mean_size_less_one = (cases + controls) / 2 - 1

    def compute_residual(theta: float, observed: float) -> float:
        inflation = 1 + mean_size_less_one * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return observed - theta - z * sqrt(theta * (1 - theta) * inflation / (cases * controls))

    def find_lower_limit(observed: float) -> float:
        # At an AUC of 1 the end of the range is itself a root.
        return (
            brentq(compute_residual, 0, min(observed, 1 - 1e-15), (observed,), xtol=1e-14)
            if observed > 0
            else 0.0
        )

    return find_lower_limit(area), 1 - find_lower_limit(1 - area)
