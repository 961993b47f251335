"""Calls at a fixed cut-off, their rates, and exact comparisons of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.stats import fisher_exact

from analysis.accuracy.inference import (
    Alternative,
    Comparison,
    Interval,
    check_alternative,
    compute_clopper_pearson,
    compute_difference_interval,
)
from analysis.accuracy.influence import Design
from analysis.accuracy.subjects import compute_effective_size, count_subjects, select_subjects
from analysis.checks import Bools, as_booleans, as_proportion, as_subjects, as_vector

Operator = Literal[">=", ">", "<=", "<"]
_OPERATORS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}


@dataclass(frozen=True)
class Rate:
    """A proportion with its exact confidence interval.

    Attributes
    ----------
    estimate : float or None
        `count` divided by `total`. None if there are no specimens.
    ci : (float, float) or None
        Clopper-Pearson interval.
    count : int
        Number of true values.
    total : int
        Number of specimens.
    subjects : int
        Number of subjects.
    effective_total : float
        Equivalent number of independent specimens, which is at most `total`.
    level : float
        Two-sided confidence level.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    estimate: float | None
    ci: Interval | None
    count: int
    total: int
    subjects: int
    effective_total: float
    level: float
    method: str
    reason: str | None = None


@dataclass(frozen=True)
class CallAccuracy:
    """The accuracy of binary calls.

    Attributes
    ----------
    sensitivity : Rate
        Fraction of cases called positive.
    specificity : Rate
        Fraction of controls called negative.
    """

    sensitivity: Rate
    specificity: Rate


def apply_cutoff(score: ArrayLike, cutoff: float, operator: Operator = ">=") -> Bools:
    """Convert scores to calls.

    Parameters
    ----------
    score : array_like of shape (n,)
        Finite scores.
    cutoff : float
        Finite threshold.
    operator : {">=", ">", "<=", "<"}, default ">="
        A call is positive where ``score operator cutoff`` holds. This decides ties with the cut-off.

    Returns
    -------
    ndarray of bool, shape (n,)
        True for a positive call.

    Examples
    --------
    >>> from analysis import apply_cutoff
    >>> apply_cutoff([20, 35, 50], 35)
    array([False,  True,  True])
    """
    if operator not in _OPERATORS:
        raise ValueError(f"operator must be one of {', '.join(_OPERATORS)}")
    if not np.isfinite(cutoff):
        raise ValueError("cutoff must be finite")
    return _OPERATORS[operator](as_vector(score, "score"), cutoff)


def rate(
    hit: ArrayLike, *, level: float = 0.95, subject: ArrayLike | None = None, weight: ArrayLike | None = None
) -> Rate:
    """Estimate a proportion with its Clopper-Pearson interval.

    Parameters
    ----------
    hit : array_like of bool, shape (n,)
        The indicator to average. It may be empty.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. The interval then uses the effective number of specimens.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.

    Returns
    -------
    Rate
        The `estimate` and its `ci`.

    References
    ----------
    .. [1] Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
       binomial. Biometrika.

    Examples
    --------
    >>> from analysis import rate
    >>> result = rate([True] * 10)
    >>> print(f"{result.estimate} ({result.ci[0]:.4f} to {result.ci[1]})")
    1.0 (0.6915 to 1.0)
    """
    hit = as_booleans(hit, "hit")
    subject = as_subjects(subject, len(hit))
    count, total, level = int(np.count_nonzero(hit)), len(hit), as_proportion(level, "level")
    method = "Clopper-Pearson" + " on the effective sample size" * (subject is not None or weight is not None)
    if not total:
        return Rate(None, None, 0, 0, 0, 0, level, method, "there are no specimens of this class")
    if weight is None:
        estimate, effective = count / total, compute_effective_size(hit, subject)
    else:
        weighted = Design(total, weight, subject).estimate_rate(hit, np.ones(total, bool))
        estimate, effective = weighted.value, weighted.effective_size
    ci = compute_clopper_pearson(estimate * effective, effective, level)
    return Rate(estimate, ci, count, total, count_subjects(subject, total), effective, level, method)


def call_accuracy(
    outcome: ArrayLike,
    call: ArrayLike,
    *,
    level: float = 0.95,
    subject: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> CallAccuracy:
    """Estimate the sensitivity and specificity of calls, with Clopper-Pearson intervals.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    call : array_like of bool, shape (n,)
        True for a positive call.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.

    Returns
    -------
    CallAccuracy
        The `sensitivity` and `specificity`. The rate of an empty class has no estimate, and a `reason`.

    References
    ----------
    .. [1] Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
       binomial. Biometrika.

    Examples
    --------
    >>> from analysis import call_accuracy
    >>> result = call_accuracy([1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 0, 1])
    >>> result.sensitivity.estimate, result.specificity.estimate
    (0.75, 0.5)
    """
    outcome = as_booleans(outcome, "outcome")
    is_correct = as_booleans(call, "call", len(outcome)) == outcome
    subject_codes = as_subjects(subject, len(outcome))
    weights = None if weight is None else as_vector(weight, "weight", len(outcome))
    return CallAccuracy(
        *(
            rate(
                is_correct[rows],
                level=level,
                subject=select_subjects(subject_codes, rows),
                weight=None if weights is None else weights[rows],
            )
            for rows in (outcome, ~outcome)
        )
    )


def compare_rates(first: Rate, second: Rate, *, alternative: Alternative = "two-sided") -> Comparison:
    """Compare two rates from samples that share no subject, by Fisher's exact test.

    Where subjects have several specimens, the test uses effective counts. The interval combines the two
    rates' own limits (MOVER [1]_).

    Parameters
    ----------
    first, second : Rate
        Results of `rate` or `call_accuracy`, at the same confidence level.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Alternative hypothesis. "greater" tests whether the first exceeds the second.

    Returns
    -------
    Comparison
        The first rate minus the second, with its interval and p-value.

    References
    ----------
    .. [1] Zou and Donner (2008). Construction of confidence limits about effect measures: a general approach.
       Statistics in Medicine.
    """
    check_alternative(alternative)
    if first.level != second.level:
        raise ValueError(f"first.level and second.level must be equal, got {first.level} and {second.level}")
    method = "Fisher's exact test"
    if first.estimate is None or second.estimate is None or first.ci is None or second.ci is None:
        reason = "one of the groups has no specimens"
        return Comparison(None, None, None, None, None, alternative, first.level, method, reason)
    table = [
        [round(share * size) for share in (estimate, 1 - estimate)]
        for estimate, size in (
            (first.estimate, first.effective_total),
            (second.estimate, second.effective_total),
        )
    ]
    if first.subjects < first.total or second.subjects < second.total:
        method += " on effective counts"
    ci = compute_difference_interval(first.estimate, first.ci, second.estimate, second.ci)
    p = float(fisher_exact(table, alternative=alternative).pvalue)
    return Comparison(first.estimate - second.estimate, None, ci, None, p, alternative, first.level, method)
