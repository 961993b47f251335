import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import assess_failures, call_success, score_success
from tests.analysis.accuracy.oracles import A, Y, build_indicator, build_study


def test_a_cutoff_must_clear_both_rates():
    # The one-sided 97.5% bound of 10 in 10 is 0.6915, and the 95% one 0.7411.
    outcome = build_indicator(10, 20)
    assert call_success(outcome, outcome, 0.69, 0.69).met is True
    assert call_success(outcome, outcome, 0.69, 0.70).met is False
    assert call_success(outcome, outcome, 0.70, 0.69).met is False
    assert call_success(outcome, outcome, 0.74, 0.74, level=0.95).met is True


@pytest.mark.parametrize(("failures", "is_worst_case"), [(5, False), (6, True), (40, True)])
def test_the_worst_case_counts_above_the_failure_limit_of_either_class(failures, is_worst_case):
    # 40 of the 100 cases are under 5% of all specimens. The controls fail at 4%.
    outcome = build_indicator(100, 900)
    failed = build_indicator(failures, 900) | (np.arange(900) >= 868)
    score = np.where(failed, np.nan, -np.arange(900.0))
    for result in (
        call_success(outcome, np.where(failed, None, outcome), 0.88, 0.9, failed=failed),
        score_success(outcome, score, "auc", 0.88),
        score_success(outcome, score, "sensitivity_at_specificity", 0.88, rng=1),
    ):
        assert (result.met, result.worst_case_required) == (not is_worst_case, is_worst_case)
        assert (result.failed_cases, result.failed_controls, result.bounds[0].estimate) == (failures, 32, 1)
        assert result.bounds[-1].imputation == ("worst_case" if is_worst_case else "median")


def test_failures_that_depend_on_outcome_need_the_worst_case_under_the_limit():
    failures = assess_failures(build_indicator(200, 1000), build_indicator(8, 1000))
    assert failures.p == approx(stats.hypergeom.pmf(8, 1000, 200, 8))
    assert (failures.over_limit, failures.imputation) == (False, "worst_case")


def test_success_must_hold_with_failures_as_negative_calls():
    outcome, failed = build_indicator(100, 200), np.arange(200) % 25 == 0
    result = call_success(outcome, outcome, 0.95, 0.9, failed=failed)
    assert [(bound.estimate, bound.met) for bound in result.bounds[::2]] == [(1, True), (0.96, False)]
    assert (result.met, result.worst_case_required) == (False, False)


def test_success_without_a_bound_is_not_met():
    result = score_success(*build_study([1, 2, 3], [4]), "auc", 0.5)
    assert result.met is False and "two subjects" in result.reason
    result = score_success(Y, np.where(Y, np.nan, A), "auc", 0.5, failure_limit=1)
    assert (result.met, result.reason) == (False, "there are no cases")


@pytest.mark.parametrize(
    ("failed_rows", "imputation"),
    [([0, 1], "median"), ([0, 1, 2], "worst_case"), ([0, 1, 2, 3, 150], "median")],
)
def test_a_few_failures_in_one_class_alone_need_the_worst_case(failed_rows, imputation):
    # Fisher's p is 0.497, 0.246 and 0.369.
    assert (
        assess_failures(np.arange(200) < 100, np.isin(np.arange(200), failed_rows)).imputation == imputation
    )
