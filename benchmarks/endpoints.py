"""Coverage, bias and false findings of the weighted and absolute-risk figures: `python -m benchmarks.endpoints`."""

import argparse
import sys

from tests.support.endpoint_trials import BinaryTrial, SurvivalTrial, run_trials

MIN_COVERAGE, MAX_FALSE_FINDINGS = 0.93, 0.065
TRIALS = {
    "Frequency-matched, about 70 cases": BinaryTrial(1_900, matched=True),
    "Frequency-matched, about 220 cases": BinaryTrial(6_000, matched=True),
    "Stratified subcohort, about 110 cases": BinaryTrial(3_000, matched=False),
    "Cohort of 250": SurvivalTrial(250),
    "Cohort of 600, competing events": SurvivalTrial(600, competing=True),
    "Cohort of 600, competing events, delayed entry": SurvivalTrial(600, competing=True, delayed=True),
    "Case-cohort from 1,000, competing events": SurvivalTrial(1_000, "case-cohort", competing=True),
    "Risk sets from 600": SurvivalTrial(600, "risk sets"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments, has_missed = parser.parse_args(), False
    for name, trial in TRIALS.items():
        performance, false_findings = run_trials(trial, arguments.studies, arguments.seed)
        print(f"{name}: false findings {false_findings:.1%}", flush=True)
        for figure, item in performance.items():
            print(
                f"  {figure:<42} coverage {item.coverage:.1%}  bias {item.bias:+.2f} SD  width {item.width:.2f}"
            )
        has_missed |= false_findings > MAX_FALSE_FINDINGS or any(
            item.coverage < MIN_COVERAGE for item in performance.values()
        )
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
