from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from analysis import NotEstimable, permutation_scan
from analysis.bias import least_shuffled_p, permutation
from tests.analysis.bias.data import INCREASING_SCORES, SMALL_OUTCOME, simulate_ties_and_missing_values


def test_no_exceedance_gives_the_minimum_p():
    assert permutation_scan(np.arange(60) >= 30, np.arange(60), 999, rng=1).adjusted_p[0] == 0.001


def compute_absolute_z(outcome, values, batches):
    shift, variance = np.zeros((2, values.shape[1]))
    for batch in set(batches):
        for index, column in enumerate(values.T):
            rows = (batches == batch) & ~np.isnan(column)
            ranks, n, cases = stats.rankdata(column[rows]), rows.sum(), outcome[rows].sum()
            shift[index] += (ranks - (n + 1) / 2) @ outcome[rows]
            variance[index] += cases * (n - cases) / (n - 1) * ranks.var()
    return np.abs(shift) / np.sqrt(variance)


@pytest.mark.parametrize("batches", [np.zeros(8), np.arange(8) % 2])
def test_step_down_agrees_with_enumeration(batches, monkeypatch):
    monkeypatch.setattr(permutation, "SUM_CELLS", 20_000)
    monkeypatch.setattr(permutation, "LABEL_CELLS", 80_000)
    outcome = np.arange(8) >= 4
    values = np.array(
        [
            [1, 2, 3, 4, 5, 6, 7, 8],
            [1, 1, 2, 3, 2, 3, 3, 4],
            [5, 1, np.nan, 2, 7, 3, 8, 6],
            [3, 8, 1, 6, 2, 7, 5, 4],
        ]
    ).T
    labelings = [np.isin(range(8), cases) for cases in combinations(range(8), 4)]
    labelings = [labels for labels in labelings if labels @ batches == outcome @ batches]
    observed, null = (
        compute_absolute_z(outcome, values, batches),
        np.array([compute_absolute_z(y, values, batches) for y in labelings]),
    )
    order = np.argsort(-observed)
    raw = [np.mean(null[:, order[index:]].max(axis=1) >= observed[order[index]] - 1e-9) for index in range(4)]
    scan = permutation_scan(outcome, values, 40_000, rng=0, batches=batches)
    assert np.abs(scan.z) == pytest.approx(observed)
    assert scan.adjusted_p[order] == pytest.approx(np.maximum.accumulate(raw), abs=0.008)


@pytest.mark.parametrize(("rows", "batches", "block_width"), [(9, 1, 1), (70, 3, 7), (362, 1, 128)])
def test_p_does_not_depend_on_the_block_size(rows, batches, block_width, monkeypatch):
    rng = np.random.default_rng(rows)
    outcome = np.arange(rows) < rows // 2
    values = rng.normal(size=(rows, 300)) + np.outer(outcome, np.linspace(0, 6, 300)) / rows**0.5
    values[:, ::2], values[:, 0], values[:, 1] = values[:, ::2].round(), 1, np.arange(rows)
    in_one_block = permutation_scan(outcome, values, 500, rng=0, batches=np.arange(rows) % batches).adjusted_p
    monkeypatch.setattr(permutation, "SUM_CELLS", 500 * block_width)
    in_blocks = permutation_scan(outcome, values, 500, rng=0, batches=np.arange(rows) % batches).adjusted_p
    assert in_one_block.tolist() == in_blocks.tolist()


def test_replicates_add_no_evidence():
    outcome, values = simulate_ties_and_missing_values(0)
    rows = np.repeat(np.arange(30), 3)
    thrice = permutation_scan(outcome[rows], values[rows], 200, rng=1, subjects=rows)
    assert thrice.adjusted_p.tolist() == permutation_scan(outcome, values, 200, rng=1).adjusted_p.tolist()


def test_unmixed_batches_are_not_estimable():
    with pytest.raises(NotEstimable, match="not estimable: confounded"):
        permutation_scan(SMALL_OUTCOME, INCREASING_SCORES, batches=SMALL_OUTCOME)


def test_the_least_shuffled_p_of_a_small_study_is_that_of_perfect_separation():
    assert least_shuffled_p(SMALL_OUTCOME, INCREASING_SCORES[[3, 0, 6, 1, 5, 2, 4]], 999, rng=0)[
        0
    ] == pytest.approx(0.05183, abs=5e-6)
