"""Comparable pairs of survival times, and the concordance index estimated from them."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, stdtrit

from analysis.accuracy.inference import Interval, get_tail_area
from analysis.checks import Bools, Floats, Ints, as_subjects
from analysis.survival.followup import TIME_TOLERANCE, FollowUp
from analysis.threads import map_threads
lazy from analysis.survival.kernels import sum_earlier_weights

NO_PAIRS = "no two subjects can be compared: none outlasted another's event"
TOO_FEW_EVENTS = "a variance needs at least two subjects with an event that someone outlasted"
# A standard error below this is rounding error.
_MIN_STANDARD_ERROR = 1e-12
MIN_PARALLEL_ROWS = 20_000


@dataclass(frozen=True)
class Concordance:
    """A concordance index with its uncertainty.

    Attributes
    ----------
    c : float or None
        The index. None if no pair is comparable.
    se : float or None
        Infinitesimal-jackknife standard error.
    ci : (float, float) or None
        Confidence interval, computed on the logit scale.
    level : float
        Two-sided confidence level.
    concordant, discordant, tied : float
        Numbers of comparable pairs, weighted for Uno's C. `tied` pairs have equal risks.
    specimens : int
        Number of rows.
    subjects : int
        Number of subjects.
    events : int
        Number of subjects whose event, up to the horizon, is the earlier time of a comparable pair.
    horizon : float or None
        The horizon of Uno's C. None for Harrell's.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    c: float | None
    se: float | None
    ci: Interval | None
    level: float
    concordant: float
    discordant: float
    tied: float
    specimens: int
    subjects: int
    events: int
    horizon: float | None
    method: str
    reason: str | None


class ComparablePairs:
    """The comparable pairs: an event, which carries the pair's weight, and any row of a later step."""

    def __init__(
        self, follow_up: FollowUp, horizon: float | None, level: float, subject: ArrayLike | None
    ) -> None:
        self.follow_up, self.horizon, self.level, self.tail = follow_up, horizon, level, get_tail_area(level)
        subject_codes = as_subjects(subject, len(follow_up))
        self.subject = None if subject_codes is None else subject_codes[follow_up.order]
        edges, sizes = follow_up.edges, np.diff(follow_up.edges)
        later_row_counts = len(follow_up) - edges[1:]
        weight = (follow_up.event[edges[:-1]] & (later_row_counts > 0)).astype(np.float64)
        if horizon is not None:
            weight *= _compute_uno_weights(follow_up, later_row_counts, horizon)
        total = weight * sizes
        # For each row: its weight, and that of the pairs in which it comes first and second.
        self.weight, self.weight_as_first, self.weight_as_second = (
            values.repeat(sizes) for values in (weight, weight * later_row_counts, total.cumsum() - total)
        )
        self.starts_pair = self.weight > 0
        self.events = (
            int(self.starts_pair.sum())
            if self.subject is None
            else len(np.unique(self.subject[self.starts_pair]))
        )

    def compute_standard_error(self, influence: Floats) -> float:
        summed = influence if self.subject is None else np.bincount(self.subject, influence)
        se = sqrt(np.square(summed).sum())
        return se if se > _MIN_STANDARD_ERROR else 0.0

    def estimate(self, rank: NDArray[np.int32]) -> tuple[Concordance, Floats]:
        """Return the result, and each row's influence on it."""
        rows = len(self.follow_up)
        c = se = ci = None
        concordant = tied = pairs = 0.0
        influence, reason = np.zeros(rows), NO_PAIRS
        if self.events:
            as_first, as_second = self._count_pairs(rank[self.follow_up.order])
            as_first *= self.weight
            concordant, tied, pairs = (float(values.sum()) for values in (*as_first, self.weight_as_first))
            c = (concordant + tied / 2) / pairs
            # A row's influence is its pairs in the right order, less c for each pair that it is in.
            influence, halves = np.subtract(as_first, as_second, out=as_second)
            influence += halves / 2
            influence += (1 - c) * self.weight_as_second
            influence -= c * self.weight_as_first
            influence /= pairs
            se = self.compute_standard_error(influence) or None if self.events > 1 else None
            reason = "the jackknife variance is zero" if self.events > 1 else TOO_FEW_EVENTS
        if c and se:
            centre, margin = log(c / (1 - c)), -stdtrit(self.events - 1, self.tail) * se / (c * (1 - c))
            ci = float(expit(centre - margin)), float(expit(centre + margin))
        name = "Harrell's C" if self.horizon is None else "Uno's C"
        result = Concordance(
            c=c,
            se=se,
            ci=ci,
            level=self.level,
            concordant=concordant,
            discordant=max(0.0, pairs - concordant - tied),
            tied=tied,
            specimens=rows,
            subjects=rows if self.subject is None else int(self.subject.max()) + 1,
            events=self.events,
            horizon=self.horizon,
            method=f"{name}, infinitesimal jackknife{'' if self.subject is None else ' by subject'}",
            reason=None if ci else reason,
        )
        return result, influence

    def _count_pairs(self, rank: NDArray[np.int32]) -> tuple[Floats, Floats]:
        """For each row, those with a lower and with the same risk: among later rows, and earlier events."""
        rows, edges = len(rank), self.follow_up.edges
        backwards = rows - edges[::-1], rank[::-1].copy(), np.ones(rows), self.starts_pair[::-1].copy()
        forwards = edges, rank, self.weight, np.ones(rows, bool)
        as_first, as_second = map_threads(
            lambda inputs: sum_earlier_ranks(*inputs),
            [backwards, forwards],
            parallel=rows > MIN_PARALLEL_ROWS,
        )
        return as_first[:, ::-1], as_second


def sum_earlier_ranks(edges: Ints, rank: NDArray[np.int32], weight: Floats, is_queried: Bools) -> Floats:
    """For each queried row, sum the weight in earlier steps that has a lower rank, and that has an equal one."""
    ranks, out = int(rank.max()) + 1, np.zeros((2, len(rank)))
    levels = np.cumsum([0] + [((ranks >> shift) | 3) + 1 for shift in range(0, ranks.bit_length(), 2)])
    sum_earlier_weights(edges, rank, weight, is_queried, levels[:-1], np.zeros(levels[-1]), out)
    return out


def _compute_uno_weights(follow_up: FollowUp, later_row_counts: Ints, horizon: float) -> Floats:
    """For each step, 1/G², where G is the Kaplan-Meier chance of being uncensored on reaching it."""
    if not 0 < horizon < np.inf:
        raise ValueError(f"horizon must be finite and positive, got {horizon}")
    starts = follow_up.edges[:-1]
    uncensored_probability = np.where(
        follow_up.event[starts], 1.0, later_row_counts / (len(follow_up) - starts)
    )
    uncensored = np.r_[1.0, uncensored_probability.cumprod()][:-1]
    return (follow_up.time[starts] <= horizon + TIME_TOLERANCE) / uncensored**2
