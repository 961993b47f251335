"""The coverage of the specificity that a cut-off promises, on simulated data. It must be about 95% or more."""

import numpy as np

from analysis.discovery.panel import Method
from tests.support.specificity_bounds import simulate_bounds

TRIAL_COUNT = 100
# Each has a method and the shift of the first three features in cases.
SCENARIOS = {
    "logistic, noise": (Method(), 0.0),
    "logistic": (Method(), 0.8),
    "PLS-DA at 90%": (Method(model="plsda", specificity=0.9), 0.5),
    "stepwise": (Method(model="stepwise"), 0.5),
    "forest": (Method(model="forest", trees=30, most_features=5), 0.8),
}


def run() -> None:
    coverages = []
    for name, (method, shift) in SCENARIOS.items():
        for control_count in (30, 100, 500):
            bounds, actual = simulate_bounds(method, shift, control_count, TRIAL_COUNT).T
            coverages.append(np.mean(actual >= bounds))
            print(
                f"{name}, {control_count} controls: coverage {coverages[-1]:.0%}, mean promise "
                f"{bounds.mean():.1%}, mean specificity {actual.mean():.1%}",
                flush=True,
            )
    if np.mean(coverages) < 0.95 or min(coverages) < 0.9:
        raise AssertionError(f"coverage must average 0.95 and never be under 0.9, got {coverages}")
