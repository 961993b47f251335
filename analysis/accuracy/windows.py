"""Accuracy by the time from draw to diagnosis."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.auc import auc_interval
from analysis.accuracy.auc_intervals import AucEstimate
from analysis.accuracy.rates import Rate, rate
from analysis.accuracy.sensitivity import SensitivityEstimate, sensitivity_interval
from analysis.accuracy.subjects import select_subjects
from analysis.checks import NotEstimable, Rng, as_booleans, as_seed, as_subjects, as_vector


@dataclass(frozen=True)
class TimeWindow:
    """The accuracy for the cases in one window of time from draw to diagnosis.

    Attributes
    ----------
    start, stop : float
        Edges of the window.
    cases : int
        Number of case specimens.
    auc : AucEstimate or None
        AUC of the score, if one was passed.
    at_specificity : SensitivityEstimate or None
        Sensitivity of the score at the target specificity, if a score was passed.
    called : Rate or None
        Sensitivity of the calls, if they were passed.
    reason : str or None
        Why a value is None, if one is.
    """

    start: float
    stop: float
    cases: int
    auc: AucEstimate | None
    at_specificity: SensitivityEstimate | None
    called: Rate | None
    reason: str | None


@dataclass(frozen=True)
class SensitivityByTime:
    """The accuracy in each time window.

    Attributes
    ----------
    windows : tuple of TimeWindow
        One result per window, in order.
    cases_left_out : int
        Number of cases whose time is missing or outside every window.
    """

    windows: tuple[TimeWindow, ...]
    cases_left_out: int


def sensitivity_by_time(
    outcome: ArrayLike,
    time: ArrayLike,
    edges: ArrayLike,
    *,
    score: ArrayLike | None = None,
    call: ArrayLike | None = None,
    specificity: float = 0.98,
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> SensitivityByTime:
    """Compare the cases of each time window with all the controls.

    At least one of `score` and `call` is required.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    time : array_like of shape (n,)
        Time from draw to diagnosis. It may be NaN, and is ignored for controls.
    edges : array_like of shape (k + 1,)
        Strictly increasing edges of k windows. A window includes its upper edge, and the first also its lower
        edge.
    score : array_like of shape (n,), optional
        Finite scores. A higher score indicates a case.
    call : array_like of bool, shape (n,), optional
        True for a positive call.
    specificity : float, default 0.98
        Target specificity, in (0, 1].
    level : float, default 0.95
        Two-sided confidence level.
    n_resamples : int, default 2000
        Number of draws for each sensitivity's interval, at least 100.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    SensitivityByTime
        The accuracy in each window.

    References
    ----------
    .. [1] Zhu et al. (2011). A framework for evaluating biomarkers for early detection: validation of
       biomarker panels for ovarian cancer. Cancer Prevention Research.
    """
    outcome = as_booleans(outcome, "outcome")
    time = as_vector(time, "time", len(outcome), missing=True)
    edges = np.asarray(edges, dtype=np.float64)
    if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise ValueError("edges must be a strictly increasing vector of at least 2 times")
    if score is None and call is None:
        raise ValueError("at least one of score and call is required")
    score = None if score is None else as_vector(score, "score", len(outcome))
    call = None if call is None else as_booleans(call, "call", len(outcome))
    subject, seed = as_subjects(subject, len(outcome)), as_seed(rng)
    window = np.where(time == edges[0], 1, edges.searchsorted(time)) - 1
    windows = []
    for i, (start, stop) in enumerate(pairwise(edges.tolist())):
        cases = outcome & (window == i)
        area = at_specificity = called = reason = None
        if not cases.any():
            reason = "there are no cases in this window"
        else:
            if call is not None:
                called = rate(call[cases], level=level, subject=select_subjects(subject, cases))
            if score is not None:
                rows = cases | ~outcome
                y, x, subjects = outcome[rows], score[rows], select_subjects(subject, rows)
                try:
                    area = auc_interval(y, x, level=level, subject=subjects)
                    at_specificity = sensitivity_interval(
                        y, x, specificity, level=level, n_resamples=n_resamples, rng=seed, subject=subjects
                    )
                except NotEstimable as error:
                    reason = str(error)
        windows.append(TimeWindow(start, stop, int(cases.sum()), area, at_specificity, called, reason))
    return SensitivityByTime(tuple(windows), int(outcome.sum()) - sum(result.cases for result in windows))
