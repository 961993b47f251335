import numpy as np
import pytest
from scipy import stats

from analysis import NotEstimable, bias

BATCH, POSITION = np.arange(96) // 48, np.arange(96.0)


def test_one_batch_gives_the_wilcoxon_test():
    rng = np.random.default_rng(0)
    outcome = rng.random(60) < 0.4
    position = rng.integers(20, size=60) + 4.0 * outcome
    expected = stats.mannwhitneyu(position[outcome], position[~outcome], use_continuity=False)
    result = bias.compare_order_within_batches(outcome, position, np.zeros(60))
    assert result.p == pytest.approx(expected.pvalue, rel=1e-5)
    assert result.auc == pytest.approx(expected.statistic / outcome.sum() / (~outcome).sum())


def test_a_later_batch_with_more_cases_is_no_order_within_batches():
    outcome = np.r_[np.arange(48) % 3 == 1, np.arange(48) % 3 != 1]
    assert bias.assess_order_balance(outcome, POSITION, rng=0).auc > 0.65
    assert bias.compare_order_within_batches(outcome, POSITION, BATCH).auc == pytest.approx(0.5)


def test_unmixed_batches_are_not_estimable():
    with pytest.raises(NotEstimable, match="no batch holds"):
        bias.compare_order_within_batches(BATCH == 1, POSITION, BATCH)


def test_blocks_keep_batches_ties_and_missing_positions_apart():
    position = np.r_[np.arange(32.0), [np.nan] * 16, np.repeat([1.0, 2.0], 24)]
    blocks = bias.assign_run_blocks(np.tile([True, False, False, True], 24), position, BATCH)
    assert blocks.tolist() == np.repeat([1, 2, 0, 3, 4], [16, 16, 16, 24, 24]).tolist()


def test_pairs_with_the_case_always_second_are_confounded():
    with pytest.raises(NotEstimable, match="even within blocks of 4"):
        bias.assign_run_blocks(np.arange(96) % 2 == 1, POSITION, BATCH)


def test_stratified_z_with_missing_values_follows_its_definition():
    rng = np.random.default_rng(1)
    outcome, values, strata = rng.random(96) < 0.5, rng.normal(size=(96, 3)), np.arange(96) // 16
    values[[3, 40, 41], [0, 1, 1]] = np.nan
    expected = []
    for column in values.T:
        shift = variance = 0
        for stratum in range(6):
            rows = (strata == stratum) & ~np.isnan(column)
            m, n = outcome[rows].sum(), (~outcome[rows]).sum()
            shift += stats.rankdata(column[rows])[outcome[rows]].sum() - m * (m + n + 1) / 2
            variance += m * n * (m + n + 1) / 12
        expected.append(shift / variance**0.5)
    assert bias.permutation_scan(outcome, values, 99, rng=0, batches=strata).z == pytest.approx(
        expected, rel=1e-5
    )
