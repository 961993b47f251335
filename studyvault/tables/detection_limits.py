"""The numbers that replace cells beyond a detection limit, where a computation needs one number a cell."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from studyvault.records.base import Measured
from studyvault.records.limit_marks import BELOW, LimitMarks


def get_limit_fills(measured_values: ArrayLike, limits: ArrayLike = ()) -> tuple[float, float]:
    """The numbers that stand for a column's cells below and above a detection limit, in that order.

    `measured_values` are the column's unmarked cells and `limits` the limits of its marked ones, of either
    side. NaN is ignored in both. The fills are half the least and twice the greatest of these numbers, so
    they rank outside every measured value, and are positive if all measured values are. An extreme that is
    not positive is instead extended by half its distance from the next number.
    """
    measured, named_limits = (np.asarray(part, float).ravel() for part in (measured_values, limits))
    measured = measured[~np.isnan(measured)]
    if len(measured) and measured.min() > 0:
        named_limits = named_limits[named_limits > 0]
    numbers = np.unique(np.concatenate([measured, named_limits[~np.isnan(named_limits)]])).tolist() or [1.0]
    low, high = numbers[0], numbers[-1]
    low_gap, high_gap = (numbers[1] - low, high - numbers[-2]) if low < high else (abs(low) or 1.0,) * 2
    below_fill = low / 2 if low > 0 else min(low - low_gap / 2, math.nextafter(low, -math.inf))
    above_fill = 2 * high if high > 0 else max(high + high_gap / 2, math.nextafter(high, math.inf))
    return max(below_fill, -sys.float_info.max), min(above_fill, sys.float_info.max)


def fill_marked_cells(values: np.ndarray, limits: LimitMarks | None) -> None:
    """Writes each column's `get_limit_fills` into the cells of the matrix `values` that `limits` lists."""
    if limits is None:
        return
    for column, marks in limits.group_by_column():
        rows = limits.rows[marks]
        below_fill, above_fill = get_limit_fills(np.delete(values[:, column], rows), limits.values[marks])
        values[rows, column] = np.where(limits.sides[marks] == BELOW, below_fill, above_fill)


def fill_limits(measured: Measured) -> np.ndarray:
    """One number a cell: measured values unchanged, NaN if missing, and `get_limit_fills` in marked cells."""
    values = np.array(measured.values, float)
    fill_marked_cells(values[:, None], LimitMarks.from_measured(measured))
    return values
