"""The ROC curve, and the area under a part of it."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import TOO_FEW_SUBJECTS, Interval, compute_clopper_pearson
from analysis.accuracy.ranks import sort_class_scores
from analysis.accuracy.subjects import Influence, select_subjects
from analysis.checks import Floats, as_outcome, as_proportion, as_subjects, as_vector, freeze_array


@dataclass(frozen=True, eq=False)
class RocCurve:
    """An empirical ROC curve of k points, from no positive call to all positive.

    Attributes
    ----------
    sensitivity, specificity : ndarray of shape (k,)
        The rates when scores strictly above `cut[i]` are positive.
    cut : ndarray of shape (k - 1,)
        Decreasing thresholds. The last point, where every specimen is positive, has none.
    operator : str
        The comparison with the cut that gives a positive call: always ">".
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    """

    sensitivity: Floats
    specificity: Floats
    cut: Floats
    operator: str
    cases: int
    controls: int


@dataclass(frozen=True)
class PartialAuc:
    """The area under the ROC curve over a range of specificities.

    Attributes
    ----------
    area : float
        Raw area, which is at most the width of the range.
    se : float or None
        Standard error of `area`.
    ci : (float, float) or None
        Confidence interval of `area`.
    standardised : float
        McClish's standardised area: 0.5 for the diagonal and 1 for a perfect marker, over any range.
    standardised_ci : (float, float) or None
        Confidence interval of `standardised`.
    specificity : (float, float)
        The range of specificities.
    level : float
        Two-sided confidence level.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    area: float
    se: float | None
    ci: Interval | None
    standardised: float
    standardised_ci: Interval | None
    specificity: Interval
    level: float
    cases: int
    controls: int
    method: str
    reason: str | None


def roc_curve(outcome: ArrayLike, score: ArrayLike, *, corners_only: bool = False) -> RocCurve:
    """Compute the empirical ROC curve, with one point per distinct score.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    corners_only : bool, default False
        Whether to drop the points that are collinear with their neighbours.

    Returns
    -------
    RocCurve
        The `sensitivity` and `specificity` at each `cut`. A tie between classes gives a diagonal segment.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Pepe (2003). The Statistical Evaluation of Medical Tests for Classification and Prediction. Oxford
       University Press.

    Examples
    --------
    >>> from analysis import roc_curve
    >>> curve = roc_curve([0, 0, 1, 1], [1, 3, 2, 4])
    >>> print(curve.cut, curve.sensitivity, curve.specificity, sep="; ")
    [4. 3. 2. 1.]; [0.  0.5 0.5 1.  1. ]; [1.  1.  0.5 0.5 0. ]
    """
    outcome = as_outcome(outcome)
    score = as_vector(score, "score", len(outcome))
    cases, controls = sort_class_scores(outcome, score)
    cuts = np.unique(score)[::-1]
    missed, negative = (np.append(scores.searchsorted(cuts, "right"), 0) for scores in (cases, controls))
    if corners_only:
        case_steps, control_steps = np.diff(missed), np.diff(negative)
        keep = np.r_[True, case_steps[:-1] * control_steps[1:] != case_steps[1:] * control_steps[:-1], True]
        missed, negative, cuts = missed[keep], negative[keep], cuts[keep[:-1]]
    m, n = len(cases), len(controls)
    return RocCurve(freeze_array((m - missed) / m), freeze_array(negative / n), freeze_array(cuts), ">", m, n)


def partial_auc(
    outcome: ArrayLike,
    score: ArrayLike,
    specificity: Interval = (0.9, 1.0),
    *,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> PartialAuc:
    """Compute the area under the ROC curve between two specificities, by the trapezoidal rule.

    The variance comes from each specimen's influence on the area, and equals DeLong's over the whole range.
    The area divided by the range's width is a mean sensitivity. Its interval is Clopper-Pearson's at the
    number of cases that would give that variance, limited to the number observed. Ties are interpolated
    linearly.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    specificity : (float, float), default (0.9, 1.0)
        Lower and upper specificity, in [0, 1].
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    PartialAuc
        The raw `area` and the `standardised` area, with their intervals.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] McClish (1989). Analyzing a portion of the ROC curve. Medical Decision Making.

    Examples
    --------
    >>> from analysis import partial_auc
    >>> result = partial_auc([0, 0, 1, 1], [1, 3, 2, 4], (0.5, 1.0))
    >>> print(f"{result.area:.2f}, standardised {result.standardised:.3f}")
    0.25, standardised 0.667
    """
    outcome = as_outcome(outcome)
    score = as_vector(score, "score", len(outcome))
    subject, level = as_subjects(subject, len(outcome)), as_proportion(level, "level")
    low_specificity, high_specificity = (
        as_proportion(end, "specificity", closed=True) for end in specificity
    )
    if low_specificity >= high_specificity:
        raise ValueError(f"specificity must be (low, high) with low < high, got {specificity}")
    width = high_specificity - low_specificity
    case_influence, control_influence = _compute_partial_influence(
        score[outcome], score[~outcome], low_specificity, high_specificity
    )
    influence = Influence(
        case_influence[None],
        control_influence[None],
        select_subjects(subject, outcome),
        select_subjects(subject, ~outcome),
    )
    mean, covariance = float(case_influence.mean()), influence.compute_covariance()
    diagonal = 1 - (low_specificity + high_specificity) / 2

    def standardise(sensitivity: float) -> float:
        return (1 + (sensitivity - diagonal) / (1 - diagonal)) / 2

    se, ci, standardised_ci, reason = None, None, None, None
    if covariance is None:
        reason = TOO_FEW_SUBJECTS
    else:
        variance, size = float(covariance[0, 0]), influence.compute_effective_sizes(0)[0]
        if variance > 0 and 0 < mean < 1:
            se, size = width * sqrt(variance), min(size, mean * (1 - mean) / variance)
        else:
            reason = "the variance is zero"
        low, high = compute_clopper_pearson(mean * size, size, level)
        ci, standardised_ci = (width * low, width * high), (standardise(low), standardise(high))
    return PartialAuc(
        area=width * mean,
        se=se,
        ci=ci,
        standardised=standardise(mean),
        standardised_ci=standardised_ci,
        specificity=(low_specificity, high_specificity),
        level=level,
        cases=len(case_influence),
        controls=len(control_influence),
        method="trapezoids; Clopper-Pearson on the effective sample size",
        reason=reason,
    )


def _compute_partial_influence(
    cases: Floats, controls: Floats, low_specificity: float, high_specificity: float
) -> tuple[Floats, Floats]:
    """Return the fraction of the range over which each case is positive, and each control's influence."""
    n, width, sorted_controls = len(controls), high_specificity - low_specificity, np.sort(controls)
    below, through = (sorted_controls.searchsorted(cases, side) / n for side in ("left", "right"))
    tied = through - below
    # A case is spread evenly along the controls that it ties with. These parts of it lie under each end.
    start, stop = (
        np.divide(end - below, tied, out=(below < end).astype(np.float64), where=tied > 0).clip(0, 1)
        for end in (low_specificity, high_specificity)
    )
    case_influence = 1 - stop + (stop - start) * (below + tied * (start + stop) / 2 - low_specificity) / width
    # A control adds to the specificity of the cases above it, and in part of those tied with it.
    order = cases.argsort()
    full_sums, tied_sums = (
        np.append(0, terms[order].cumsum()) for terms in (stop - start, (stop**2 - start**2) / 2)
    )
    left, right = (cases[order].searchsorted(controls, side) for side in ("left", "right"))
    return case_influence.clip(0, 1), (tied_sums[right] - tied_sums[left] - full_sums[right]) / (
        len(cases) * width
    )
