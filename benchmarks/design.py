"""Stated power beside simulated studies, what layouts give away, and the cost of sampling a large cohort."""

import tracemalloc
from functools import partial

import numpy as np

import analysis
from analysis.design.layout import run_order
from analysis.design.matcher import ControlGroup
from analysis.design.matching import Match
from analysis.design.sampling import matched_sample
from analysis.design.simulation import simulate_cohort
from analysis.design.size import size_for_auc_gain, size_for_cutoff, size_for_sensitivity, study_size
from benchmarks.plan_power import check_plan_power
from benchmarks.timing import make_timer, measure_best
from tests.support.design_trials import (
    Trial,
    build_gain_trial,
    build_sensitivity_trial,
    compute_subtraction_auc,
    simulate_power,
)

STUDY_COUNT = 2000


def build_cutoff_trial(tpr: tuple[float, float], fpr: tuple[float, float], level: float) -> Trial:
    def trial(rng: np.random.Generator, outcome: np.ndarray) -> bool | None:
        call = rng.random(len(outcome)) < np.where(outcome, tpr[1], fpr[1])
        return analysis.call_success(outcome, call, tpr[0], 1 - fpr[0], level=level).met

    return trial


def check_power() -> None:
    designs = []
    for tpr, fpr in (((0.75, 0.9), (0.2, 0.05)), ((0.5, 0.75), (0.05, 0.02))):
        for size in (study_size(tpr, fpr), size_for_cutoff(tpr, fpr)):
            designs.append((f"{tpr}, {fpr}, {size.method}", size, build_cutoff_trial(tpr, fpr, size.level)))
    for minimum, expected, ratio, sd in (
        (0.5, 0.7, 8, 1),
        (0.3, 0.7, 4, 1),
        (0.7, 0.9, 4, 2),
        (0.5, 0.6, 4, 1),
    ):
        size = size_for_sensitivity((minimum, expected), controls_per_case=ratio, sd_ratio=sd)
        designs.append(
            (
                f"SE98 {minimum}, {expected}, SD ratio {sd}",
                size,
                build_sensitivity_trial(minimum, expected, 0.98, sd),
            )
        )
    for auc, correlation, ratio in (
        ((0.85, 0.9), 0.5, 4),
        ((0.7, 0.9), 0.5, 8),
        ((0.9, 0.98), 0.7, 4),
        ((0.6, 0.9), 0.3, 1),
        ((0.9, 0.98), 0.7, 80),
        ((0.97, 0.99), 0.7, 10),
        ((0.8, 0.83), 0.0, 1),
    ):
        size = size_for_auc_gain(auc, correlation=correlation, controls_per_case=ratio)
        designs.append((f"AUC {auc}, correlation {correlation}", size, build_gain_trial(auc, correlation)))
    for name, size, trial in designs:
        aucs = simulate_power(size, trial, STUDY_COUNT)
        print(
            f"{name:<58} {size.cases:>5} + {size.controls:<5} stated {size.power:.3f}, simulated {aucs:.3f}"
        )
        if abs(aucs - size.power) > 0.03:
            raise AssertionError("the stated power is out by more than three points")


def measure_layout_leakage(layouts: int = 300) -> None:
    rng = np.random.default_rng(2)
    for cases, count, size in ((120, 1080, 90), (120, 1080, 18), (120, 1080, 384), (270, 1080, 90)):
        outcome, aucs = np.arange(count) < cases, []
        for _ in range(layouts):
            training = np.r_[rng.permutation(cases), rng.permutation(count - cases)] % 2 == 0
            layout = run_order(outcome, training, size=size, rng=rng)
            pooled_plate = np.arange(count) % layout.plates
            aucs.append(
                [compute_subtraction_auc(plate, outcome, training) for plate in (layout.plate, pooled_plate)]
            )
        separate_auc, pooled_auc = np.mean(aucs, axis=0)
        print(
            f"{cases} cases of {count}, plates of {size}, balanced {layout.validation_balanced}: "
            f"AUC {separate_auc:.3f}, against {pooled_auc:.3f} with both parts balanced together"
        )


def time_sampling() -> None:
    for subjects in (100_000, 1_000_000):
        cohort = simulate_cohort(subjects, rng=3)
        groups = [
            ControlGroup("general", 4),
            ControlGroup("family history", 2, cohort.family_history),
            ControlGroup("raised marker", 2, cohort.raised_marker),
        ]
        for age in (Match("age", cohort.age, width=5), Match("age", cohort.age, within=2)):
            draw = partial(
                matched_sample,
                *(cohort.subject, cohort.drawn, cohort.case, cohort.diagnosed),
                groups=groups,
                match=[age, Match("year", cohort.year)],
                eligibility={"Consent": cohort.consent},
                individual=age.within is not None,
                rng=4,
            )
            ((seconds, sample),) = measure_best(3, make_timer(draw))
            tracemalloc.start()
            draw()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{subjects:>9,} subjects, {len(cohort.subject):>9,} specimens, "
                f"age {'in bands' if age.width else 'within 2'}: "
                f"{len(sample.rows):,} drawn in {seconds:.2f} s and {peak / 1e6:.0f} MB"
            )


def run() -> None:
    check_power()
    check_plan_power()
    measure_layout_leakage()
    time_sampling()
