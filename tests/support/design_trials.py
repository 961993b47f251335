"""Simulated studies that check stated power, and a check that a layout does not reveal outcomes."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

import analysis
from analysis.design.size_search import StudySize

# Whether one simulated study with these outcomes succeeds, by the product's own scoring.
Trial = Callable[[np.random.Generator, np.ndarray], bool | None]


def build_sensitivity_trial(minimum: float, expected: float, specificity: float, sd_ratio: float) -> Trial:
    def trial(rng: np.random.Generator, outcome: np.ndarray) -> bool:
        score = rng.normal(size=len(outcome))
        score[outcome] = ndtri(specificity) + sd_ratio * (score[outcome] + ndtri(expected))
        return analysis.sensitivity_interval(outcome, score, specificity, rng=rng).ci[0] > minimum

    return trial


def build_gain_trial(auc: tuple[float, float], correlation: float, sd_ratio: float = 1) -> Trial:
    def trial(rng: np.random.Generator, outcome: np.ndarray) -> bool:
        scores = rng.normal(size=(len(outcome), 2)) @ [[1, correlation], [0, (1 - correlation**2) ** 0.5]]
        scores[outcome] = sd_ratio * scores[outcome] + np.hypot(1, sd_ratio) * ndtri(auc)
        test = analysis.delong(outcome, scores).compare(1, 0)
        return test.p is not None and test.p < 0.05 and test.difference > 0

    return trial


def simulate_power(size: StudySize, trial: Trial, study_count: int) -> float:
    rng = np.random.default_rng(1)
    outcome = np.arange(size.validation_cases + size.validation_controls) < size.validation_cases
    return float(np.mean([bool(trial(rng, outcome)) for _ in range(study_count)]))


def compute_subtraction_auc(plate: np.ndarray, outcome: np.ndarray, training: np.ndarray) -> float:
    """Return the AUC for hidden outcomes of a plate's expected cases, less those released, per hidden well."""
    remaining_cases = np.bincount(plate) * outcome.mean() - np.bincount(plate, outcome & training)
    hidden = plate[~training]
    return analysis.auc(outcome[~training], remaining_cases[hidden] / np.bincount(hidden)[hidden])
