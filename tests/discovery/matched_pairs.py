"""Thirty simulated matched pairs, each of one case and one control."""

import numpy as np

from studyvault.records.measurements import Measurements

PAIR = np.repeat(np.arange(30), 2)
IS_CASE = np.arange(60) % 2 == 0
KEYS = [f"S{row:02}" for row in range(60)]
OUTCOMES = dict(zip(KEYS, IS_CASE.tolist(), strict=True))
MATCHED_SETS = dict(zip(KEYS, map(str, PAIR), strict=True))


def simulate_pairs(seed, shift=0.0):
    """Forty features that a pair shares, and of which the first is higher in cases by `shift`."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 40))[PAIR] + rng.normal(scale=0.3, size=(60, 40))
    values[IS_CASE, 0] += shift
    return Measurements(KEYS, [f"f{column}" for column in range(40)], values)
