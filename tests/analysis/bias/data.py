"""Small data sets for the bias tests."""

import numpy as np

OUTCOME, BATCH = np.arange(90) % 2 == 0, np.arange(90) // 30


def simulate_noise(columns, seed=0, rows=90):
    return np.random.default_rng(seed).normal(size=(rows, columns))


SMALL_OUTCOME = np.arange(7) >= 3
INCREASING_SCORES = np.arange(1.0, 8)


def simulate_ties_and_missing_values(seed, rows=30, columns=40):
    rng = np.random.default_rng(seed)
    outcome = rng.permutation(rows) < rows // 3
    values = rng.normal(size=(rows, columns)) + np.outer(outcome, np.linspace(0, 2, columns))
    values[:, ::2] = values[:, ::2].round()
    values[:, ::3][rng.random((rows, len(values[0, ::3]))) < 0.15] = np.nan
    return outcome, values
