"""Absolute risk, weights, delayed entry and competing events, against R and against finite differences."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from analysis import (
    NotEstimable,
    calibrate_risk,
    compare_risks,
    compute_net_benefit,
    compute_risk_set_weights,
    concordance,
    evaluate_risk,
)
from analysis.accuracy.influence import Design
from analysis.survival.absolute_risk import build_risk_sample
from analysis.survival.risk_calibration import estimate_net_benefit
from analysis.survival.risk_sets import RiskSets
from analysis.survival.weighted_cox import fit_weighted_cox
from analysis.survival.weighted_pairs import compute_log_rank, estimate_concordance
from tests.support.shared import get_shared_path

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "r_reference"
DATA = np.genfromtxt(REFERENCE_DIRECTORY / "weighted.csv", delimiter=",", names=True)
EXPECTED = json.loads((REFERENCE_DIRECTORY / "weighted.json").read_text())
HORIZON = EXPECTED["horizon"]


def load_prognosis(name):
    return json.loads(get_shared_path("reference/prognosis.json").read_text())[name]


def assert_scores_match(expected, time, event, first, second):
    for risk, auc, brier in zip((first, second), expected["auc"], expected["brier"][1:], strict=True):
        result = evaluate_risk(time, event, risk, horizon=1826)
        assert (result.auc, result.brier) == approx((auc["AUC"], brier["Brier"]), abs=1e-9)
        assert (result.auc_se, result.brier_se) == approx((auc["se"], brier["se"]), rel=0.01)
    assert result.brier_null == approx(expected["brier"][0]["Brier"], abs=1e-9)
    test, (contrast,) = compare_risks(time, event, second, first, horizon=1826).auc, expected["auc_contrast"]
    assert test.difference == approx(contrast["delta.AUC"], abs=1e-9)
    assert (test.se, test.p) == approx((contrast["se"], contrast["p"]), rel=0.01)
    return result


def test_gbsg_matches_risk_regression():
    expected = load_prognosis("gbsg")
    data = np.genfromtxt(get_shared_path("reference/gbsg_risks.csv"), delimiter=",", names=True)
    follow_up, risk = (data["time"], data["event"]), data["with_pgr"]
    result = assert_scores_match(expected, *follow_up, data["clinical"], risk)
    assert result.observed_risk == approx(expected["observed_risk"], abs=1e-9)
    assert result.expected_risk == approx(expected["expected_risk"], abs=1e-9)
    slope = calibrate_risk(*follow_up, risk, horizon=1826).slope
    assert (slope.estimate, slope.se) == approx(
        (expected["calibration_slope"], expected["calibration_slope_se"])
    )
    benefits = compute_net_benefit(*follow_up, risk, [0.3, 0.5, 0.7], horizon=1826)
    assert [item.estimate for item in benefits] == approx(
        [item["net_benefit"] for item in expected["net_benefit"]]
    )


def test_rotterdam_with_competing_deaths_matches_risk_regression():
    expected = load_prognosis("rotterdam_competing")
    data = np.genfromtxt(get_shared_path("data/rotterdam-gbsg/rotterdam.csv"), delimiter=",", names=True)
    time = np.where(data["recur"] == 1, data["rtime"], data["dtime"])
    event = np.where(data["recur"] == 1, 1, 2 * data["death"])
    nodes, pgr = 0.7 * np.log1p(data["nodes"]), 0.1 * np.log1p(data["pgr"])
    result = assert_scores_match(
        expected, time, event, *(1 / (1 + np.exp(-x)) for x in (nodes - 1, nodes - pgr - 0.6))
    )
    assert result.observed_risk == approx(expected["cumulative_incidence"], abs=1e-9)
    assert result.observed_risk_se == approx(expected["cumulative_incidence_se"], rel=0.001)


def test_weights_with_delayed_entry_match_survival():
    time, event, risk, entry, weight = (DATA[name] for name in ("time", "event", "risk", "entry", "weight"))
    design, risk_sets = Design(len(time), weight, None), RiskSets(time, event, entry, weight)
    result = evaluate_risk(time, event, risk, horizon=HORIZON, entry=entry, weight=weight)
    assert result.observed_risk == approx(EXPECTED["incidence"])
    assert result.observed_risk_se == approx(EXPECTED["incidence_se"], rel=0.01)
    beta, influence, _ = fit_weighted_cox(risk_sets, risk)
    assert (beta, np.linalg.norm(influence)) == approx((EXPECTED["beta"], EXPECTED["beta_se"]))
    assert estimate_concordance(design, risk_sets, risk)[0].value == approx(EXPECTED["c"])
    uno = estimate_concordance(design, RiskSets(time, event, None, weight), risk, HORIZON)[0]
    assert uno.value == approx(EXPECTED["uno_c"])
    assert compute_log_rank(design, risk_sets, DATA["group"])[:2] == approx((EXPECTED["log_rank"], 2))


def test_the_slope_with_competing_events_is_fine_and_grays():
    slope = calibrate_risk(DATA["time"], DATA["event"], DATA["risk"], horizon=HORIZON).slope
    assert slope.estimate == approx(EXPECTED["fine_gray_slope"])
    assert slope.se == approx(EXPECTED["fine_gray_slope_se"], rel=0.01)


@pytest.mark.parametrize("horizon", [None, HORIZON])
def test_unit_weights_give_the_unweighted_concordance(horizon):
    time, event, risk = DATA["time"], DATA["event"] == 1, DATA["risk"]
    design = Design(len(time), None, None)
    statistic, tied_share = estimate_concordance(
        design, RiskSets(time, event, None, design.weight), risk, horizon
    )
    expected = concordance(time, event, risk, horizon=horizon)
    assert (statistic.value, np.linalg.norm(statistic.influence)) == approx((expected.c, expected.se))
    assert tied_share == approx(expected.tied / (expected.tied + expected.concordant + expected.discordant))


@pytest.mark.parametrize("entry", [None, DATA["entry"]], ids=["from the start", "delayed entry"])
def test_influence_values_are_the_derivatives_by_log_weight(entry):
    def list_statistics(weight):
        sample, risk = (
            build_risk_sample(DATA["time"], DATA["event"], HORIZON, entry, weight, None),
            DATA["risk"],
        )
        return [
            *(
                estimate(risk)
                for estimate in (sample.estimate_auc, sample.estimate_brier, sample.estimate_ratio)
            ),
            estimate_net_benefit(sample, risk, 0.3),
            estimate_concordance(sample.design, sample.risk_sets, risk)[0],
        ]

    direction = np.random.default_rng(1).normal(size=len(DATA))
    raised, lowered = (list_statistics(DATA["weight"] * np.exp(step * direction)) for step in (1e-5, -1e-5))
    slopes = [(high.value - low.value) / 2e-5 for high, low in zip(raised, lowered, strict=True)]
    assert [item.influence @ direction for item in list_statistics(DATA["weight"])] == approx(
        slopes, rel=1e-5
    )


def test_follow_up_that_stops_at_the_horizon_gives_controls():
    result = evaluate_risk([1, 2, 5, 5], [1, 1, 0, 0], [0.9, 0.3, 0.4, 0.1], horizon=5)
    assert (result.auc, result.observed_risk) == approx((0.75, 0.5))
    with pytest.raises(NotEstimable, match="nobody was followed"):
        evaluate_risk([1, 2, 5, 5], [1, 1, 0, 0], [0.9, 0.3, 0.4, 0.1], horizon=6)


def test_risks_of_zero_and_one_leave_a_slope_and_a_curve():
    risk = np.r_[0, 1, DATA["risk"][2:]]
    result = calibrate_risk(DATA["time"], DATA["event"], risk, horizon=HORIZON)
    without = calibrate_risk(DATA["time"][2:], DATA["event"][2:], risk[2:], horizon=HORIZON)
    assert (result.extreme_count, result.slope) == (2, without.slope)
    assert np.isfinite(result.observed).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"event": [1, 3, 0]}, "event must be 0, 1, or 2"),
        ({"entry": [0, 2, 0]}, "entry must be at least 0 and before time: see row 2"),
        ({"weight": [1, 0, 1]}, "weight must be positive: see row 2"),
        ({"risk": [80, 20, 10]}, "a risk must be between 0 and 1"),
    ],
)
def test_invalid_input_is_named(changes, message):
    arguments = {"time": [1, 2, 3], "event": [1, 0, 0], "risk": [0.8, 0.2, 0.1], "horizon": 2.5}
    with pytest.raises(ValueError, match=message):
        evaluate_risk(**arguments | changes)


def test_risk_set_weights_invert_the_simulated_inclusion_rates():
    rng = np.random.default_rng(2)
    time, event = np.arange(1, 13), np.arange(12) % 4 == 1
    entry = np.r_[np.zeros(10), 3, 7]
    sampled = np.zeros((4000, 12), bool)
    for case in np.flatnonzero(event):
        others = np.flatnonzero((time > time[case]) & (entry < time[case]))
        np.put_along_axis(sampled, rng.permuted(np.tile(others, (4000, 1)), axis=1)[:, :2], True, axis=1)
    weights = compute_risk_set_weights(time, event, 2, entry=entry)
    assert 1 / weights == approx(np.where(event, 1, sampled.mean(axis=0)), abs=0.03)
