import numpy as np
import pytest
from pytest import approx
from scipy import stats

import analysis
from analysis import compare_rates, rate
from tests.analysis.accuracy.oracles import build_indicator


@pytest.mark.parametrize(
    ("operator", "expected"), [(">=", [0, 1, 1]), (">", [0, 0, 1]), ("<=", [1, 1, 0]), ("<", [1, 0, 0])]
)
def test_operators(operator, expected):
    assert list(analysis.apply_cutoff([1, 2, 3], 2, operator)) == expected


def test_exact_interval_at_zero_and_one():
    assert rate(build_indicator(10, 10)).ci == approx((0.6915, 1), abs=1e-4)
    assert rate(build_indicator(0, 10)).ci == approx((0, 0.3085), abs=1e-4)


@pytest.mark.parametrize("count", [0, 4, 10])
def test_copies_under_one_subject_add_nothing(count):
    result = rate(build_indicator(count, 10).repeat(3), subject=np.arange(10).repeat(3))
    assert result.ci == approx(tuple(stats.binomtest(count, 10).proportion_ci()))
    assert (result.total, result.subjects) == (30, 10)


def test_a_missing_class_has_a_reason():
    result = analysis.call_accuracy([False, False], [True, False])
    assert (result.sensitivity.estimate, result.specificity.estimate) == (None, 0.5)
    assert result.sensitivity.reason and compare_rates(result.sensitivity, result.specificity).p is None


def test_two_control_groups():
    # Fisher's tea-tasting table, alone and with each cup entered twice.
    for times in (1, 2):
        first, second = (
            rate(build_indicator(k, 4).repeat(times), subject=np.arange(4).repeat(times)) for k in (3, 1)
        )
        assert compare_rates(first, second).difference == 0.5
        assert compare_rates(first, second).p == approx(34 / 70)
        assert compare_rates(first, second, alternative="greater").p == approx(17 / 70)
