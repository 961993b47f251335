import numpy as np
import pytest
from scipy import stats

from analysis import bias
from tests.analysis.bias.data import BATCH, simulate_noise


def test_a_real_marker_is_no_batch_effect_even_in_uneven_batches():
    outcome = np.r_[np.arange(30) < 27, np.arange(30) < 15, np.arange(30) < 3]
    values, design = simulate_noise(20) + 3 * outcome[:, None], BATCH[:, None] == np.arange(3)
    assert bias.assess_nuisance_effect(outcome, values, design).p > 0.05
    values[:, 5] += 3 * (BATCH == 1)
    result = bias.assess_nuisance_effect(outcome, values, design)
    assert (result.affected, result.strongest, result.p < 1e-6) == (1, 5, True)


@pytest.mark.parametrize("columns", [5, 200])
def test_components_agree_with_a_plain_decomposition(columns):
    values = simulate_noise(columns) + BATCH[:, None]
    left, singular, _ = np.linalg.svd(stats.zscore(values, ddof=1), full_matrices=False)
    result = bias.principal_components(values)
    assert np.abs(result.scores) == pytest.approx(np.abs(left * singular)[:, :2])
    assert result.explained == pytest.approx(singular[:2] ** 2 / (singular**2).sum())


@pytest.mark.parametrize("shape", [(30_000, 80), (600, 4_000)])
def test_components_of_a_matrix_in_several_blocks_with_gaps_and_a_constant(shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) + rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])) + 1e3
    values[rng.random(shape) < 0.05] = np.nan
    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    left, singular, _ = np.linalg.svd(stats.zscore(filled, ddof=1), full_matrices=False)
    result = bias.principal_components(np.column_stack([values, np.full((shape[0], 2), [0.1, np.nan])]))
    np.testing.assert_allclose(np.abs(result.scores), np.abs(left * singular)[:, :2], atol=1e-7)
    assert result.explained == pytest.approx(singular[:2] ** 2 / (singular**2).sum())
