"""Weighted accuracy, against R's survey and survival packages and against repeated rows."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from analysis import (
    auc,
    calibration,
    evaluate_origin,
    evaluate_weighted_score,
    rate,
    sensitivity_at_specificity,
)
from analysis.accuracy.influence import Design

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "r_reference"
DATA = np.genfromtxt(REFERENCE_DIRECTORY / "weighted.csv", delimiter=",", names=True)
EXPECTED = json.loads((REFERENCE_DIRECTORY / "weighted.json").read_text())


def test_weighted_figures_match_r():
    outcome, risk, design = DATA["event"] == 1, DATA["risk"], Design(len(DATA), DATA["weight"], None)
    assert evaluate_weighted_score(outcome, risk, DATA["weight"]).auc.estimate == approx(EXPECTED["auc"])
    sensitivity = design.estimate_rate(risk >= 0.3, outcome)
    assert (sensitivity.value, sensitivity.se) == approx(
        (EXPECTED["sensitivity"], EXPECTED["sensitivity_se"])
    )
    assert rate(risk[outcome] >= 0.3, weight=DATA["weight"][outcome]).estimate == approx(sensitivity.value)
    slope = calibration(outcome, risk, None, weight=DATA["weight"]).slope
    assert (slope.estimate, slope.se) == approx((EXPECTED["logistic_slope"], EXPECTED["logistic_slope_se"]))


@pytest.mark.parametrize("specificity", [0.5, 0.9, 0.98, 0.9999])
def test_whole_weights_equal_repeated_rows(specificity):
    rng = np.random.default_rng(3)
    for _ in range(20):
        outcome, weight = np.arange(50) < 15, rng.integers(1, 6, 50)
        score = rng.normal(outcome).round(rng.integers(3))
        result = evaluate_weighted_score(outcome, score, weight / 7, specificity, n_resamples=200, rng=1)
        repeated = outcome.repeat(weight), score.repeat(weight)
        expected = sensitivity_at_specificity(*repeated, specificity)
        assert result.auc.estimate == approx(auc(*repeated))
        assert (result.sensitivity.estimate, result.cut, result.achieved_specificity) == approx(
            (expected.sensitivity, expected.cut, expected.achieved_specificity)
        )
        assert result.interpolated == approx(expected.interpolated, abs=1e-8)


def test_origin_counts_ties_and_zero_probabilities_against_the_model():
    probabilities = [[0.6, 0.3, 0.1], [0.5, 0.3, 0.2], [0.4, 0.4, 0.2], [1, 0, 0], [0, 0, 0], [0, 0, 1]]
    result = evaluate_origin([0, 1, 0, 2, 1, 2], probabilities, [1, 1, 1, 1, 1, 0])
    assert result.confusion.tolist() == [[1, 0, 0, 1], [1, 0, 0, 1], [1, 0, 0, 0]]
    rates = result.top1, result.top2, result.detected_and_placed
    assert [(rate.count, rate.total) for rate in rates] == [(1, 5), (3, 5), (1, 6)]
