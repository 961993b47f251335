"""How often the blind-safe summary may let an honest team deduce a specimen's outcome."""

import sys

import numpy as np

from tests.support.summary_audit import list_determined_rows, simulate_submission

STUDY_COUNT = 20
DESIGNS = {
    "25 + 50": {"case_count": 25, "control_count": 50},
    "25 + 50, half known from training": {"case_count": 25, "control_count": 50, "training_share": 0.5},
    "25 + 50, two failed assays": {"case_count": 25, "control_count": 50, "failure_count": 2},
    "67 + 200": {"case_count": 67, "control_count": 200},
}


def run(study_count: int = STUDY_COUNT) -> None:
    print(
        "| Cases + controls | Studies | With a specimen not shown to be free | Most such specimens |\n|---|---|---|---|"
    )
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(2011)
        # The true AUC runs from 0.76 to 0.98.
        studies = [
            simulate_submission(rng, shift=shift, **design) for shift in np.linspace(1, 3, study_count)
        ]
        counts = [len(list_determined_rows(submission, cases, rng)) for submission, cases in studies]
        print(f"| {name} | {study_count} | {np.count_nonzero(counts)} | {max(counts)} |", flush=True)


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
