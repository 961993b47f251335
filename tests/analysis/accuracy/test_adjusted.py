import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import NotEstimable, adjusted_roc, auc, compare_adjusted_aucs
from tests.analysis.accuracy import oracles
from tests.analysis.accuracy.oracles import A, Y, build_study


def test_strata_remove_a_shift():
    outcome, score = build_study([1, 2, 11, 12], [3, 4, 13, 14])
    result = adjusted_roc(outcome, score, strata=list("aabbaabb"), rng=1)
    assert (auc(outcome, score), result.auc) == (0.75, 1)
    assert result.auc_ci[0] < 1
    assert result.sensitivity is None and "too few controls" in result.reason
    assert adjusted_roc(outcome, score, covariates=score > 10, rng=1).auc == 1


def test_a_case_without_controls_in_its_stratum_is_left_out():
    result = adjusted_roc(*build_study([1, 3, 9], [2, 4, 0]), strata=[0, 0, 1, 0, 0, 2], rng=1)
    assert (result.auc, result.cases, result.controls, result.cases_left_out) == (0.75, 2, 2, 1)
    with pytest.raises(NotEstimable, match="no stratum"):
        adjusted_roc(Y, A, strata=Y)


@pytest.mark.parametrize("seed", range(6))
def test_adjusted_auc_equals_the_mean_placement(seed):
    outcome, scores, subject = oracles.simulate_study(seed, max_rows=120)
    score, stratum = scores[:, 0], subject % 2
    result = adjusted_roc(outcome, score, strata=stratum, specificity=0.8, n_resamples=100, rng=1)
    parts = [(outcome[stratum == value], score[stratum == value]) for value in set(stratum[outcome])]
    cases = [y.sum() for y, _ in parts]
    assert result.auc == approx(
        np.average([oracles.compute_win_matrix(*part).mean() for part in parts], weights=cases)
    )
    assert result.sensitivity == approx(
        np.average([oracles.compute_sensitivity(*part, 0.8) for part in parts], weights=cases)
    )
    assert -np.trapezoid(result.curve_sensitivity, result.curve_specificity) == approx(result.auc)
    # A covariate with few values gives one band a value.
    banded = adjusted_roc(outcome, score, covariates=1e9 + 1024 * stratum, n_resamples=100, rng=1)
    assert banded.auc == approx(result.auc)


def test_adjusted_sensitivity_uses_residuals():
    rng = np.random.default_rng(0)
    outcome, age = np.arange(300) < 100, rng.normal(size=300)
    score = age + outcome + rng.normal(size=300)
    residual = score - np.polyval(np.polyfit(age[~outcome], score[~outcome], 1), age)
    result = adjusted_roc(outcome, score, covariates=age, specificity=0.8, n_resamples=100, rng=1)
    assert result.sensitivity == approx(oracles.compute_sensitivity(outcome, residual, 0.8))
    assert result.auc == approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.06)


@pytest.mark.parametrize("covariate_count", [1, 2])
def test_adjustment_keeps_ties_and_ignores_the_scale(covariate_count):
    # The marker follows age alone, cases are older, and most values are tied at a limit.
    rng = np.random.default_rng(0)
    outcome = np.arange(4000) < 2000
    covariates = rng.normal(size=(4000, covariate_count)) + 0.7 * outcome[:, None]
    score = np.maximum(1, covariates[:, 0] + rng.normal(size=4000))
    linear, skewed = (
        adjusted_roc(outcome, value, covariates=covariates, n_resamples=100, rng=1).auc
        for value in (score, np.exp(3 * score))
    )
    assert auc(outcome, score) > 0.58
    assert linear == skewed == approx(0.5, abs=0.015)


def test_cases_beyond_the_controls_covariates_are_not_placed():
    rng = np.random.default_rng(0)
    outcome = np.arange(400) < 200
    with pytest.raises(NotEstimable, match="no stratum"):
        adjusted_roc(outcome, rng.normal(size=400), covariates=rng.normal(size=400) + 15 * outcome)


def test_adjusted_aucs_of_matched_pairs_are_compared_as_paired_proportions():
    rng = np.random.default_rng(0)
    outcome, pair = np.arange(200) < 100, np.arange(200) % 100
    scores = rng.normal(size=(2, 200)) + np.outer([1.5, 0.7], outcome)
    wins = (scores[:, :100] > scores[:, 100:]).astype(float)
    test = compare_adjusted_aucs(outcome, *scores, strata=pair, subject=pair, n_resamples=8000, rng=1)
    assert [test.first, test.second] == approx(wins.mean(axis=1))
    assert test.z == approx(stats.ttest_rel(*wins).statistic, rel=0.03)
    same = compare_adjusted_aucs(outcome, scores[0], np.exp(scores[0]), strata=pair, subject=pair, rng=1)
    assert (same.difference, same.p) == (0, 1)
