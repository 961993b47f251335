import numpy as np
import pytest
from pytest import approx

from analysis import (
    auc,
    auc_interval,
    partial_auc,
    roc_curve,
)
from tests.analysis.accuracy import oracles
from tests.analysis.accuracy.oracles import Y


def compute_area_between(outcome, score, low, high, weights=None):
    """By trapezoids under the curve's segments, each cut to the range."""
    weights = np.ones(len(score)) if weights is None else weights
    cuts = np.r_[-np.inf, np.unique(score)][:, None]
    x = np.average(score[~outcome] <= cuts, axis=1, weights=weights[~outcome])
    y = np.average(score[outcome] > cuts, axis=1, weights=weights[outcome])
    ends = x.clip(low, high)
    return sum(
        (ends[i + 1] - ends[i]) * np.interp(ends[i : i + 2], x[i : i + 2], y[i : i + 2]).mean()
        for i in np.flatnonzero(np.diff(ends))
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_curve_and_its_parts(seed):
    outcome, scores, subject = oracles.simulate_study(seed)
    score = scores[:, 0]
    for corners_only in (False, True):
        curve = roc_curve(outcome, score, corners_only=corners_only)
        assert -np.trapezoid(curve.sensitivity, curve.specificity) == approx(auc(outcome, score))
        assert list(curve.sensitivity) == [np.mean(score[outcome] > cut) for cut in [*curve.cut, -np.inf]]
    for ends in ((0.9, 1), (0.33, 0.81), (0, 0.5)):
        assert partial_auc(outcome, score, ends).area == approx(
            compute_area_between(outcome, score, *ends), abs=1e-12
        )
    whole, expected = (
        partial_auc(outcome, score, (0, 1), subject=subject),
        auc_interval(outcome, score, subject=subject),
    )
    assert (whole.standardised, whole.se) == approx((expected.auc, expected.se))


@pytest.mark.parametrize("seed", [0, 1, 4, 5])
def test_partial_variance_is_the_infinitesimal_jackknife(seed):
    outcome, scores, _ = oracles.simulate_study(seed)
    score, ends = scores[:, 0], (0.513, 0.917)
    perturbed = [compute_area_between(outcome, score, *ends, 1 + 1e-6 * row) for row in np.eye(len(score))]
    influence = (np.array(perturbed) - compute_area_between(outcome, score, *ends)) / 1e-6
    variance = sum(rows.sum() * influence[rows].var(ddof=1) for rows in (outcome, ~outcome))
    assert partial_auc(outcome, score, ends).se == approx(variance**0.5, rel=1e-4)


def test_standardised_runs_from_the_diagonal_to_perfect():
    assert partial_auc(Y, np.ones(10)).standardised == approx(0.5)
    perfect = partial_auc(Y, np.arange(10))
    assert (perfect.area, perfect.standardised) == approx((0.1, 1))
    assert perfect.ci[0] < perfect.ci[1]
