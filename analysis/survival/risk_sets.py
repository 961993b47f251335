"""Weighted risk sets with delayed entry and competing events, and the influence of each row through them."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Floats, Ints, NotEstimable, as_vector, format_rows
from analysis.survival.followup import TIME_TOLERANCE, build_follow_up

CENSORED, EVENT, COMPETING = 0, 1, 2


class RiskSets:
    """A row is at risk at the distinct `times` from index `first` to index `exit`, which is its own time's."""

    def __init__(self, time: ArrayLike, event: ArrayLike, entry: ArrayLike | None, weight: Floats) -> None:
        self.time, self.weight = as_vector(time, "time", len(weight)), weight
        self.cause = as_vector(event, "event", len(weight))
        if (is_invalid := ~np.isin(self.cause, (CENSORED, EVENT, COMPETING))).any():
            raise ValueError(f"event must be 0, 1, or 2 for a competing event: see {format_rows(is_invalid)}")
        if not len(weight):
            raise NotEstimable("there are no specimens")
        self.has_ended = self.cause != CENSORED
        follow_up = build_follow_up(self.time, self.has_ended)
        starts = np.r_[True, np.diff(follow_up.time) > 0]
        self.times = follow_up.time[starts]
        self.exit: Ints = np.empty(len(weight), np.int64)
        self.exit[follow_up.order] = starts.cumsum() - 1
        self.entry = None if entry is None else as_vector(entry, "entry", len(weight))
        self.first: Ints = np.zeros(len(weight), np.int64)
        if self.entry is not None:
            if (is_invalid := (self.entry < 0) | (self.entry >= self.time)).any():
                raise ValueError(f"entry must be at least 0 and before time: see {format_rows(is_invalid)}")
            self.first = np.minimum(self.times.searchsorted(self.entry, "right"), self.exit)
        self.at_risk = self.sum_at_risk(weight)
        self.hazard = np.minimum(self.sum_at_exit(weight * self.has_ended) / self.at_risk, 1)

    def select_rows(self, rows: Bools) -> RiskSets:
        entry = None if self.entry is None else self.entry[rows]
        return RiskSets(self.time[rows], self.cause[rows], entry, self.weight[rows])

    def count_times(self, horizon: float) -> int:
        """Return the number of distinct times up to and including `horizon`."""
        if not 0 < horizon < np.inf:
            raise ValueError(f"horizon must be finite and positive, got {horizon}")
        return int(self.times.searchsorted(horizon + TIME_TOLERANCE, "right"))

    def sum_at_exit(self, values: Floats) -> Floats:
        return np.bincount(self.exit, values, len(self.times)).astype(np.float64, copy=False)

    def sum_at_risk(self, values: Floats) -> Floats:
        """For each time, sum `values` over the rows at risk."""
        changes = self.sum_at_exit(values)
        if self.entry is not None:
            changes -= np.bincount(self.first, values, len(self.times) + 1)[1:]
        return changes[::-1].cumsum()[::-1]

    def sum_over_follow_up(self, values: Floats) -> Floats:
        """For each row, sum `values` over the times at which it is at risk."""
        totals = values.cumsum()
        return totals[self.exit] - (0 if self.entry is None else np.r_[0, totals][self.first])

    @cached_property
    def survival(self) -> Floats:
        """The Kaplan-Meier probability of no event of either kind before each time, and then after the last."""
        return np.r_[1, np.where(self.hazard > 1 - 1e-12, 0, 1 - self.hazard).cumprod()]

    @cached_property
    def unit_mass(self) -> Floats:
        """The probability that a unit of weight stands for at each time: the inverse censoring weight."""
        return self.survival[:-1] / self.at_risk


class Horizon:
    """The Aalen-Johansen distribution of outcomes by a horizon, as a mass on each row whose outcome is known.

    The masses equal the inverse probability of censoring weights, and they sum to 1. A row with a competing
    event is a control.
    """

    def __init__(self, risk_sets: RiskSets, horizon: float) -> None:
        self.risk_sets, self.time_count = risk_sets, risk_sets.count_times(horizon)
        has_exited, weight = risk_sets.exit < self.time_count, risk_sets.weight
        self.has_ended = risk_sets.has_ended & has_exited
        self.survives = ~has_exited & (True if risk_sets.entry is None else risk_sets.entry <= horizon)
        if not self.survives.any():
            # Follow-up often stops at the horizon itself.
            self.survives = has_exited & ~risk_sets.has_ended & (risk_sets.time >= horizon - TIME_TOLERANCE)
        remainder = risk_sets.survival[self.time_count]
        if remainder and not self.survives.any():
            raise NotEstimable("nobody was followed as far as the horizon")
        if (
            not remainder
            and (self.survives | self.has_ended & (risk_sets.survival[risk_sets.exit] == 0)).any()
        ):
            raise NotEstimable("everyone at risk had an event before others entered")
        self._survivor_shares = weight * self.survives / ((weight * self.survives).sum() or 1)
        self.mass = (
            self.has_ended * weight * risk_sets.unit_mass[risk_sets.exit] + remainder * self._survivor_shares
        )
        self.is_case = self.has_ended & (risk_sets.cause == EVENT)
        self.case_mass, self.control_mass = self.mass * self.is_case, self.mass * ~self.is_case

    def propagate(self, derivative: Floats) -> Floats:
        """Convert derivatives with respect to the log masses into influences, through the Kaplan-Meier curve."""
        risk_sets, survivor_total = self.risk_sets, derivative @ self.survives
        at_time = risk_sets.sum_at_exit(derivative * self.has_ended)
        later = at_time[::-1].cumsum()[::-1] - at_time + survivor_total
        later[self.time_count :] = 0
        by_hazard = -later / np.maximum(1 - risk_sets.hazard, 1e-12) * (risk_sets.survival[1:] > 0)
        compensator = risk_sets.sum_over_follow_up(
            (at_time + by_hazard * risk_sets.hazard) / risk_sets.at_risk
        )
        jump = risk_sets.has_ended * (by_hazard / risk_sets.at_risk)[risk_sets.exit]
        return derivative + risk_sets.weight * (jump - compensator) - survivor_total * self._survivor_shares

    def compute_mean(self, values: Floats | Bools) -> tuple[float, Floats]:
        """Return the mean of a function of the outcome, and each row's influence on it."""
        terms = self.mass * values
        return float(terms.sum()), self.propagate(terms)

    def compute_population_mean(self, values: Floats | Bools) -> tuple[float, Floats]:
        """Return the mean of a baseline value. Late entrants are survivors, so then only the masses give it."""
        if self.risk_sets.entry is not None:
            return self.compute_mean(values)
        shares = self.risk_sets.weight / self.risk_sets.weight.sum()
        return float(mean := shares @ values), shares * (values - mean)
