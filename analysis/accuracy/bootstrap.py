"""Bootstrap intervals for the AUC and for sensitivity at a fixed specificity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.delong import delong
from analysis.accuracy.inference import Interval, compute_envelope, compute_percentile_interval
from analysis.accuracy.resampling import assign_resampling_units, check_resample_count
from analysis.accuracy.sensitivity import sensitivity_interval
from analysis.accuracy.subjects import select_subjects
from analysis.checks import Bools, Floats, Ints, Rng, as_outcome, as_seed, as_subjects, as_vector
from analysis.threads import map_ranges
lazy from analysis.accuracy.kernels import compute_resampled_aucs


@dataclass(frozen=True)
class BootstrapAccuracy:
    """The AUC and the sensitivity at a fixed specificity, with bootstrap intervals.

    Attributes
    ----------
    auc : float
        Area under the ROC curve.
    auc_ci : (float, float) or None
        Confidence interval of `auc`.
    sensitivity : float
        Fraction of cases strictly above the cut for `specificity`.
    sensitivity_ci : (float, float) or None
        Confidence interval of `sensitivity`.
    specificity : float
        Target specificity.
    level : float
        Two-sided confidence level.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    n_resamples : int
        Number of resamples.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    auc: float
    auc_ci: Interval | None
    sensitivity: float
    sensitivity_ci: Interval | None
    specificity: float
    level: float
    cases: int
    controls: int
    n_resamples: int
    seed: int
    method: str
    reason: str | None


def bootstrap_accuracy(
    outcome: ArrayLike,
    score: ArrayLike,
    specificity: float = 0.98,
    n_resamples: int = 2000,
    *,
    rng: Rng = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> BootstrapAccuracy:
    """Compute intervals for the AUC and for the sensitivity at a fixed specificity.

    Subjects are resampled within each class. The AUC's percentile interval is widened to that of
    `auc_interval`, because alone it is too short with few cases and has no width at an AUC of 1. The
    sensitivity's interval is that of `sensitivity_interval`. Unlike those two functions, this one loads
    numba.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    specificity : float, default 0.98
        Target specificity, in (0, 1].
    n_resamples : int, default 2000
        Number of bootstrap resamples, at least 100.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    BootstrapAccuracy
        The estimates, with `auc_ci` and `sensitivity_ci` as (low, high).

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Efron and Tibshirani (1993). An Introduction to the Bootstrap. Chapman and Hall.

    Examples
    --------
    >>> import numpy as np
    >>> from analysis import bootstrap_accuracy
    >>> outcome = np.arange(300) >= 200
    >>> score = np.r_[0:200, 150:250]
    >>> result = bootstrap_accuracy(outcome, score, specificity=0.9, rng=1)
    >>> print(result.auc, np.round(result.auc_ci, 2))
    0.9375 [0.9  0.96]
    >>> print(result.sensitivity, np.round(result.sensitivity_ci, 1))
    0.7 [0.6 0.8]
    """
    outcome = as_outcome(outcome)
    score = as_vector(score, "score", len(outcome))
    subject, seed = as_subjects(subject, len(outcome)), as_seed(rng)
    check_resample_count(n_resamples)
    # Sorting makes the result for a seed independent of the input row order.
    order = score.argsort()
    outcome, score, subject = outcome[order], score[order], select_subjects(subject, order)
    point = sensitivity_interval(
        outcome, score, specificity, level=level, n_resamples=n_resamples, rng=seed, subject=subject
    )
    fit = delong(outcome, score, subject=subject).estimate(level=level)
    auc_ci = None
    if fit.ci:
        generator = np.random.default_rng(seed)
        areas = resample_aucs(outcome, score, subject, n_resamples, generator)
        auc_ci = compute_envelope(compute_percentile_interval(areas, level), fit.ci)
    return BootstrapAccuracy(
        auc=fit.auc,
        auc_ci=auc_ci,
        sensitivity=point.sensitivity,
        sensitivity_ci=point.ci,
        specificity=point.specificity,
        level=level,
        cases=point.cases,
        controls=point.controls,
        n_resamples=n_resamples,
        seed=seed,
        method="bootstrap of subjects: widened percentile for the AUC, Beta draws for sensitivity",
        reason=None if fit.ci else fit.reason,
    )


def resample_aucs(
    outcome: Bools, score: Floats, subject: Ints | None, n_resamples: int, generator: np.random.Generator
) -> Floats:
    """Return the AUC of each bootstrap resample. The rows must be in ascending order of `score`."""
    unit, sizes = assign_resampling_units(outcome, subject)
    controls = score[~outcome]
    case_unit, control_unit = unit[outcome].astype(np.uint32), unit[~outcome].astype(np.uint32)
    below, through = (
        controls.searchsorted(score[outcome], side).astype(np.uint32) for side in ("left", "right")
    )
    seeds = generator.integers(2**64, size=n_resamples, dtype=np.uint64)
    parts = map_ranges(
        lambda start, stop: compute_resampled_aucs(
            seeds[start:stop], sizes, case_unit, control_unit, below, through
        ),
        n_resamples,
        parallel=len(score) * n_resamples >= 10**7,
    )
    return np.concatenate(parts)
