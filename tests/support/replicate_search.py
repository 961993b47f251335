"""Simulates how often the search for undeclared replicates refuses a table, with and without replicates."""

from collections.abc import Callable

import numpy as np

from analysis.discovery.replicates import find_replicates

Simulator = Callable[[np.random.Generator, int, int], np.ndarray]


def _simulate_factors(rng: np.random.Generator, row_count: int, feature_count: int) -> np.ndarray:
    signal = rng.normal(size=(row_count, 3)) @ rng.normal(size=(3, feature_count))
    return signal + rng.normal(scale=0.2, size=signal.shape)


def _simulate_batches(rng: np.random.Generator, row_count: int, feature_count: int) -> np.ndarray:
    shifts = rng.normal(scale=2, size=(row_count, feature_count))[np.arange(row_count) // 16]
    return shifts + rng.normal(size=shifts.shape)


DISTINCT_SUBJECTS: dict[str, Simulator] = {
    "normal": lambda rng, *shape: rng.normal(size=shape),
    "binary": lambda rng, *shape: (rng.random(shape) < 0.3).astype(float),
    "80% at a limit": lambda rng, *shape: np.maximum(rng.normal(size=shape), 0.84),
    "three factors": _simulate_factors,
    "batches of 16": _simulate_batches,
}


def is_refused(features: np.ndarray, outcome: np.ndarray) -> bool:
    return find_replicates(outcome, features).is_widespread


def estimate_false_alarm_rate(
    simulate: Simulator, row_count: int, feature_count: int, trial_count: int
) -> float:
    """The outcome follows the first feature, so that neighbours tend to share it."""
    rng = np.random.default_rng([1, row_count, feature_count])
    tables = (simulate(rng, row_count, feature_count) for _ in range(trial_count))
    return float(np.mean([is_refused(x, x[:, 0] > np.median(x[:, 0])) for x in tables]))


def estimate_detection_rate(
    feature_count: int, replicate_count: int, noise_sd: float, replicated_share: float, trial_count: int
) -> float:
    """On 40 subjects whose features have SD 1 and are unrelated to the outcome."""
    rng = np.random.default_rng([2, feature_count, replicate_count])
    subject = np.repeat(np.arange(40), np.where(np.arange(40) < 40 * replicated_share, replicate_count, 1))
    tables = (rng.normal(size=(40, feature_count))[subject] for _ in range(trial_count))
    noisy = (x + rng.normal(scale=noise_sd, size=x.shape) for x in tables)
    return float(np.mean([is_refused(x, subject % 2 == 0) for x in noisy]))
