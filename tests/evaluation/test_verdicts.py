"""Ordinary data must not earn a wrong "Better", "Met" or "Confirmatory". benchmarks/verdicts.py has the rates."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import analysis
from studyvault.display import text
from studyvault.evaluation import blind_safe_summary, describe, describe_summary
from studyvault.evaluation.requirements import describe_shortfalls
from studyvault.records.plan import Plan
from tests.support.scoring import build_entrant, build_manifest, score_study

ONE_STEP = {"step2": False, "resamples": 200}
SE98 = {"primary_measure": "sensitivity_at_specificity"}


def simulate_scores(cases, controls, shift=2.0, count=2, seed=0):
    """Outcome letters, the case mask, and `count` independent scores of equal accuracy."""
    case = np.arange(cases + controls) < cases
    scores = np.random.default_rng(seed).normal(size=(count, len(case))) + shift * case
    return np.where(case, "C", "K"), case, scores


def compare_with_comparator(letters, model, comparator, **plan):
    results = score_study(
        build_manifest(letters, CA125=comparator), model, comparator="CA125", **ONE_STEP | plan
    )
    return results, results.comparisons[0]


@pytest.mark.parametrize("row", [0, 300])
@pytest.mark.parametrize("cell", ["<100", ">1"])
@pytest.mark.parametrize("rule", ["keep_measured", "tie_to_widest"])
def test_one_limit_cell_moves_an_auc_by_at_most_one_specimen(row, cell, rule):
    letters, case, (latent, _) = simulate_scores(67, 476)
    cells = ["<5" if value < 5 else value for value in np.exp(2 + latent / 2)]
    results, comparison = compare_with_comparator(
        letters, build_entrant("a", cells), [*cells[:row], cell, *cells[row + 1 :]], detection_limits=rule
    )
    assert abs(comparison.contrasts[0].difference.value) <= 1 / (67 if case[row] else 476)
    assert results.get_finding(comparison) == "inconclusive"
    assert any("widest detection limit" in note for note in results.notes) == (rule == "tie_to_widest")


@pytest.mark.parametrize("case_limit", [0, 1.5])
def test_limits_that_differ_by_class_are_reported(case_limit):
    letters, case, (model, latent) = simulate_scores(150, 300, shift=1)
    limits = np.where(case, case_limit, 0)
    cells = [f"<{limit}" if value < limit else value for value, limit in zip(latent, limits, strict=True)]
    results, _ = compare_with_comparator(letters, build_entrant("a", model), cells)
    assert any("“CA125” differ by outcome" in note for note in results.notes) == bool(case_limit)


def test_an_equal_model_whose_weakest_cases_fail_is_not_better():
    letters, case, (model, comparator) = simulate_scores(400, 400, shift=1.2)
    model[case & (model < np.quantile(model[case], 0.15))] = np.nan
    results, comparison = compare_with_comparator(letters, build_entrant("a", model), comparator)
    assert comparison.contrasts[0].p < 0.001
    lowest = np.nan_to_num(model, nan=-9)
    assert comparison.with_failures.a == approx(stats.mannwhitneyu(lowest[case], lowest[~case])[0] / 400**2)
    assert results.get_finding(comparison) == "inconclusive"
    summary = blind_safe_summary([results])
    assert [row.failures for row in summary.steps[0].rows] == ["over_limit", None]
    assert "OVER THE LIMIT" in text.render(describe_summary(summary))


def test_a_comparator_whose_weakest_cases_are_missing_does_not_make_a_model_worse():
    letters, case, (model, comparator) = simulate_scores(400, 400, shift=1.2)
    comparator[case & (comparator < np.quantile(comparator[case], 0.15))] = np.nan
    results, comparison = compare_with_comparator(letters, build_entrant("a", model), comparator)
    assert comparison.contrasts[0].z < -2.5
    assert results.get_finding(comparison) == "inconclusive"


def test_a_few_random_failures_stand_at_the_median():
    letters, case, (model, comparator) = simulate_scores(200, 200, shift=1)
    model += case
    model[::40] = np.nan
    results, comparison = compare_with_comparator(letters, build_entrant("a", model), comparator)
    filled = np.nan_to_num(model, nan=np.nanquantile(model, 0.5, method="lower"))
    assert comparison.with_failures.a == approx(stats.mannwhitneyu(filled[case], filled[~case])[0] / 200**2)
    assert (comparison.imputation, results.get_finding(comparison)) == ("median", "better")
    assert blind_safe_summary([results]).steps[0].rows[0].failures == "within_limit"


@pytest.mark.parametrize("failed_rows", [[0, 1, 2], [100, 101, 102]])
def test_the_summary_does_not_say_whether_a_few_failures_are_cases(failed_rows):
    letters, _, (model, comparator) = simulate_scores(30, 200)
    model[failed_rows] = np.nan
    results, _ = compare_with_comparator(letters, build_entrant("a", model), comparator)
    assert results.models[0].figures.over_failure_limit == (failed_rows[0] == 0)
    assert blind_safe_summary([results]).steps[0].rows[0].failures == "withheld"


@pytest.mark.parametrize("measure", ["auc", "sensitivity_at_specificity"])
@pytest.mark.parametrize("failed_cases", [0, 3, 40])
def test_the_library_and_a_study_give_one_verdict(measure, failed_cases):
    letters, case, (model, _) = simulate_scores(100, 800, shift=4)
    model[:failed_cases] = model[100 : 100 + 8 * min(failed_cases, 3)] = np.nan
    minimum = {f"minimum_{measure}": 0.7}
    figures = (
        score_study(build_manifest(letters), build_entrant("a", model), **ONE_STEP | minimum)
        .models[0]
        .figures
    )
    success = analysis.score_success(case, model, measure, 0.7, rng=1)
    assert success.met is figures.success is (failed_cases < 40)
    assert success.bounds[-1].imputation == figures.imputation


def test_a_comparator_with_an_upper_limit_is_read_at_the_same_specificity():
    letters, case, (model, latent) = simulate_scores(300, 1000)
    limit = np.sort(latent[~case])[-30]
    comparator = [f">{limit}" if value >= limit else value for value in latent]
    contrast = compare_with_comparator(letters, build_entrant("a", model), comparator, **SE98)[1].contrasts[0]
    # 20 of the 30 tied controls may be positive.
    assert contrast.b == approx(np.mean(latent[case] >= limit) * 20 / 30)


@pytest.mark.parametrize("lock_kind", ["scores", "calls"])
def test_a_criterion_that_a_lock_cannot_answer_is_not_met(lock_kind):
    letters, _, (model, _) = simulate_scores(100, 300, shift=5)
    lock = build_entrant("a", model) if lock_kind == "scores" else build_entrant("a", calls=model > 2.5)
    plan = ONE_STEP | {"minimum_auc": 0.7, "minimum_sensitivity": 0.7, "minimum_specificity": 0.7}
    figures = score_study(build_manifest(letters), lock, **plan).models[0].figures
    expected = [True, False, False] if lock_kind == "scores" else [False, True, True]
    assert ([criterion.met for criterion in figures.criteria], figures.success) == (expected, False)
    assert len(list(describe_shortfalls(Plan(**plan), lock.predictions))) == expected.count(False)


@pytest.mark.parametrize(("specificity", "confirmatory"), [(0.71, False), (0.93, False), (0.97, True)])
@pytest.mark.parametrize("plan", [{}, SE98])
def test_calls_far_from_the_planned_specificity_are_exploratory(specificity, confirmatory, plan):
    letters, case, (model, comparator) = simulate_scores(67, 476)
    lock = build_entrant("a", calls=model > np.quantile(model[~case], specificity))
    results, comparison = compare_with_comparator(letters, lock, comparator, **plan)
    assert comparison.confirmatory is confirmatory
    assert results.models[0].confirmatory is (confirmatory or not plan)
    assert ("far from the planned" in " ".join(text.render(describe(results)).split())) is not confirmatory


def test_the_error_rate_is_shared_by_teams_and_steps():
    # With 40 of 40 called, the bound at tail area t is t ** (1 / 40): 0.912 at 0.025 and 0.861 at 0.0025.
    study, perfect = build_manifest("C" * 40 + "K" * 300), [1] * 40 + [0] * 300
    plan = {"minimum_sensitivity": 0.88, "minimum_specificity": 0.5, "resamples": 200}
    others = [build_entrant(team, calls=[0] * 340) for team in "bcde"]
    assert score_study(study, build_entrant("a", calls=perfect), **plan).models[0].figures.success is True
    results = score_study(study, build_entrant("a", calls=perfect), *others, **plan)
    assert results.models[0].figures.criteria[0].estimate.low == approx(0.0025 ** (1 / 40))
    assert (results.models[0].figures.success, results.alpha) == (False, 0.025)
    assert score_study(
        study, build_entrant("a", calls=perfect), step1_alpha_share=0.2, **plan
    ).alpha == approx(0.01)


def test_five_null_teams_are_rarely_met():
    successes = 0
    for seed in range(100):
        letters, _, scores = simulate_scores(60, 60, shift=1, count=5, seed=seed)
        locks = [build_entrant(team, item) for team, item in zip("abcde", scores, strict=True)]
        results = score_study(
            build_manifest(letters), *locks, **ONE_STEP, minimum_auc=stats.norm.cdf(0.5**0.5)
        )
        successes += any(model.figures.success for model in results.models)
    assert successes <= stats.binom.isf(0.01, 100, 0.025)


@pytest.mark.parametrize(
    ("primary_auc", "finding"), [("adjusted", "inconclusive"), ("pooled", "better"), (None, "inconclusive")]
)
def test_matched_data_report_both_aucs(primary_auc, finding):
    letters, _, scores = simulate_scores(200, 400, shift=1.2)
    sets = np.arange(600) % 200
    model, comparator = scores[0], scores[1] + 1.5 * np.random.default_rng(1).normal(size=200)[sets]
    study = build_manifest(letters, CA125=comparator, matched=sets)
    plan = ONE_STEP | {"comparator": "CA125", "primary_auc": primary_auc, "minimum_auc": 0.6}
    results = score_study(study, build_entrant("a", model), **plan)
    within_sets = np.mean(comparator[:200] > comparator[200:].reshape(2, 200))
    assert results.model("comparator").binary.adjusted.auc.value == approx(within_sets)
    assert results.get_finding(results.comparisons[0]) == finding
    is_adjusted = primary_auc == "adjusted"
    assert results.models[0].figures.criteria[0].measure == ("adjusted_auc" if is_adjusted else "auc")
    assert any("matched" in note for note in results.notes) is not is_adjusted
    assert ("adjusted_auc" in blind_safe_summary([results]).steps[0].measures) is bool(primary_auc)


def test_a_model_is_not_better_because_the_sample_lacks_the_cases_that_it_misses():
    # Both AUCs are 0.95: the model is perfect but for 10% of cases, which it cannot tell from controls.
    rng, case, findings, delong_rejections = np.random.default_rng(0), np.arange(270) < 30, [], 0
    for _ in range(150):
        model, comparator = rng.normal(size=(2, 270))
        model += 9 * case * (rng.random(270) > 0.1)
        comparator = np.where(case, 0.3 * comparator + stats.norm.ppf(0.95) * np.hypot(1, 0.3), comparator)
        results, comparison = compare_with_comparator(
            np.where(case, "C", "K"), build_entrant("a", model), comparator
        )
        findings.append(results.get_finding(comparison))
        delong_rejections += comparison.contrasts[0].p <= 0.05
    assert 150 - findings.count("inconclusive") <= 0.065 * 150 < delong_rejections


def test_the_deciding_p_agrees_with_the_interval():
    _, case, scores = simulate_scores(40, 200, shift=1.5)
    fit = analysis.delong(case, (scores + np.outer([1.2, 0], case)).T)
    p = fit.invert_interval(0, 1)
    assert fit.compare(0, 1).p < p < 0.5
    assert fit.compare(0, 1, level=1 - p).ci[0] == approx(0, abs=1e-9)
    assert fit.invert_interval(1, 0, alternative="less") == approx(p / 2)
