"""Calls from values that may lie beyond a detection limit."""

import numpy as np

from analysis.accuracy.rates import apply_cutoff
from analysis.checks import Bools, Floats
from studyvault.records.base import Measured
from studyvault.records.model import Operator


def compute_calls(values: Measured, operator: Operator, cutoff: float) -> Floats:
    """`<50` gets no call at a cut-off of 35, since it may lie on either side."""
    numbers, below, above = unpack_measured(values)
    unnamed, far = np.isnan(numbers), np.finfo(float).max
    low = np.where(below, -far, np.where(above, np.where(unnamed, far, np.nextafter(numbers, far)), numbers))
    high = np.where(
        above, far, np.where(below, np.where(unnamed, -far, np.nextafter(numbers, -far)), numbers)
    )
    at_low, at_high = (apply_cutoff(np.nan_to_num(end), cutoff, operator) for end in (low, high))
    return np.where((at_low == at_high) & ~np.isnan(low), at_low, np.nan)


def unpack_measured(values: Measured) -> tuple[Floats, Bools, Bools]:
    below, above = np.zeros((2, len(values.values)), dtype=bool)
    below[values.below], above[values.above] = True, True
    return np.array(values.values, dtype=float), below, above
