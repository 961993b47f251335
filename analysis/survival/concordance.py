"""Harrell's and Uno's C, with infinitesimal-jackknife variances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.accuracy.inference import Alternative, Comparison, compute_z_test
from analysis.checks import Floats, as_vector
from analysis.survival.followup import as_survival, build_follow_up
from analysis.survival.pairs import MIN_PARALLEL_ROWS, NO_PAIRS, TOO_FEW_EVENTS, ComparablePairs, Concordance
from analysis.threads import map_threads


@dataclass(frozen=True, kw_only=True)
class ConcordanceComparison(Comparison):
    """The difference of two concordance indices. It also has the attributes of `Comparison`.

    Attributes
    ----------
    first, second : Concordance
        Each risk's own result.
    """

    first: Concordance
    second: Concordance


def concordance(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    horizon: float | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> Concordance:
    """Estimate the probability that, of two subjects, the one with the higher risk has the earlier event.

    Tied risks count half. Two events at one time are not comparable, and an event precedes a censoring at the
    same time. Times that differ by under 1.5e-8, absolutely or relative to the mean time, are tied.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    risk : array_like of shape (n,)
        Finite scores. A higher score indicates an earlier event.
    horizon : float, optional
        If set, compute Uno's C [2]_ over the events up to and including this time. By default, Harrell's C
        [1]_.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    Concordance
        The index `c`, with its `se` and `ci`.

    References
    ----------
    .. [1] Harrell, Califf, Pryor, Lee and Rosati (1982). Evaluating the yield of medical tests. JAMA.
    .. [2] Uno, Cai, Pencina, D'Agostino and Wei (2011). On the C-statistics for evaluating overall adequacy
       of risk prediction procedures with censored survival data. Statistics in Medicine.

    Examples
    --------
    >>> from analysis import concordance
    >>> result = concordance(time=[2, 4, 4, 4, 7], event=[1, 1, 1, 0, 0], risk=[9, 5, 2, 5, 3])
    >>> print(f"C = {result.c}, SE = {result.se:.3f}")
    C = 0.6875, SE = 0.224
    """
    pairs, rank = _build_pairs_and_ranks(time, event, [risk], horizon, level, subject)
    return pairs.estimate(rank)[0]


def compare_concordance(
    time: ArrayLike,
    event: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    horizon: float | None = None,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> ConcordanceComparison:
    """Compare the concordance indices of two risks on the same specimens.

    The variance of the difference is the infinitesimal jackknife's. Ties are handled as in `concordance`.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    first, second : array_like of shape (n,)
        Finite scores. A higher score indicates an earlier event.
    horizon : float, optional
        If set, compare Uno's C up to and including this time. By default, Harrell's C.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Alternative hypothesis. "greater" tests whether the first exceeds the second.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    ConcordanceComparison
        The first index minus the second, with its interval and p-value.

    References
    ----------
    .. [1] Harrell, Califf, Pryor, Lee and Rosati (1982). Evaluating the yield of medical tests. JAMA.
    .. [2] Uno, Cai, Pencina, D'Agostino and Wei (2011). On the C-statistics for evaluating overall adequacy
       of risk prediction procedures with censored survival data. Statistics in Medicine.
    """
    pairs, *ranks = _build_pairs_and_ranks(time, event, [first, second], horizon, level, subject)
    (a, first_influence), (b, second_influence) = map(pairs.estimate, ranks)
    method = f"paired {a.method}"
    if a.c is None or b.c is None:
        test = Comparison(None, None, None, None, None, alternative, level, method, NO_PAIRS)
    elif pairs.events < 2:
        test = Comparison(a.c - b.c, None, None, None, None, alternative, level, method, TOO_FEW_EVENTS)
    else:
        test = compute_z_test(
            a.c - b.c,
            pairs.compute_standard_error(first_influence - second_influence) ** 2,
            alternative,
            level,
            method,
        )
    return ConcordanceComparison(**vars(test), first=a, second=b)


def _build_pairs_and_ranks(
    time: ArrayLike,
    event: ArrayLike,
    risks: list[ArrayLike],
    horizon: float | None,
    level: float,
    subject: ArrayLike | None,
) -> list[Any]:
    """Return the comparable pairs, followed by each risk's ranks. The sorts run in parallel."""
    time, event = as_survival(time, event)
    jobs: list[Callable[[], Any]] = [
        lambda: ComparablePairs(build_follow_up(time, event), horizon, level, subject)
    ]
    jobs += [partial(_compute_dense_ranks, as_vector(risk, "risk", len(time))) for risk in risks]
    return map_threads(call, jobs, parallel=len(time) > MIN_PARALLEL_ROWS)


def _compute_dense_ranks(risk: Floats) -> NDArray[np.int32]:
    """Return ranks from 0, with one rank for equal risks."""
    order, rank = risk.argsort(), np.zeros(len(risk), np.int32)
    rank[order[1:]] = (np.diff(risk[order]) > 0).cumsum(dtype=np.int32)
    return rank
