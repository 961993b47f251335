"""Expected values are R's (survival 3.5-3): survfit(conf.type = "log-log"), survdiff and coxph."""

import numpy as np
import pytest
from pytest import approx

from analysis import kaplan_meier, log_rank, risk_bounds, risk_groups
from tests.analysis.survival.data import EVENT, SUBJECT, TIME, A, B, read_table
from tests.support.shared import load_reference_values


def test_curve():
    curve = kaplan_meier(TIME, EVENT)
    assert curve.at_risk.tolist() == [12, 11, 8, 7, 5, 4, 3, 2]
    assert curve.censored.tolist() == [0, 1, 1, 1, 1, 0, 0, 1]
    assert curve.median == 6
    point = curve.at(4.5)
    assert (point.survival, *point.ci, point.at_risk) == approx((0.642857143, 0.298163311, 0.851019277, 5))
    assert (curve.at(4).survival, curve.at(4).at_risk) == (point.survival, 7)


def test_curve_by_subject():
    curve = kaplan_meier(TIME, EVENT, subject=SUBJECT)  # cluster = subject, robust = TRUE
    assert curve.lower[[0, 1, 3, 7]].tolist() == approx(
        [0.573827091, 0.314807114, 0.220738023, 0.00910832666]
    )
    assert curve.upper[[0, 1, 3, 7]].tolist() == approx([0.986461567, 0.930898317, 0.878784476, 0.491009806])


def test_ends_of_a_curve():
    curve = kaplan_meier([1, 2, 3], [0, 1, 1])
    assert [value is None for value in curve.lower.tolist()] == [True, False, True]
    assert (curve.at(0).survival, curve.at(0).ci, curve.at(0).at_risk) == (1, None, 3)
    assert (curve.at(9).survival, curve.median) == (0, 2.5)
    beyond = kaplan_meier([1, 2, 3], [1, 0, 0])
    assert (beyond.at(9).survival, beyond.median) == (None, None) and "so long" in beyond.at(9).reason
    assert kaplan_meier([1, 2, 3], [1, 1, 0], subject=[1, 1, 1]).lower.tolist() == [None] * 3


def test_gbsg():
    data, expected = read_table("rotterdam-gbsg/gbsg.csv"), load_reference_values()["gbsg"]
    curve = kaplan_meier(data["rfstime"], data["status"])
    for row in expected["kaplan_meier"]:
        point = curve.at(row["day"])
        assert (point.survival, *point.ci) == approx((row["survival"], row["lower"], row["upper"]), abs=1e-9)
    test = log_rank(data["rfstime"], data["status"], data["grade"])
    assert (test.chi2, test.df) == approx((expected["logrank_by_grade_chi2"], 2), abs=1e-9)


@pytest.mark.parametrize(
    ("group", "subject", "chi2", "df"),
    [
        (np.where(A > 3, "high", "low"), None, 8.58032539075, 1),
        (A > 3, SUBJECT, 5.06117367942, 1),  # coxph(cluster = subject, ties = "breslow")$rscore
        (B % 3, SUBJECT, 4.43688124456, 2),
    ],
)
def test_log_rank(group, subject, chi2, df):
    test = log_rank(TIME, EVENT, group, subject=subject)
    assert (test.chi2, test.df, sum(test.expected), sum(test.observed)) == approx((chi2, df, 7, 7))


def test_a_group_never_at_risk_adds_no_degree_of_freedom():
    test = log_rank(np.r_[0.5, TIME], np.r_[False, EVENT], np.r_[2, A > 3])
    assert (test.chi2, test.df) == approx((8.58032539075, 1))


@pytest.mark.parametrize(("event", "group"), [(EVENT, np.ones(12)), (np.zeros(12), A > 3)])
def test_no_log_rank(event, group):
    test = log_rank(TIME, event, group)
    assert test.p is None and test.reason


def test_risk_groups_are_frozen():
    bounds = risk_bounds(np.arange(9), 3)
    assert bounds == (2.5, 5.5)
    assert risk_groups([-99, 2.5, 5, 99], bounds).tolist() == [0, 1, 1, 2]
    assert risk_bounds([0] * 8 + [1], 3) == risk_bounds([0] + [1] * 8, 3) == (0.5,)
    assert risk_bounds([4, 4, 4]) == ()
    with pytest.raises(ValueError, match="strictly increasing"):
        risk_groups([1], [2, 1])
