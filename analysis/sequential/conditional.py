"""Estimates that are unbiased among the studies that pass every interim look."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Ints, NotEstimable, Rng, as_booleans, as_subjects, as_vector


@dataclass(frozen=True)
class ConditionalEstimate:
    """Estimates after the last tranche, with one item for each statistic.

    Attributes
    ----------
    estimate : tuple of float
        The conditional estimates.
    unadjusted : tuple of float
        The statistics on all rows, which ignore the looks.
    pass_rate : float
        The share of the reassignments that pass every interim look.
    """

    estimate: tuple[float, ...]
    unadjusted: tuple[float, ...]
    pass_rate: float


def estimate_conditional(
    outcome: ArrayLike,
    tranche: ArrayLike,
    compute_statistics: Callable[[Bools], ArrayLike],
    passes_look: Callable[[Bools, int], bool],
    *,
    subject: ArrayLike | None = None,
    n_resamples: int = 500,
    rng: Rng = None,
) -> ConditionalEstimate:
    """Estimate accuracy in a study that passed every interim look, by the conditional UMVUE.

    The last tranche's estimate is averaged over those reassignments of subjects to tranches that would also have
    passed. Its average over all reassignments is a control variate, so the result is the unadjusted estimate if
    every reassignment passes. Each tranche keeps its numbers of cases and controls.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case.
    tranche : array_like of int, shape (n,)
        Each row's tranche, numbered from 1. Look k follows tranche k.
    compute_statistics : callable
        Returns the statistics of the rows in a boolean mask.
    passes_look : callable
        Given a mask of the rows up to a look, and the look's number, returns whether the study continues.
    subject : array_like of shape (n,), optional
        Labels of the units that are reassigned whole. By default each row is a unit.
    n_resamples : int, default 500
        Number of assignments, of which the first is the observed one.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the reassignments.

    Returns
    -------
    ConditionalEstimate
        `estimate` has one value for each statistic.

    Raises
    ------
    NotEstimable
        If no assignment passes, or a statistic is NaN.

    References
    ----------
    .. [1] Pepe, Feng, Longton and Koopmeiners (2009). Conditional estimation of sensitivity and specificity
       from a phase 2 biomarker study allowing early termination for futility. Statistics in Medicine.
    """
    outcome = as_booleans(outcome, "outcome")
    numbers = as_vector(tranche, "tranche", len(outcome))
    if not len(numbers) or (numbers < 1).any() or (numbers % 1).any():
        raise ValueError("tranche must hold integers from 1")
    if n_resamples < 1:
        raise ValueError(f"n_resamples must be at least 1, got {n_resamples}")
    subject_codes = as_subjects(subject, len(outcome))
    units = np.unique(
        np.arange(len(outcome)) if subject_codes is None else subject_codes, return_inverse=True
    )[1]
    unit_tranches = np.zeros(units.max() + 1, dtype=np.int64)
    unit_tranches[units] = numbers
    if (unit_tranches[units] != numbers).any():
        raise ValueError("tranche must be constant within each subject")
    strata, generator, last = _get_strata(outcome, units), np.random.default_rng(rng), int(numbers.max())
    sorted_tranches = unit_tranches[np.argsort(strata, kind="stable")]
    statistics, has_passed = [], []
    for _ in range(n_resamples):
        assigned = unit_tranches[units]
        statistics.append(np.atleast_1d(compute_statistics(assigned == last)))
        has_passed.append(all(passes_look(assigned <= look, look) for look in range(1, last)))
        unit_tranches[np.lexsort((generator.random(len(strata)), strata))] = sorted_tranches
    values, unadjusted = np.array(statistics), np.atleast_1d(compute_statistics(np.ones_like(outcome)))
    if not any(has_passed):
        raise NotEstimable("no assignment of the subjects to tranches passes the looks")
    if np.isnan(values).any():
        raise NotEstimable("the last tranche is too small to give the measure")
    estimate = unadjusted + (values[has_passed].mean(axis=0) - values.mean(axis=0))
    return ConditionalEstimate(
        tuple(estimate.tolist()), tuple(unadjusted.tolist()), float(np.mean(has_passed))
    )


def _get_strata(outcome: Bools, units: Ints) -> Ints:
    """Units are exchangeable if they have the same numbers of cases and of rows."""
    counts = np.column_stack([np.bincount(units, outcome), np.bincount(units)])
    return np.unique(counts, axis=0, return_inverse=True)[1].ravel()
