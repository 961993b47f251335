import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from analysis.pooled.model import (
    fit_firth_logistic,
    fit_pooled_logistic,
    is_separated,
    log_transform_markers,
    select_forward,
)


def simulate_markers(n=300, markers=8, effects=(), seed=1):
    rng = np.random.default_rng(seed)
    outcome = np.arange(n) < n // 3
    features = rng.normal(size=(n, markers))
    for column, effect in effects:
        features[outcome, column] += effect
    return outcome, features


def compute_auc(outcome, score):
    return mannwhitneyu(score[outcome], score[~outcome]).statistic / outcome.sum() / (~outcome).sum()


def test_a_separated_two_by_two_table_gets_a_half_added_to_each_cell():
    outcome = np.array([False] * 7 + [True] * 4)
    beta = fit_firth_logistic(outcome, outcome[:, None].astype(float))
    assert beta == pytest.approx([np.log(0.5 / 7.5), np.log(4.5 * 7.5 / 0.25)], abs=1e-9)


@pytest.mark.parametrize("effect", [0.5, 20])
def test_the_fit_maximises_the_penalised_likelihood(effect):
    outcome, features = simulate_markers(40, 2, [(0, effect)])
    design = np.column_stack([np.ones(40), features])

    def loss(beta):
        risk = 1 / (1 + np.exp(-design @ beta))
        information = design.T @ np.diag(risk * (1 - risk)) @ design
        return -np.log(np.where(outcome, risk, 1 - risk)).sum() - np.log(np.linalg.det(information)) / 2

    best = minimize(loss, np.zeros(3), method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12})
    assert fit_firth_logistic(outcome, features) == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(
    ("values", "separated"), [([1, 2, 3, 4], True), ([1, 2, 2, 4], True), ([1, 3, 2, 4], False)]
)
def test_separation(values, separated):
    assert is_separated(np.array([False, False, True, True]), np.array([values], float).T) is separated


def test_selection_takes_the_strongest_first_and_never_a_copy_or_a_constant():
    outcome, features = simulate_markers(effects=[(5, 2), (2, 1)])
    features[:, 6], features[:, 0] = 3 * features[:, 5] + 1, 0.1
    chosen = select_forward(outcome, features, 8)
    assert chosen[:2] == [5, 2]
    assert not {0, 6} & set(chosen)


def test_logs_keep_the_order_of_zeros_and_leave_negative_columns_alone():
    logs, shifts = log_transform_markers(np.array([[1, 0, -1], [np.e, 2, np.nan]]))
    np.testing.assert_allclose(logs, [[0, 0, -1], [1, np.log(3), np.nan]])
    np.testing.assert_array_equal(shifts, [0, 1, np.nan])


def test_noise_has_a_high_apparent_auc_and_a_low_held_out_auc():
    outcome, features = simulate_markers(150, 300)
    model = fit_pooled_logistic(outcome, features)
    (window,) = model.windows
    held_out = [compute_auc(outcome[model.folds == f], window.held_out[model.folds == f]) for f in range(5)]
    assert compute_auc(outcome, window.apparent) > 0.75
    assert np.mean(held_out) < 0.62


def test_a_held_out_score_is_independent_of_the_other_rows_of_its_fold():
    outcome, features = simulate_markers(effects=[(1, 1)])
    first = fit_pooled_logistic(outcome, features)
    kept, *changed = np.flatnonzero(first.folds == 0)
    features[changed, 4] += 50 * outcome[changed]
    second = fit_pooled_logistic(outcome, features)
    assert second.windows[0].held_out[kept] == first.windows[0].held_out[kept]


def test_folds_hold_whole_subjects_and_both_classes():
    outcome, features = simulate_markers(24, 2)
    subjects = [row // 2 for row in range(24)]
    for seed in range(3):
        folds = fit_pooled_logistic(outcome, features, subjects=subjects, n_folds=4, seed=seed).folds
        assert (folds[::2] == folds[1::2]).all()
        assert np.bincount(folds[outcome]).tolist() == [2, 2, 2, 2]


def test_each_window_is_fitted_apart_and_a_missing_marker_gets_no_score():
    outcome, features = simulate_markers(effects=[(0, 2)])
    features[0, 0] = np.nan
    early = np.arange(300) < 60
    model = fit_pooled_logistic(outcome, features, windows=[early, np.zeros(300, bool)], max_markers=1)
    rows = (early | ~outcome) & (np.arange(300) > 0)
    assert model.windows[0].coefficients == pytest.approx(
        fit_firth_logistic(outcome[rows], features[rows, :1])
    )
    assert (np.isnan(model.windows[0].apparent) == ~rows).all()
    assert "needs both cases and controls" in model.windows[1].reason
