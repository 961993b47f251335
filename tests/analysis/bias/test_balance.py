from math import comb

import numpy as np
import pytest
from scipy import stats

from analysis import bias
from tests.analysis.bias.data import BATCH, OUTCOME


def test_levels_against_scipy_and_an_exact_count():
    outcome = np.r_[np.arange(30) < 22, np.arange(30) < 15, np.arange(30) < 8]
    expected = stats.chi2_contingency([[22, 15, 8], [8, 15, 22]]).pvalue
    assert 10 ** bias.assess_level_balance(outcome, BATCH).log10_p == pytest.approx(expected)
    sparse = bias.assess_level_balance([1, 1, 1, 0, 0, 0, 0, 0, 0], list("aaabbbccc"), rng=0)
    assert sparse.confounded
    assert 10**sparse.log10_p == pytest.approx(3 / comb(9, 3), rel=0.4)


def test_a_label_for_each_tube_is_not_confounding():
    result = bias.assess_level_balance(OUTCOME, np.arange(90), rng=0)
    assert (result.confounded, result.log10_p) == (False, 0)


def test_clustering_without_a_trend_is_detected():
    result = bias.assess_order_balance([0] * 5 + [1] * 10 + [0] * 5, np.arange(20))
    # Two orders have 2 runs, and 9 + 9 have 3.
    assert (result.auc, result.runs) == (0.5, 3)
    assert 10**result.log10_p == pytest.approx(2 * 20 / comb(20, 10))


def test_tied_positions_do_not_inherit_the_order_of_the_rows():
    assert bias.assess_order_balance(np.arange(90) < 45, np.arange(90) % 3, rng=0).log10_p > -1


def test_missingness_is_an_exact_tail():
    log10_p = bias.compute_missingness_log10_p(OUTCOME, np.array([10, 5, 0]), np.array([0, 5, 10]))
    extreme_p = 2 * comb(45, 10) / comb(90, 10)
    assert 10**log10_p == pytest.approx([extreme_p, 1, extreme_p])
