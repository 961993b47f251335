"""How often the search for undeclared replicates refuses a simulated table, with and without them."""

from tests.support.replicate_search import (
    DISTINCT_SUBJECTS,
    estimate_detection_rate,
    estimate_false_alarm_rate,
)

TRIAL_COUNT = 100


def run() -> None:
    feature_counts = (2, 5, 20, 250)
    print(f"Share refused of {TRIAL_COUNT} tables, with {feature_counts} features")
    for name, simulate in DISTINCT_SUBJECTS.items():
        for row_count in (12, 32, 128):
            rates = [estimate_false_alarm_rate(simulate, row_count, n, TRIAL_COUNT) for n in feature_counts]
            print(f"Distinct subjects, {name}, {row_count} rows: {rates}", flush=True)
    for replicate_count, share in ((3, 1.0), (2, 1.0), (2, 0.25)):
        for noise_sd in (0.1, 0.3, 0.5, 1.0):
            rates = [
                estimate_detection_rate(n, replicate_count, noise_sd, share, TRIAL_COUNT)
                for n in feature_counts
            ]
            print(
                f"{share:.0%} of subjects with {replicate_count} rows, noise SD {noise_sd}: {rates}",
                flush=True,
            )
