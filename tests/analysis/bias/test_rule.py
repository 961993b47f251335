import numpy as np
import pytest
from scipy import stats

from analysis import NotEstimable, stepwise_discriminant
from analysis.bias import assess_region, find_bins, fit_benchmark_rule

OUTCOME = np.arange(120) < 40


def simulate_noise(columns, seed=0):
    return np.random.default_rng(seed).normal(size=(120, columns))


def select_by_determinants(values):
    """Stepwise selection straight from Wilks' lambda, and how many removals it made."""
    within = np.vstack([values[side] - values[side].mean(axis=0) for side in (OUTCOME, ~OUTCOME)])
    total = values - values.mean(axis=0)

    def compute_wilks_lambda(selected):
        w, t = within[:, sorted(selected)], total[:, sorted(selected)]
        return np.linalg.det(w.T @ w) / np.linalg.det(t.T @ t)

    def compute_p(others, item):
        df = 120 - 2 - len(others)
        return stats.f.sf(
            df * (compute_wilks_lambda(others) / compute_wilks_lambda(others | {item}) - 1), 1, df
        )

    selected, removals = set(), 0
    while True:
        worst = max(((compute_p(selected - {item}, item), item) for item in selected), default=(0, None))
        best = min(
            ((compute_p(selected, item), item) for item in set(range(values.shape[1])) - selected),
            default=(1, None),
        )
        if worst[0] > 0.15:
            selected, removals = selected - {worst[1]}, removals + 1
        elif best[0] <= 0.15:
            selected.add(best[1])
        else:
            return sorted(selected), removals


def test_selection_agrees_with_determinants_and_removes_a_proxy():
    removals = 0
    for seed in range(4):
        values = simulate_noise(8, seed)
        values[:, :2] += OUTCOME[:, None]
        values[:, 2] += values[:, 0] + values[:, 1] + OUTCOME * 0.2 - 0.3 * values[:, 2]
        expected, removed = select_by_determinants(values)
        assert stepwise_discriminant(OUTCOME, values).selected.tolist() == expected
        removals += removed
    assert removals


def test_priors_are_equal_whatever_the_class_sizes():
    values = simulate_noise(1) + 2 * OUTCOME[:, None]
    middle = (values[OUTCOME].mean() + values[~OUTCOME].mean()) / 2
    assert stepwise_discriminant(OUTCOME, values).predict([middle - 1e-6, middle + 1e-6]).tolist() == [
        False,
        True,
    ]


def test_constant_copied_and_perfect_features():
    values = np.c_[np.ones(120), OUTCOME, OUTCOME, simulate_noise(1)]
    fit = stepwise_discriminant(OUTCOME, values)
    assert fit.selected.tolist() == [1]
    assert (fit.predict(values) == OUTCOME).all()


def test_an_empty_selection_makes_no_calls():
    with pytest.raises(NotEstimable, match="no model"):
        stepwise_discriminant(OUTCOME, np.arange(120) % 2).predict([1])


def test_bins_are_runs_of_adjacent_indices():
    result = find_bins([7, 1, 2, 3, 5, 8], np.array([0, -1, -3, -2, -9, -1, -9, -2, -4]))
    assert [(item.first, item.last, item.best) for item in result] == [(1, 3, 2), (5, 5, 5), (7, 8, 8)]


def test_neighbouring_markers_of_a_table_are_not_binned():
    values = simulate_noise(3) + 2 * OUTCOME[:, None]
    assert fit_benchmark_rule(OUTCOME, values, binned=False).discriminant.selected.tolist() == [0, 1, 2]
    assert len(fit_benchmark_rule(OUTCOME, values).discriminant.selected) == 1


def test_one_biased_feature_among_many_is_found():
    values = simulate_noise(300)
    values[:, 17] -= 1.5 * OUTCOME
    result = assess_region(OUTCOME, values, 999, rng=0)
    assert result.auc == pytest.approx(stats.norm.cdf(1.5 / 2**0.5), abs=0.07)
    assert result.p == 0.001


def test_selection_inside_the_folds_leaves_noise_at_chance():
    result = [assess_region(OUTCOME, simulate_noise(200, seed), 99, rng=seed) for seed in range(30)]
    assert np.mean([item.auc for item in result]) == pytest.approx(0.5, abs=0.035)
    assert stats.kstest([item.p for item in result], "uniform").pvalue > 0.01
