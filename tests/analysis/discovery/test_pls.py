import lzma

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from analysis import permutation_cutoff, selectivity_ratio
from analysis.discovery.pls import choose_components, compute_held_out_errors, fit_pls
from analysis.discovery.resampling import build_folds
from tests.support.shared import get_shared_path, load_reference_values
from tests.support.spiking import count_false_candidates, simulate_spiking

X = np.array([[1, 2, 3, 5, 6, 7], [2, 1, 3, 2, 4, 3], [5, 3, 4, 4, 2, 6]], float).T
Y = np.arange(6) > 2


def simulate_sample(rows, columns):
    outcome = np.arange(rows) % 3 == 0
    generator = np.random.default_rng(0)
    return outcome, 1e4 + generator.normal(size=(rows, columns)) * generator.uniform(1, 5, columns) + outcome[
        :, None
    ]


@pytest.mark.parametrize(
    ("count", "expected"), [(1, [160, 0.9765625, 0.00174216]), (2, [46.809588, 0.52654816, 0.00259578])]
)
def test_small_case(count, expected):
    assert selectivity_ratio(Y, X, n_components=count).ratio == pytest.approx(expected, rel=2e-6)


def test_sign_constant_column_and_spare_components():
    result = selectivity_ratio(Y, np.column_stack([X * [-1, 1, 1], np.full(6, 0.1)]), 9)
    assert np.sign(result.signed).tolist()[:2] == [-1, 1] and result.ratio[3] == 0
    least_squares = np.linalg.lstsq(np.column_stack([X * [-1, 1, 1], np.ones(6)]), Y.astype(float))[0]
    assert result.coefficients[:3] == pytest.approx(least_squares[:3])
    assert result.f_cutoff == pytest.approx(9.1172, abs=1e-4)  # qf(0.95, 4, 3)


@pytest.mark.parametrize("shape", [(30, 200), (90, 12)])
def test_fit_vip_and_cross_validation_match_scikit_learn(shape):
    outcome, x = simulate_sample(*shape)
    peer = PLSRegression(4, scale=False).fit(x, outcome)
    fit = fit_pls(outcome, x, 4)
    assert fit.coefficients[-1] == pytest.approx(peer.coef_[0], abs=1e-9)
    assert x @ fit.coefficients[-1] + fit.intercepts[-1] == pytest.approx(peer.predict(x), abs=1e-6)
    explained = (peer.x_scores_**2).sum(axis=0) * peer.y_loadings_[0] ** 2
    vip = np.sqrt(shape[1] * peer.x_weights_**2 @ explained / explained.sum())
    assert selectivity_ratio(outcome, x, 4).vip == pytest.approx(vip)
    splits = build_folds(outcome, rng=0)
    errors = [peer.fit(x[s.train], outcome[s.train]).predict(x[s.test]) - outcome[s.test] for s in splits]
    assert compute_held_out_errors(outcome, x, splits, 4)[-1] == pytest.approx(
        np.mean(np.concatenate(errors) ** 2)
    )


def test_scaling_removes_the_units():
    outcome, x = simulate_sample(30, 8)
    original, stretched = (
        selectivity_ratio(outcome, x * by, 2, scale=True).ratio for by in (1, np.arange(1, 9))
    )
    assert original == pytest.approx(stretched)


def test_cross_validation_finds_the_number_of_factors():
    generator, outcome = np.random.default_rng(0), np.arange(60) < 30
    factors = np.column_stack([outcome, generator.normal(size=(60, 2)) * [8, 3]])
    assert choose_components(outcome, factors @ generator.normal(size=(3, 20)), rng=0) == 3


@pytest.mark.parametrize("paired", [False, True])
def test_permutation_cutoff_keeps_its_level(paired):
    generator, subject = np.random.default_rng(0), np.repeat(np.arange(12), 2)
    outcome, passed = np.arange(24) % 2 == 0 if paired else subject < 6, []
    for seed in range(150):
        x = generator.normal(size=(12, 30))[subject] + generator.normal(scale=0.3, size=(24, 30))
        cutoff = permutation_cutoff(outcome, x, 2, level=0.8, n_permutations=19, subjects=subject, rng=seed)
        passed.append(selectivity_ratio(outcome, x, 2).ratio.max() > cutoff)
    assert np.mean(passed) == pytest.approx(0.2, abs=0.08)


def test_spiked_peaks_come_with_the_fewest_false_candidates():
    ratio, vip, coefficients = np.sum(
        [count_false_candidates(*simulate_spiking(3, 0.1, s)) for s in range(3)], axis=0
    )
    assert ratio < min(vip, coefficients)


def test_ovarian_ratios_match_r():
    expected = load_reference_values()["ovarian_selectivity_ratio"]["top"]
    with lzma.open(get_shared_path("data/ovarian-8-7-02/matrix.csv.xz"), "rt") as file:
        header, *rows = (line.rstrip().split(",", 2) for line in file)
    x = np.loadtxt([row[2] for row in rows], delimiter=",")
    ratio = selectivity_ratio([row[1] == "cancer" for row in rows], x, n_components=5).ratio
    names = header[2].split(",")
    assert {names[index]: ratio[index] for index in np.argsort(ratio)[-10:]} == pytest.approx(
        expected, rel=1e-9
    )
