import json

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from analysis import compute_sequential_bounds, estimate_conditional, simulate_sequential_design
from tests.support.shared import get_shared_path


def test_bounds_match_the_reference():
    for reference in json.loads(get_shared_path("reference/prognosis.json").read_text())["sequential"]:
        spending = {"asOF": "obrien_fleming", "asP": "pocock"}[reference["spending"]]
        bounds = compute_sequential_bounds(reference["information"], spending=spending, alpha=0.025)
        assert bounds.z == pytest.approx(reference["z"], abs=1e-5)


@pytest.mark.parametrize("spending", ["obrien_fleming", "pocock"])
def test_overrun_spends_alpha_at_the_actual_correlations(spending):
    information = np.array([30, 31, 130])
    bounds = compute_sequential_bounds(information, spending, 0.05, spending_time=[0.3, 0.5, 1])
    correlation = np.sqrt(
        np.minimum.outer(information, information) / np.maximum.outer(information, information)
    )
    assert 1 - multivariate_normal(cov=correlation, seed=1).cdf(bounds.z) == pytest.approx(0.05, abs=1e-4)
    assert (
        compute_sequential_bounds(information[:2], spending, 0.05, spending_time=[0.3, 0.5]).z == bounds.z[:2]
    )


@pytest.mark.parametrize("information", [[], [0, 1], [0.5, 0.5], [0.7, 0.3], [50, 100], [0.5, np.nan]])
def test_invalid_information_is_refused(information):
    with pytest.raises(ValueError, match="information"):
        compute_sequential_bounds(information)


def test_conditional_estimate_matches_the_closed_form_for_a_rate():
    """With 6 of 10 positive, the first 5 hold at least 4 in 66 of 252 assignments: 60 with 4, and 6 with 5."""
    is_positive = np.array([1, 1, 1, 1, 0, 1, 1, 0, 0, 0])
    result = estimate_conditional(
        np.ones(10),
        [1] * 5 + [2] * 5,
        lambda rows: is_positive[rows].mean(),
        lambda rows, look: is_positive[rows].sum() >= 4,
        n_resamples=3000,
        rng=1,
    )
    assert result.estimate[0] == pytest.approx((60 * 2 + 6 * 1) / 66 / 5, abs=0.01)
    assert (result.unadjusted, result.pass_rate) == ((0.6,), pytest.approx(66 / 252, abs=0.03))


def test_design_has_the_planned_error_rate_and_the_closed_form_expected_size():
    for spending in (None, "obrien_fleming", "pocock"):
        null = simulate_sequential_design([0.3, 0.7, 1], [0], [9], spending=spending)
        assert null.power == pytest.approx(0.025, abs=0.002)
    design = simulate_sequential_design([0.5, 1], [0], [-3])
    assert design.expected_fraction == pytest.approx(1 - norm.cdf(3 * 0.5**0.5 - 1.96) / 2, abs=0.003)
