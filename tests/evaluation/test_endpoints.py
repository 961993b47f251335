"""Subtypes, subgroups, weights and absolute risk in a step's results."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit

from studyvault.evaluation import blind_safe_summary, describe, differences
from studyvault.protocol.feasibility.sizes import get_total_size
from studyvault.protocol.manifest import build_outline
from studyvault.protocol.split import draw_split
from studyvault.records.manifest import Column
from studyvault.records.plan import Plan, check_plan
from tests.support.endpoint_trials import BinaryTrial, SurvivalTrial, add_columns, run_trials
from tests.support.refusals import raises_refusal
from tests.support.scoring import build_entrant, build_manifest, score_study

OUTCOMES = "C" * 40 + "K" * 80
CASE = np.arange(120) < 40
SCORES = np.random.default_rng(5).normal(1.2 * CASE).round(3)
STAGES = ["I"] * 10 + ["II"] * 14 + ["III"] * 16 + [None] * 80


def add_levels(manifest, role, **levels):
    columns = [Column(name=name, role=role, release="never", levels=cells) for name, cells in levels.items()]
    return manifest.model_copy(update={"columns": [*manifest.columns, *columns]})


@pytest.mark.parametrize("control_level", [None, "healthy"])
def test_a_subgroup_that_only_cases_have_is_a_subtype_at_one_cut(control_level):
    manifest = add_levels(
        build_manifest(OUTCOMES), "covariate", stage=[stage or control_level for stage in STAGES]
    )
    plan = {"subgroups": [{"column": "stage"}], "target_specificity": 0.9}
    figures = score_study(manifest, build_entrant("A", SCORES.tolist()), **plan).models[0].binary
    cut = np.sort(SCORES[40:])[-9]
    assert not figures.subgroups
    assert [item.accuracy.sensitivity_at_specificity.k for item in figures.subtypes] == [
        (SCORES[rows] > cut).sum() for rows in (slice(10), slice(10, 24), slice(24, 40))
    ]


def test_subgroups_are_tested_against_each_other_at_the_planned_rate():
    rng, sites = np.random.default_rng(6), ["north", "south", "east"] * 40
    manifest, plan = (
        build_manifest(OUTCOMES, site=sites),
        {"subgroups": [{"column": "site"}], "resamples": 200},
    )

    def count_rejections(shift, count):
        runs = (
            score_study(manifest, build_entrant("A", rng.normal(shift * CASE).tolist()), **plan)
            for _ in range(count)
        )
        return sum(run.models[0].binary.heterogeneity[0].p < 0.05 for run in runs)

    assert count_rejections(1.5, 100) <= 8
    assert count_rejections(np.where(np.array(sites) == "north", -0.5, 2), 10) >= 8


def test_a_primary_subtype_decides_the_size_and_can_stratify_the_split():
    manifest = add_columns(
        add_levels(build_manifest(OUTCOMES), "subtype", stage=STAGES),
        weight=np.r_[np.ones(80), np.full(40, 9.0)],
    )
    settings = {
        "time_windows": [],
        "strata": [],
        "strata_columns": ["stage"],
        "primary_subtype_column": "stage",
    }
    plan, outline = (
        Plan(primary_subtype_levels=["I", "II"], weighted=True, **settings),
        build_outline(manifest),
    )
    size = get_total_size(plan, outline)
    # Kish's size of 40 controls of weight 1 and 40 of weight 9 is 400^2 / 3280.
    assert (size.cases.low, size.cases.high, size.controls.high) == (24, 24, 49)
    training = [STAGES[int(specimen[1:])] for specimen in draw_split(manifest, plan, b"seed").specimens]
    assert [training.count(stage) for stage in ("I", "II", "III")] == [5, 7, 8]
    with raises_refusal("plan_invalid", settings=["primary_subtype_levels"]):
        check_plan(Plan(primary_subtype_levels=["1"], **settings), outline)


def test_risks_for_the_sample_give_the_figures_of_the_same_risks_for_the_population():
    sample_risks = expit(1.2 * SCORES - 1.4)
    population_risks = expit(logit(sample_risks) + logit(0.01) - logit(1 / 3))
    entrants = [
        build_entrant(
            team,
            risks.tolist(),
            (SCORES > 1).tolist(),
            model={"scores_are_risks": True, "risk_reference": reference},
        )
        for team, risks, reference in (("A", sample_risks, "sample"), ("B", population_risks, "population"))
    ]
    results = score_study(build_manifest(OUTCOMES), *entrants, calibration=True, prevalence=0.01)
    first, second = (model.binary for model in results.models)
    assert first.calibration.intercept.value == approx(second.calibration.intercept.value)
    assert first.decision_curve.y == approx(second.decision_curve.y)
    threshold, positive = first.calls_decision_curve.x[0], SCORES > 1
    expected = 0.01 * positive[CASE].mean() - 0.99 * positive[~CASE].mean() * threshold / (1 - threshold)
    assert first.calls_decision_curve.y[0] == approx(expected)


def test_weighted_calls_are_compared_with_a_score_at_their_weighted_specificity():
    weight = np.where(SCORES > 0, 1.0, 4.0)
    manifest = add_columns(build_manifest(OUTCOMES, CA125=SCORES.tolist()), weight=weight)
    results = score_study(
        manifest, build_entrant("A", calls=(SCORES > 1).tolist()), comparator="CA125", weighted=True
    )
    (contrast,) = results.comparisons[0].contrasts
    assert contrast.specificity == approx(np.average(SCORES[~CASE] <= 1, weights=weight[~CASE]))
    assert results.get_finding(results.comparisons[0]) == "inconclusive"


@pytest.mark.parametrize(
    "trial",
    [BinaryTrial(1_900, matched=True), SurvivalTrial(700, "case-cohort", competing=True, delayed=True)],
    ids=repr,
)
def test_weighted_results_are_described_summarised_and_reproduced(trial):
    first, second = (trial.run(np.random.default_rng(1))[0] for _ in range(2))
    assert not differences(first, second)
    assert "weighted to the cohort" in describe(first)[0].blocks[0].text
    assert "brier" not in blind_safe_summary([first]).model_dump_json()


@pytest.mark.long
@pytest.mark.parametrize(
    "trial", [BinaryTrial(1_900, matched=True), SurvivalTrial(700, "case-cohort", competing=True)], ids=repr
)
def test_weighted_estimates_are_unbiased_and_their_intervals_cover(trial):
    """The bounds allow three standard errors of 100 studies. `benchmarks.endpoints` has the full rates."""
    performance, false_findings = run_trials(trial, 100, seed=2)
    assert false_findings <= 0.11
    assert {
        name: item for name, item in performance.items() if item.coverage < 0.88 or abs(item.bias) > 0.4
    } == {}
