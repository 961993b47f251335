"""The log-rank test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from analysis.checks import as_labels, as_subjects
from analysis.survival.followup import build_follow_up


@dataclass(frozen=True)
class LogRank:
    """The log-rank test of k groups.

    Attributes
    ----------
    chi2 : float or None
        Chi-square statistic.
    df : int or None
        Rank of the covariance, which is at most k - 1.
    p : float or None
        p-value.
    groups : tuple
        The group labels, sorted.
    specimens : tuple of int
        Number of rows in each group.
    observed, expected : tuple of int
        Observed and expected numbers of events in each group.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    chi2: float | None
    df: int | None
    p: float | None
    groups: tuple[Any, ...]
    specimens: tuple[int, ...]
    observed: tuple[int, ...]
    expected: tuple[float, ...]
    method: str
    reason: str | None


def log_rank(
    time: ArrayLike, event: ArrayLike, group: ArrayLike, *, subject: ArrayLike | None = None
) -> LogRank:
    """Test whether groups have the same survival curve.

    Tied events take the hypergeometric variance, and an event precedes a censoring at the same time.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    group : array_like of shape (n,)
        Group labels.
    subject : array_like of shape (n,), optional
        Subject labels. The variance is then the sandwich estimate by subject [2]_.

    Returns
    -------
    LogRank
        The statistic `chi2`, its `df` and `p`, and the events by group.

    References
    ----------
    .. [1] Mantel (1966). Evaluation of survival data and two new rank order statistics arising in its
       consideration. Cancer Chemotherapy Reports.
    .. [2] Lin and Wei (1989). The robust inference for the Cox proportional hazards model. Journal of the
       American Statistical Association.

    Examples
    --------
    >>> from analysis import log_rank
    >>> test = log_rank([1, 2, 3, 4, 5, 6], [1] * 6, ["a", "a", "a", "b", "b", "b"])
    >>> print(f"chi2 = {test.chi2:.2f}, p = {test.p:.3f}")
    chi2 = 5.05, p = 0.025
    """
    follow_up = build_follow_up(time, event)
    group_codes = as_labels(group, "group", len(follow_up))[follow_up.order]
    subject = as_subjects(subject, len(follow_up))
    names = np.unique(np.asarray(group))
    in_group = group_codes[:, None] == np.arange(len(names))
    starts, sizes = follow_up.edges[:-1], np.diff(follow_up.edges)
    deaths, at_risk = sizes * follow_up.event[starts], len(follow_up) - starts
    share = in_group[::-1].cumsum(axis=0)[::-1][starts] / at_risk[:, None]
    observed, expected = in_group[follow_up.event].sum(axis=0), deaths @ share
    if subject is None:
        weight = deaths * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
        covariance = np.diag(weight @ share) - (share.T * weight) @ share
    else:
        hazard = (deaths / at_risk)[:, None]
        residuals = follow_up.event[:, None] * (in_group - share.repeat(sizes, axis=0))
        residuals -= in_group * hazard.cumsum(axis=0).repeat(sizes, axis=0)
        residuals += (hazard * share).cumsum(axis=0).repeat(sizes, axis=0)
        summed = np.array([np.bincount(subject[follow_up.order], column) for column in residuals.T])
        covariance = summed @ summed.T
    variances, axes = np.linalg.eigh(covariance)
    varies = variances > 1e-10 * max(1.0, np.trace(covariance))
    chi2 = df = p = reason = None
    if len(names) < 2:
        reason = "there are fewer than two groups"
    elif not varies.any():
        reason = "there is no event at which two groups were at risk"
    elif subject is not None and follow_up.count_event_subjects(subject) <= varies.sum():
        reason = "a variance by subject needs as many subjects with an event as there are groups"
    else:
        chi2 = float(((axes.T @ (observed - expected))[varies] ** 2 / variances[varies]).sum())
        df = int(varies.sum())
        p = float(chdtrc(df, chi2))
    columns = (tuple(values.tolist()) for values in (names, in_group.sum(axis=0), observed, expected))
    groups, specimens, observed_counts, expected_counts = columns
    method = "log-rank" if subject is None else "log-rank, sandwich by subject"
    return LogRank(chi2, df, p, groups, specimens, observed_counts, expected_counts, method, reason)
