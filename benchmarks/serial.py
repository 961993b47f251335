"""Error rates of the serial analyses, in simulation. Run it with `python -m benchmarks.serial`."""

import numpy as np

from analysis import compare_histories, compare_screening, match_histories

TRIAL_COUNT = 400


def measure_false_gains(case_count: int, control_count: int, specificity: float) -> float:
    """Return how often the gain's 95% interval excludes 0, for two equal markers with three draws a subject."""
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(case_count + control_count), 3)
    outcome, false_count = subject < case_count, 0
    for _ in range(TRIAL_COUNT):
        levels = rng.normal(size=(2, case_count + control_count))[:, subject]
        score, marker = levels + rng.normal(size=levels.shape) + 1.8 * outcome
        result = compare_screening(
            outcome, score, marker, subject, specificity=specificity, n_resamples=200, rng=rng
        )
        low, high = result.sensitivity_gain.ci or (0, 0)
        false_count += not low <= 0 <= high
    return false_count / TRIAL_COUNT


def measure_history_alarms() -> np.ndarray:
    """Return how often the histories differ at p < 0.01: if exchangeable, if cases' are shorter, and once matched."""
    rng, alarms = np.random.default_rng(0), []
    for _ in range(TRIAL_COUNT):
        subject = np.repeat(np.arange(210), np.append(rng.integers(1, 6, 70), rng.integers(3, 9, 140)))
        outcome, time = subject < 70, np.cumsum(rng.integers(335, 395, len(subject)))
        is_kept = match_histories(outcome, subject, time)
        cohorts = [
            (rng.permutation(210)[subject] < 70, subject, time),
            (outcome, subject, time),
            (outcome[is_kept], subject[is_kept], time[is_kept]),
        ]
        alarms.append([min(compare_histories(*cohort).values()) < 0.01 for cohort in cohorts])
    return np.mean(alarms, axis=0)


if __name__ == "__main__":
    for design in (35, 35, 0.9), (70, 140, 0.98):
        print("False gains at", design, measure_false_gains(*design))
    print("History alarms", measure_history_alarms())
