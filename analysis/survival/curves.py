"""Kaplan-Meier curves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Interval, get_critical_value
from analysis.checks import Floats, Ints, NotEstimable, as_subjects, freeze_array
from analysis.survival.followup import TIME_TOLERANCE, FollowUp, build_follow_up


@dataclass(frozen=True)
class SurvivalAt:
    """A Kaplan-Meier curve at one time.

    Attributes
    ----------
    time : float
        The time.
    survival : float or None
        Probability of surviving beyond `time`. None after the last follow-up, unless the curve has reached 0.
    ci : (float, float) or None
        Confidence interval.
    at_risk : int
        Number of rows whose follow-up is at least `time`.
    reason : str or None
        Why a value is None, if one is.
    """

    time: float
    survival: float | None
    ci: Interval | None
    at_risk: int
    reason: str | None


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """A Kaplan-Meier curve at k distinct times.

    Attributes
    ----------
    time : ndarray of shape (k,)
        The times, ascending.
    at_risk : ndarray of int, shape (k,)
        Number of rows whose follow-up is at least each time.
    events, censored : ndarray of int, shape (k,)
        Numbers of events and of censorings at each time.
    survival : ndarray of shape (k,)
        The estimate, which holds from each time until the next.
    lower, upper : masked array of shape (k,)
        Confidence limits. They are masked, so `tolist` gives None, where survival is 0 or 1 or has no
        variance.
    median : float or None
        Median survival time. None if the curve stays above 0.5.
    subjects : int
        Number of subjects.
    level : float
        Two-sided confidence level.
    method : str
        Name of the method.
    """

    time: Floats
    at_risk: Ints
    events: Ints
    censored: Ints
    survival: Floats
    lower: np.ma.MaskedArray
    upper: np.ma.MaskedArray
    median: float | None
    subjects: int
    level: float
    method: str

    def at(self, time: float) -> SurvivalAt:
        """Evaluate the curve at any time.

        Parameters
        ----------
        time : float
            A finite, non-negative time.

        Returns
        -------
        SurvivalAt
            The `survival`, its `ci`, and the number `at_risk`.
        """
        if not 0 <= time < np.inf:
            raise ValueError("time must be finite and non-negative")
        first_index = int(self.time.searchsorted(time - TIME_TOLERANCE))
        at_risk = int(self.at_risk[first_index]) if first_index < len(self.time) else 0
        last = int(self.time.searchsorted(time + TIME_TOLERANCE, "right")) - 1
        if not at_risk and self.survival[-1] > 0:
            return SurvivalAt(time, None, None, 0, "nobody was followed for so long")
        survival = float(self.survival[last]) if last >= 0 else 1.0
        if last < 0 or self.lower[last] is np.ma.masked:
            return SurvivalAt(time, survival, None, at_risk, "the curve has no variance here")
        return SurvivalAt(time, survival, (float(self.lower[last]), float(self.upper[last])), at_risk, None)


def kaplan_meier(
    time: ArrayLike, event: ArrayLike, *, level: float = 0.95, subject: ArrayLike | None = None
) -> KaplanMeier:
    """Estimate a survival curve by the product-limit method, with log-log confidence intervals.

    An event precedes a censoring at the same time.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. The variance is then the infinitesimal jackknife's by subject, in place of
        Greenwood's.

    Returns
    -------
    KaplanMeier
        The curve and its `median`, with the method `at`.

    Raises
    ------
    NotEstimable
        If there are no rows.

    References
    ----------
    .. [1] Kaplan and Meier (1958). Nonparametric estimation from incomplete observations. Journal of the
       American Statistical Association.

    Examples
    --------
    >>> from analysis import kaplan_meier
    >>> curve = kaplan_meier(time=[1, 2, 3, 4], event=[1, 0, 1, 0])
    >>> curve.survival, curve.median
    (array([0.75 , 0.75 , 0.375, 0.375]), 3.0)
    """
    follow_up, z = build_follow_up(time, event), get_critical_value(level)
    if not len(follow_up):
        raise NotEstimable("there are no specimens")
    subject = as_subjects(subject, len(follow_up))
    times, tie, exit_counts = np.unique(follow_up.time, return_inverse=True, return_counts=True)
    events = np.bincount(tie[follow_up.event], minlength=len(times))
    at_risk = exit_counts[::-1].cumsum()[::-1]
    survival = (1 - events / at_risk).cumprod()
    survivors = np.maximum(at_risk - events, 1)
    variance = (events / at_risk / survivors).cumsum()
    if subject is not None:
        variance = _compute_clustered_variance(follow_up, tie, subject[follow_up.order], variance, survivors)
    is_undefined = (survival == 0) | (survival == 1) | (variance <= 0)
    inner = np.where(is_undefined, 0.5, survival)
    spread = np.exp(z * np.sqrt(np.where(is_undefined, 0, variance)) / -np.log(inner))
    lower, upper = (
        np.ma.masked_array(freeze_array(inner**power), is_undefined) for power in (spread, 1 / spread)
    )
    return KaplanMeier(
        time=freeze_array(times),
        at_risk=freeze_array(at_risk),
        events=freeze_array(events),
        censored=freeze_array(exit_counts - events),
        survival=freeze_array(survival),
        lower=lower,
        upper=upper,
        median=_compute_median(times, survival),
        subjects=len(follow_up) if subject is None else int(subject.max()) + 1,
        level=level,
        method="Kaplan-Meier, log-log interval, "
        + ("Greenwood" if subject is None else "jackknife by subject"),
    )


def _compute_median(times: Floats, survival: Floats) -> float | None:
    """Return the median time. Where the curve equals 0.5 over an interval, it is the interval's midpoint."""
    reached, passed = survival <= 0.5 + 1e-12, survival < 0.5 - 1e-12
    if not reached.any():
        return None
    return float(times[reached.argmax()] + times[passed.argmax() if passed.any() else -1]) / 2


def _compute_clustered_variance(
    follow_up: FollowUp, tie: Ints, subject: Ints, greenwood: Floats, survivors: Ints
) -> Floats:
    """Return the variance of log survival: the sum of the subjects' squared influences.

    A row at risk has influence H, Greenwood's sum, and keeps its last value when it exits. So a subject's is
    exited_influence + remaining_rows * H, and the three sums in its square change only when one of its rows
    exits.
    """
    final = greenwood[tie] - follow_up.event / survivors[tie]
    order = subject.argsort(kind="stable")
    final, sizes = final[order], np.bincount(subject)
    ends = sizes.cumsum()
    before = final.cumsum() - final
    exited_influence = before - before[ends - sizes].repeat(sizes)
    remaining_rows = ends.repeat(sizes) - np.arange(len(order))
    changes = (
        final * (2 * exited_influence + final),
        final * (remaining_rows - 1) - exited_influence,
        1.0 - 2 * remaining_rows,
    )
    squares, products, counts = (np.bincount(tie[order], change).cumsum() for change in changes)
    variance = squares + greenwood * (2 * products + greenwood * (counts + np.square(sizes).sum()))
    return np.where(variance > 1e-9 * greenwood, variance, 0.0)
