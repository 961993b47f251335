"""Fills: the numbers that replace cells beyond a detection limit. No fill depends on another scored row."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from studyvault.discovery.frozen_model import LimitFills
from studyvault.records.base import Measured, Record
from studyvault.records.limit_marks import ABOVE, BELOW
from studyvault.records.measurements import Measurements
from studyvault.tables.detection_limits import fill_marked_cells, get_limit_fills
from studyvault.tables.formatting import quote_text


class CensoredValue(Record):
    """A cell below or above a detection limit. `limit` is None where the lab gave no number."""

    is_below: bool
    limit: float | None


def get_cells(measured: Measured) -> list[float | CensoredValue | None]:
    cells: list[float | CensoredValue | None] = list(measured.values)
    for is_below, rows in ((True, measured.below), (False, measured.above)):
        for row in rows:
            cells[row] = CensoredValue(is_below=is_below, limit=measured.values[row])
    return cells


def get_fill(fills: LimitFills | None, is_below: bool, limit: float | None) -> float:
    """Return the model's fill, or the cell's `limit` if that is more extreme.

    Without `fills`, as in a model of format 1, the result depends only on `limit`, and is NaN if that is
    None.
    """
    if limit is None or math.isnan(limit):
        return math.nan if fills is None else fills.below if is_below else fills.above
    if fills is None:
        return get_limit_fills([], [limit])[0 if is_below else 1]
    if not is_below:
        return max(fills.above, limit)
    # As in training, "<0" in a positive column takes the positive fill.
    return fills.below if limit <= 0 < fills.below else min(fills.below, limit)


def describe_unfilled(name: str) -> str:
    return f"its {quote_text(name)} is beyond a limit that has no number, and the model holds no fill for it"


def apply_fills(measurements: Measurements, fills: Mapping[int, LimitFills | None]) -> Measurements:
    """Return a copy with `get_fill` in each marked cell. `fills` is keyed by column index."""
    if not (marks := measurements.limits):
        return measurements
    values = measurements.values.copy()
    cells = zip(marks.columns.tolist(), marks.sides.tolist(), marks.values.tolist(), strict=True)
    with np.errstate(over="ignore"):
        filled = np.array(
            [get_fill(fills.get(column), side == BELOW, limit) for column, side, limit in cells]
        )
        filled = filled.astype(values.dtype)
    values[marks.rows, marks.columns] = np.where(np.isinf(filled), np.nan, filled)
    return replace(measurements, values=values)


def refill_training_cells(training: Measurements) -> Measurements:
    """Return a copy whose fills are computed from these rows only, not from the whole file."""
    if not training.limits or training.spectra:
        return apply_fills(training, {})
    values = training.values.copy()
    fill_marked_cells(values, training.limits)
    return replace(training, values=values)


def fit_fills(training: Measurements, column: int, low: float, high: float) -> LimitFills:
    """Return the fills of one training `column`.

    `low` and `high` are the minimum and maximum of the filled column, so on a side that has marks they
    already are its fill.
    """
    below, above = get_limit_fills([low, high])
    marks = training.limits
    sides = marks.sides[marks.columns == column].tolist() if marks else []
    return LimitFills(below=low if BELOW in sides else below, above=high if ABOVE in sides else above)
