"""The order of a subject's draws, and summaries of the earlier ones. No function here reads a later draw."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats, Ints, as_labels, as_vector, format_rows


def find_previous_draws(subject: ArrayLike, time: ArrayLike) -> Ints:
    """Return the row index of each draw's predecessor in its subject, or -1 for a first draw.

    Raises ValueError if two draws of one subject have the same `time`.
    """
    time = as_vector(time, "time")
    subject = as_labels(subject, "subject", len(time))
    order = np.lexsort((time, subject))
    previous = np.full(len(time), -1)
    previous[order[1:]] = np.where(np.diff(subject[order]) == 0, order[:-1], -1)
    if (is_tied := (previous >= 0) & (time[previous] == time)).any():
        raise ValueError(f"time must differ between the draws of a subject: see {format_rows(is_tied)}")
    return previous


def sum_earlier_values(value: Floats, previous: Ints) -> tuple[Floats, Ints]:
    """Return the sum and the count of the finite values of each draw's earlier draws."""
    is_finite = np.isfinite(value)
    terms, totals, counts = np.where(is_finite, value, 0), np.zeros(len(value)), np.zeros_like(previous)
    for rows, earlier in _iterate_later_draws(previous):
        totals[rows], counts[rows] = totals[earlier] + terms[earlier], counts[earlier] + is_finite[earlier]
    return totals, counts


def find_latest_values(value: Floats, previous: Ints) -> Floats:
    """Return the latest finite value among each draw's earlier draws, or NaN if there is none."""
    latest = np.full(len(value), np.nan)
    for rows, earlier in _iterate_later_draws(previous):
        latest[rows] = np.where(np.isfinite(value[earlier]), value[earlier], latest[earlier])
    return latest


def _iterate_later_draws(previous: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the row indices of all second draws and of their predecessors, then of all third draws, and so on."""
    following, rows = np.full(len(previous), -1), np.flatnonzero(previous < 0)
    following[previous[previous >= 0]] = np.flatnonzero(previous >= 0)
    while len(earlier := rows[following[rows] >= 0]):
        rows = following[earlier]
        yield rows, earlier
