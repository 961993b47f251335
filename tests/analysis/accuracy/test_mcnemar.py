from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import mcnemar


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 0), (3, 9), (4, 4), (700, 600), (200, 3)])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_mcnemar_is_the_binomial_test(wins, losses, alternative):
    first, second = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [wins, losses, 6, 2], axis=1)
    expected = stats.binomtest(wins, wins + losses, alternative=alternative).pvalue if wins else 1
    for case in (True, False):
        both = mcnemar(np.full(len(first), case), first == case, second == case, alternative=alternative)
        test, empty = (both.sensitivity, both.specificity)[:: 1 if case else -1]
        assert (test.only_first, test.only_second) == (wins, losses)
        assert test.p == approx(expected, rel=1e-9, abs=0)
        assert test.ci[0] < test.difference < test.ci[1]
        assert empty.p is None


@pytest.mark.parametrize("seed", range(5))
def test_mcnemar_by_subject_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    (first, second), subject = rng.random((2, 30)) < [[0.7], [0.4]], rng.integers(8, size=30)
    lead = first.astype(int) - second
    totals = np.array(list(product([1, -1], repeat=8)))[:, subject] @ lead
    test = mcnemar(np.ones(30, bool), first, second, subject=subject).sensitivity
    assert test.p == approx(np.mean(np.abs(totals) >= abs(lead.sum())))
