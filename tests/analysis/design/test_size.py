import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import (
    auc_interval,
    sensitivity_interval,
    size_for_auc_gain,
    size_for_cutoff,
    size_for_sensitivity,
    study_size,
)
from analysis.design.power import AucPower, GainPower, compute_min_controls, compute_rate_power
from tests.support.design_trials import build_gain_trial, build_sensitivity_trial, simulate_power
from tests.support.plan_power import create_sensitivity_design, measure_power

TPR, FPR = (0.75, 0.9), (0.2, 0.05)


def compute_exact_power(size, minimum, expected, level):
    counts = np.arange(1, size + 1)
    clears = stats.beta.ppf(1 - level, counts, size - counts + 1) > minimum
    return stats.binom.pmf(counts[clears], size, expected).sum()


def test_formula():
    # Both z are 1.6322: (1.6322 (0.4330 + 0.3) / 0.15)² is 63.6, and (1.6322 (0.4 + 0.2179) / 0.15)² is 45.2.
    size = study_size(tpr=TPR, fpr=FPR, alpha=0.1, power=0.9)
    assert (size.cases, size.controls, size.level) == (64, 46, approx(0.9**0.5))
    assert size.power == approx(
        compute_exact_power(64, *TPR, size.level) * compute_exact_power(46, 0.8, 0.95, size.level)
    )


@pytest.mark.parametrize(
    ("tpr", "fpr"), [(TPR, FPR), ((0.5, 0.75), (0.05, 0.02)), ((0.1, 0.9), (0.01, 0.001))]
)
def test_exact_sizes_are_the_least_that_stay_above_the_target(tpr, fpr):
    size = size_for_cutoff(tpr, fpr, power=0.81)
    for count, rates in ((size.cases, tpr), (size.controls, (1 - fpr[0], 1 - fpr[1]))):
        assert (
            compute_exact_power(count - 1, *rates, 0.975) < 0.9 <= compute_exact_power(count, *rates, 0.975)
        )
        assert compute_rate_power(np.arange(count, 3 * count), *rates, 0.025).min() >= 0.9
    assert size.power >= 0.81


@pytest.mark.parametrize(("fraction", "cases"), [(0.5, 128), (0.9, 640), (2 / 3, 192), (0.3, 92)])
def test_the_split_leaves_enough_for_validation(fraction, cases):
    size = study_size(TPR, FPR, 0.1, 0.9, training_fraction=fraction)
    assert (size.cases, size.validation_cases) == (cases, 64)
    assert size.power == study_size(TPR, FPR, 0.1, 0.9).power
    assert (cases, size.controls, size.power) in [(p.cases, p.controls, p.power) for p in size.curve]
    assert size.curve[0].power < 0.3 and size.curve[-1].power > 0.99


def test_stated_power_for_se98():
    size = size_for_sensitivity((0.5, 0.7), controls_per_case=8)
    assert size.controls == 8 * size.cases and size.power >= 0.8
    assert simulate_power(size, build_sensitivity_trial(0.5, 0.7, 0.98, 1), 1500) == approx(
        size.power, abs=0.03
    )


@pytest.mark.parametrize(("tail", "expected"), [(0.025, 149), (0.0025, 263)])
def test_min_controls_is_where_the_interval_gains_a_lower_bound(tail, expected):
    assert compute_min_controls(0.98, tail) == expected
    for controls, has_bound in ((expected - 6, False), (expected + 5, True)):
        outcome = np.arange(50 + controls) < 50
        result = sensitivity_interval(outcome, outcome * 1.0, level=1 - 2 * tail, n_resamples=400_000, rng=1)
        assert (result.ci[0] > 0) == has_bound


@pytest.mark.long
def test_scoring_gives_a_proposed_size_its_stated_power():
    stated, simulated = measure_power(create_sensitivity_design(0.3, 0.7, 1), 200)
    assert stated >= 0.8 and simulated == approx(stated, abs=0.07)


def test_a_large_effect_still_gets_enough_controls():
    assert size_for_sensitivity((0.1, 0.95), power=0.5).controls >= 149


def test_stated_power_for_an_auc_gain_with_unequal_sds():
    size = size_for_auc_gain((0.9, 0.98), correlation=0.7, sd_ratio=2)
    assert size.power == approx(0.81, abs=0.02)
    assert simulate_power(size, build_gain_trial((0.9, 0.98), 0.7, 2), 1500) == approx(size.power, abs=0.03)


def test_power_of_an_auc_criterion():
    rng, outcome = np.random.default_rng(3), np.arange(200) < 40
    scores = rng.normal(size=(1000, 200))
    scores[:, outcome] = 2 * scores[:, outcome] + 5**0.5 * stats.norm.ppf(0.85)
    simulated = np.mean([auc_interval(outcome, score).ci[0] > 0.7 for score in scores])
    assert AucPower(0.7, 0.85, 2, 0.025, seed=0)(40, 160) == approx(simulated, abs=0.04)


def test_small_and_large_studies_are_simulated_alike():
    power = GainPower(0.8, 0.86, 0.5, 0.01, 0.025, seed=1)
    assert power(150, 250) == approx(power(150, 251), abs=0.025)
    assert GainPower(0.8, 0.86, 0.5, 0.06, 0.025, seed=1)(2000, 2000) == approx(0.025, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: study_size((0.9, 0.75), FPR), "comes second"),
        (lambda: study_size(TPR, (0.05, 0.2)), "below the most"),
        (lambda: study_size((75, 90), FPR), "between 0 and 1"),
        (lambda: study_size(TPR, FPR, power=0.2), "power must"),
        (lambda: study_size(TPR, FPR, training_fraction=1), "training fraction"),
        (lambda: size_for_cutoff((0.5, 0.50001), FPR), "over 1,000,000"),
        (lambda: size_for_cutoff(TPR, FPR, level=0.025), "one-sided level"),
        (lambda: size_for_sensitivity((0.5, 0.7), controls_per_case=0), "controls_per_case"),
        (lambda: size_for_auc_gain((0.8, 0.85), least_gain=0.05), "must exceed"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
