"""Error rates, power, specimens used and bias of studies in tranches: `python -m benchmarks.tranches`."""

import argparse

import numpy as np

from tests.support import tranche_trials as trials

TEAM_COUNT, BIASED_AUC = 5, 0.7
DESIGNS = [([0.5], None), ([0.33, 0.67], None), ([0.33, 0.67], "obrien_fleming"), ([0.33, 0.67], "pocock")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    study_count, rng = arguments.studies, np.random.default_rng(arguments.seed)
    null_scores = trials.simulate_scores(trials.MINIMUM_AUC, study_count * TEAM_COUNT, rng)
    good_scores, useless_scores = (
        trials.simulate_scores(auc, study_count, rng) for auc in (trials.HOPED_AUC, 0.5)
    )
    for fractions, spending in DESIGNS:
        rule = trials.build_rule(fractions, spending, TEAM_COUNT)
        null_verdicts = trials.run_studies(rule, null_scores)[0].reshape(study_count, TEAM_COUNT)
        power, fixed_power, used = trials.run_studies(rule, good_scores).mean(axis=1)
        print(
            f"Looks {fractions}, efficacy {spending}: false verdicts {null_verdicts.any(axis=1).mean():.1%}, "
            f"power {power:.1%} against {fixed_power:.1%}, specimens used {used:.0%} if good and "
            f"{trials.run_studies(rule, useless_scores)[2].mean():.1%} if useless",
            flush=True,
        )
    rule = trials.build_rule([0.5])
    for name, scores in (("good", good_scores), ("useless", useless_scores)):
        stop_rate = 1 - trials.decide_first_look(rule, scores[:1_000]).mean()
        print(f"The product's own rule stops {stop_rate:.1%} of {name} markers at a look at 50%")
    scores = trials.simulate_scores(BIASED_AUC, study_count // 2, rng)
    for name, errors in zip(
        ("Conditional", "Unadjusted"),
        trials.estimate_after_passing(rule, scores, rng) - BIASED_AUC,
        strict=True,
    ):
        print(
            f"{name} AUC: bias {errors.mean():+.4f}, standard error {errors.std() / np.sqrt(len(errors)):.4f}"
        )


if __name__ == "__main__":
    main()
