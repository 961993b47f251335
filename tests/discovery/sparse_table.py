"""A simulated table of markers with missing values."""

import numpy as np

from studyvault.records.measurements import Measurements

KEYS = [f"S{row:03}" for row in range(120)]
IS_CASE = np.arange(120) % 2 == 0
OUTCOMES = dict(zip(KEYS, IS_CASE.tolist(), strict=True))


def simulate_table():
    """Six markers with 8% of cells empty. The first specimen has only one of them."""
    rng = np.random.default_rng(0)
    values = np.exp(rng.normal(size=(120, 6)) + 0.6 * IS_CASE[:, None])
    values[rng.random(values.shape) < 0.08] = np.nan
    values[0] = [1, *[np.nan] * 5]
    return Measurements(KEYS, list("abcdef"), values)


def get_expected_failures(missing):
    return np.isnan(simulate_table().values).sum(axis=1) > {"median": 3, "fail": 0}[missing]
