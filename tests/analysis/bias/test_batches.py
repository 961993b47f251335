import numpy as np
import pytest
from scipy import stats

from analysis import NotEstimable, bias
from tests.analysis.bias.data import BATCH, OUTCOME, simulate_noise


def test_batch_t_tests_agree_with_scipy_and_skip_a_batch_of_controls():
    outcome, values = OUTCOME & (BATCH < 2), simulate_noise(20)
    values[3, 4] = np.nan
    expected = [
        stats.ttest_ind(values[outcome & (b == BATCH)], values[~outcome & (b == BATCH)], nan_policy="omit")
        for b in (0, 1)
    ]
    result = bias.batch_tests(outcome, values, BATCH)
    agree = expected[0].statistic * expected[1].statistic > 0
    assert result.batches == ["0", "1"]
    assert result.largest_p == pytest.approx(
        np.where(agree, np.maximum(*(item.pvalue for item in expected)), 1)
    )


def test_agreement_needs_one_direction_in_every_batch():
    values = simulate_noise(400) + 5 * BATCH[:, None]
    same, opposed = values.copy(), values.copy()
    same[:, :10] += 1.2 * OUTCOME[:, None]
    opposed[:, :10] += (1.2 * OUTCOME * np.where(BATCH == 1, -1, 1))[:, None]
    result = bias.batch_agreement(OUTCOME, same, BATCH, 199, rng=0)
    assert result.p == 1 / 200
    assert result.expected == pytest.approx(4, rel=0.15)
    assert result.observed == (bias.batch_tests(OUTCOME, same, BATCH).largest_p < result.level).sum()
    assert bias.batch_agreement(OUTCOME, opposed, BATCH, 199, rng=0).p > 0.05


def test_agreement_is_calibrated_where_batch_follows_the_outcome():
    outcome = np.r_[np.arange(30) < 24, np.arange(30) < 15, np.arange(30) < 6]
    p = [
        bias.batch_agreement(outcome, simulate_noise(300, s) + 3 * BATCH[:, None], BATCH, 49, rng=s).p
        for s in range(40)
    ]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_agreement_needs_two_mixed_batches():
    with pytest.raises(NotEstimable, match="two batches"):
        bias.batch_agreement(OUTCOME & (BATCH == 0), simulate_noise(3), BATCH)
