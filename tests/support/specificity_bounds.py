"""Simulates a cut-off's specificity bound, and the specificity that it has on new controls."""

import numpy as np

from analysis.discovery.panel import Method, fit_panel
from analysis.discovery.training import TrainingData

CASE_COUNT = 40
NEW_CONTROL_COUNT = 10_000


def _simulate_features(rng: np.random.Generator, row_count: int) -> np.ndarray:
    """Thirty correlated features, with heavy tails."""
    return rng.standard_t(5, size=(row_count, 30)) + 0.5 * rng.normal(size=(row_count, 1))


def simulate_bounds(method: Method, shift: float, control_count: int, trial_count: int) -> np.ndarray:
    """One row a trial: the promised specificity, and that of the same model on new controls."""
    rng = np.random.default_rng([7, control_count])
    new_controls, results = _simulate_features(rng, NEW_CONTROL_COUNT), []
    outcome = np.arange(CASE_COUNT + control_count) < CASE_COUNT
    for _ in range(trial_count):
        x = _simulate_features(rng, len(outcome))
        x[outcome, :3] += shift
        panel = fit_panel(method, TrainingData(outcome, x, np.arange(len(x))), rng)
        results.append((panel.specificity_bound, np.mean(panel.score(new_controls) <= panel.cutoff)))
    return np.array(results)
