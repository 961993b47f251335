import numpy as np
import pytest

from analysis import auc, rank_detection_limits, worst_case, worst_case_calls
from tests.analysis.accuracy.oracles import build_study


def rank_texts(texts, **options):
    below, above = ([text[0] == sign for text in texts.split()] for sign in "<>")
    return rank_detection_limits([float(text.strip("<>")) for text in texts.split()], below, above, **options)


def get_dense_ranks(values):
    return list(np.unique(values, return_inverse=True)[1])


def test_values_under_a_limit_tie():
    assert auc(np.arange(8) >= 4, rank_texts("<5 <5 <5 6 <5 5.5 7 8")) == 0.78125
    assert auc(np.arange(4) >= 2, rank_texts("<1 <1 <4 <4")) == 0.5


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        ("<5 3 5 >9 9 12", {}, [0, 1, 2, 5, 3, 4]),
        ("<1 2 <4 4 5", {"tie_to_widest": True}, [0, 0, 0, 1, 2]),
        ("<1 2 <4 4 5", {}, [0, 1, 0, 2, 3]),
        (">9 8 >7 7 1", {}, [3, 2, 3, 1, 0]),
        ("<0 0 >0", {}, [0, 1, 2]),
    ],
)
def test_order_around_limits(texts, options, expected):
    assert get_dense_ranks(rank_texts(texts, **options)) == expected


def test_measured_and_missing_values_stay_as_they_are():
    np.testing.assert_equal(rank_texts("<1 nan 2.5")[1:], [np.nan, 2.5])


def test_limits_that_cross_are_refused():
    with pytest.raises(ValueError, match="limit"):
        rank_texts("<5 >3")


@pytest.mark.parametrize("scale", [1e-12, 1, 1e20])
def test_failed_cases_rank_lowest_and_failed_controls_highest(scale):
    outcome, score = build_study([np.nan, -1, 2], [3, np.nan])
    assert get_dense_ranks(worst_case(outcome, scale * score)) == [4, 1, 2, 3, 0]
    assert list(worst_case_calls(outcome, outcome, np.isnan(score))) == [True, False, False, True, False]
