"""Seeded, small versions of benchmarks/tranches.py, and the plan's and the size calculator's tranche settings."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import beta

from analysis import auc_interval
from studyvault.apps.preparation.computations.tranche_sizes import compute_tranche_size
from studyvault.apps.preparation.documents.sizes import CutoffQuestion, Size
from studyvault.records.plan import Plan
from tests.support import tranche_trials as trials


def test_the_vectorised_bounds_are_the_products():
    rows = trials.build_rule([0.33]).get_rows(1)
    for scores in trials.simulate_scores(0.8, 20, np.random.default_rng(0)):
        bounds = [trials.compute_bound(trials.compare_pairs(scores, rows), z) for z in (-2.5758, 2.5758)]
        assert bounds == pytest.approx(
            auc_interval(trials.OUTCOME[rows], scores[rows], level=0.99).ci, abs=2e-4
        )


def test_a_useless_marker_saves_specimens_and_a_good_one_keeps_its_power():
    rule, rng = trials.build_rule([0.5]), np.random.default_rng(1)
    useless_scores = trials.simulate_scores(0.5, 200, rng)
    assert trials.run_studies(rule, useless_scores)[2].mean() <= 0.6
    assert not trials.decide_first_look(rule, useless_scores[:20]).any()
    power, fixed_power, _ = trials.run_studies(rule, trials.simulate_scores(0.8, 750, rng)).mean(axis=1)
    assert 0.8 < fixed_power <= power + 0.03


@pytest.mark.long
def test_false_verdicts_stay_at_the_planned_rate_over_looks_and_teams():
    rule = trials.build_rule([0.33, 0.67], "pocock", team_count=2)
    scores = trials.simulate_scores(trials.MINIMUM_AUC, 6_000, np.random.default_rng(2))
    verdicts = trials.run_studies(rule, scores, obeys_futility=False)[0].reshape(-1, 2)
    assert 0.008 < verdicts.any(axis=1).mean() < 0.032


@pytest.mark.long
def test_the_conditional_estimate_removes_the_bias_of_passing():
    rng = np.random.default_rng(3)
    scores = trials.simulate_scores(0.66, 1_000, rng)
    conditional, unadjusted = trials.estimate_after_passing(trials.build_rule([0.5]), scores, rng, 30).mean(
        axis=1
    )
    assert unadjusted > 0.68 and conditional == pytest.approx(0.66, abs=0.009)


def test_the_calculator_agrees_with_exact_binomial_simulation():
    rng, count = np.random.default_rng(4), 100

    def simulate_rate(rate, hoped):
        first, second = rng.binomial(count // 2, rate, (2, 20_000))
        passes = (first == count // 2) | (beta.ppf(0.975, first + 1, count // 2 - first) >= hoped)
        return passes, beta.ppf(0.025, first + second, count - first - second + 1) > 0.65

    (passes_a, met_a), (passes_b, met_b) = simulate_rate(0.8, 0.8), simulate_rate(0.8, 0.8)
    rates = {
        "least_sensitivity": 0.65,
        "least_specificity": 0.65,
        "hoped_sensitivity": 0.8,
        "hoped_specificity": 0.8,
    }
    counts = dict.fromkeys(("cases", "controls", "validation_cases", "validation_controls"), count)
    size = Size(**counts, power=(met_a & met_b).mean(), curve=[], method="exact", seed=None)
    result = compute_tranche_size(CutoffQuestion(**rates, training_fraction=0, tranche_fractions=[0.5]), size)
    assert result.power == pytest.approx((met_a & met_b & passes_a & passes_b).mean(), abs=0.02)
    assert result.expected_specimens_hoped == pytest.approx(count * (1 + (passes_a & passes_b).mean()), abs=4)
    assert result.expected_specimens_useless == pytest.approx(
        count * (1 + simulate_rate(0.2, 0.8)[0].mean()), abs=1
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tranche_fractions": [50]}, "rising shares"),
        ({"tranche_fractions": [0.6, 0.3]}, "rising shares"),
        ({"step2": True}, "not both"),
        ({"hoped_auc": None}, "needs a hoped-for value"),
        ({"efficacy_spending": "pocock"}, "needs a success criterion"),
        ({"models_per_team": 2}, "one model"),
        ({"weighted": True}, "sampling weights"),
        ({"tranche_fractions": [], "futility_level": 0.9}, "needs at least one look"),
    ],
)
def test_inconsistent_tranche_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Plan(**{"step2": False, "tranche_fractions": [0.5], "hoped_auc": 0.8} | settings)
