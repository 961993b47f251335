"""Validation and sorting of follow-up times, which all the survival statistics share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import compute_group_means
from analysis.checks import Bools, Floats, Ints, as_booleans, as_vector, format_rows

# The square root of the machine epsilon, 1.5e-8: times that differ by less differ by rounding.
TIME_TOLERANCE = 2.0**-26


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Rows sorted by time, with events before censorings at one time. `order` holds their original indices.

    Tied times are set to one value. A step is a run of rows with the same time and the same event status.
    """

    order: Ints
    time: Floats
    event: Bools

    def __len__(self) -> int:
        return len(self.order)

    @cached_property
    def edges(self) -> Ints:
        """The first row of each step, and then the number of rows."""
        changes = (self.time[1:] != self.time[:-1]) | (self.event[1:] != self.event[:-1])
        return np.flatnonzero(np.r_[True, changes, True][: len(self) + 1])

    def select_rows(self, kept: Bools) -> FollowUp:
        """Return the rows where `kept`, a mask in the original order, is true."""
        kept = kept[self.order]
        return FollowUp(self.order[kept], self.time[kept], self.event[kept])

    def count_event_subjects(self, subject: Ints | None) -> int:
        return int(self.event.sum()) if subject is None else len(np.unique(subject[self.order[self.event]]))


def as_survival(time: ArrayLike, event: ArrayLike) -> tuple[Floats, Bools]:
    time = as_vector(time, "time")
    if (time < 0).any():
        raise ValueError(f"time is negative in {format_rows(time < 0)}")
    return time, as_booleans(event, "event", len(time))


def build_follow_up(time: ArrayLike, event: ArrayLike) -> FollowUp:
    """Validate and sort. Adjacent times tie within the tolerance, absolute or relative to the mean distinct time."""
    time, event = as_survival(time, event)
    order = time.argsort()
    time, event = time[order], event[order]
    if len(time) > 1:
        gaps = np.diff(time)
        is_distinct = gaps > TIME_TOLERANCE * max(1.0, time[np.r_[True, gaps > 0]].mean())
        if not is_distinct.all():
            starts = np.r_[True, is_distinct]
            tie = starts.cumsum() - 1
            events_first = (2 * tie + ~event).argsort(kind="stable")
            order, time, event = order[events_first], time[starts][tie], event[events_first]
    return FollowUp(order, time, event)


def average_subject_rows(
    time: Floats, event: Bools, features: Floats, subject: Ints | None
) -> tuple[Floats, Bools, Floats]:
    """Return one row per subject, with its replicates averaged."""
    if subject is None:
        return time, event, features
    first = np.unique(subject, return_index=True)[1]
    if (differs := (time != time[first][subject]) | (event != event[first][subject])).any():
        raise ValueError(f"a subject's rows must share one time and event: see {format_rows(differs)}")
    return time[first], event[first], np.asarray(compute_group_means(features, subject), np.float64)
