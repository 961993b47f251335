import numpy as np
import pytest
from scipy import stats

from analysis import NotEstimable
from analysis.bias import compare_detection_limits


def compare_censored(outcome, values, limits, **options):
    is_marked = values > limits if options.get("upper") else values < limits
    return compare_detection_limits(
        outcome[is_marked],
        limits[is_marked],
        measured_outcome=outcome[~is_marked],
        measured_values=values[~is_marked],
        **options,
    )


def test_two_limits_give_fishers_tail():
    result = compare_detection_limits([1] * 10 + [0] * 12, [5] * 2 + [9] * 8 + [5] * 11 + [9])
    assert result.p == pytest.approx(2 * stats.fisher_exact([[8, 2], [1, 11]], alternative="greater").pvalue)
    assert (result.limit, result.cases, result.eligible_cases, result.controls) == (9, 8, 10, 1)


def test_more_controls_under_a_common_limit_is_no_evidence():
    outcome = np.arange(400) < 200
    values = np.random.default_rng(0).normal(2.0 * outcome)
    assert compare_censored(outcome, values, np.full(400, 0.5)).p == 1


@pytest.mark.parametrize("upper", [False, True])
def test_a_limit_that_only_one_class_has_is_found(upper):
    outcome = np.arange(100) < 50
    limits = np.where(outcome, 0, 9.0 if upper else -9.0)
    assert compare_censored(outcome, np.random.default_rng(0).normal(size=100), limits, upper=upper).p < 1e-8


def test_a_strong_marker_on_randomised_plates_keeps_the_level():
    rng, outcome = np.random.default_rng(0), np.arange(400) < 200
    p = [
        compare_censored(outcome, rng.normal(1.5 * outcome), rng.choice([-0.5, 0.5, 1.5], 400)).p
        for _ in range(400)
    ]
    assert np.mean(np.array(p) < 0.05) <= 0.05


def test_unnamed_limits_are_not_estimable():
    with pytest.raises(NotEstimable, match="no detection limit is named"):
        compare_detection_limits([True, False], [np.nan, np.nan])
