"""The exact McNemar test of two models' calls on the same specimens."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from analysis.accuracy.inference import Alternative, Comparison, get_critical_value, select_p_value
from analysis.accuracy.subjects import compute_effective_size, select_subjects
from analysis.checks import Floats, Ints, as_booleans, as_subjects


@dataclass(frozen=True)
class PairedRates(Comparison):
    """The difference of two paired rates in one class. It also has the attributes of `Comparison`.

    Attributes
    ----------
    only_first, only_second : int
        Numbers of specimens that only the first, and only the second, model called correctly.
    total : int
        Number of specimens in the class.
    """

    only_first: int = 0
    only_second: int = 0
    total: int = 0


@dataclass(frozen=True)
class McNemar:
    """The paired comparison of two models' calls.

    Attributes
    ----------
    sensitivity : PairedRates
        The comparison among cases.
    specificity : PairedRates
        The comparison among controls.
    """

    sensitivity: PairedRates
    specificity: PairedRates


def mcnemar(
    outcome: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> McNemar:
    """Compare two models' calls on the same specimens by the exact McNemar test, in each class.

    The interval is Bonett and Price's [2]_.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    first, second : array_like of bool, shape (n,)
        The two models' calls, true for positive.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Alternative hypothesis. "greater" tests whether the first model is correct more often.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. The two models' calls are then exchanged for a whole subject at once, and the test
        remains exact.

    Returns
    -------
    McNemar
        The differences in `sensitivity` and in `specificity`.

    References
    ----------
    .. [1] McNemar (1947). Note on the sampling error of the difference between correlated proportions or
       percentages. Psychometrika.
    .. [2] Bonett and Price (2012). Adjusted Wald confidence interval for a difference of binomial proportions
       based on paired data. Journal of Educational and Behavioral Statistics.

    Examples
    --------
    >>> from analysis import mcnemar
    >>> test = mcnemar([1] * 6, [1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1]).sensitivity
    >>> test.only_first, test.only_second, round(test.p, 4)
    (5, 0, 0.0625)
    """
    outcome = as_booleans(outcome, "outcome")
    a, b = (as_booleans(call, "call", len(outcome)) == outcome for call in (first, second))
    differences = a.astype(np.int64) - b
    subject_codes = as_subjects(subject, len(outcome))
    return McNemar(
        *(
            _compare_paired_rates(differences[rows], select_subjects(subject_codes, rows), alternative, level)
            for rows in (outcome, ~outcome)
        )
    )


def _compare_paired_rates(
    differences: Ints, subject: Ints | None, alternative: Alternative, level: float
) -> PairedRates:
    method = "exact McNemar" if subject is None else "exact McNemar by subject"
    wins, losses, total = int((differences > 0).sum()), int((differences < 0).sum()), len(differences)
    if not total:
        reason = "there are no specimens of this class"
        return PairedRates(None, None, None, None, None, alternative, level, method, reason)
    subject_differences = (
        differences if subject is None else np.bincount(subject, differences).astype(np.int64)
    )
    negative_sum, positive_sum = (
        -subject_differences[subject_differences < 0].sum(),
        subject_differences[subject_differences > 0].sum(),
    )
    pmf = _compute_sign_flip_pmf(subject_differences, int(max(negative_sum, positive_sum)))
    p = select_p_value(
        float(pmf[: negative_sum + 1].sum()), float(pmf[: positive_sum + 1].sum()), alternative
    )
    size = compute_effective_size(differences.astype(np.float64), subject)
    win_rate, loss_rate = ((count / total * size + 1) / (size + 2) for count in (wins, losses))
    margin = get_critical_value(level) * sqrt(
        (win_rate + loss_rate - (win_rate - loss_rate) ** 2) / (size + 2)
    )
    ci = max(-1.0, win_rate - loss_rate - margin), min(1.0, win_rate - loss_rate + margin)
    difference = (wins - losses) / total
    return PairedRates(difference, None, ci, None, p, alternative, level, method, None, wins, losses, total)


def _compute_sign_flip_pmf(subject_differences: Ints, max_sum: int) -> Floats:
    """Return P(S = 0), ..., P(S = `max_sum`), where S includes each absolute difference with probability 1/2."""
    pmf = np.ones(1)
    sizes = np.bincount(np.abs(subject_differences))
    for size in np.flatnonzero(sizes[1:]) + 1:
        step = np.zeros(size * sizes[size] + 1)
        step[::size] = np.diff(bdtr(np.arange(sizes[size] + 1), sizes[size], 0.5), prepend=0)
        pmf = np.convolve(pmf, step)[: max_sum + 1]
    return pmf
