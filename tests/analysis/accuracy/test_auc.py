import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis import auc, auc_interval, delong, orient, unpaired_delong
from analysis.accuracy import ranks
from tests.analysis.accuracy import oracles
from tests.analysis.accuracy.oracles import A, B, Y, build_study


def test_two_small_markers():
    fit = delong(Y, np.c_[A, B])
    assert fit.auc == approx([0.92, 0.64])
    assert fit.covariance == approx(np.array([[0.0088, 0.0056], [0.0056, 0.0432]]))
    assert (fit.compare(0, 1).z, fit.compare(0, 1).p) == approx((1.3862066, 0.16568384))


def test_one_sided_test_follows_the_declared_direction():
    fit = delong(Y, np.column_stack([orient(-score, "lower") for score in (A, B)]))
    assert fit.compare(0, 1, alternative="greater").p == approx(0.0828419)
    assert fit.compare(0, 1, alternative="less").p == approx(1 - 0.0828419)


def test_copies_of_a_row_under_one_subject_add_nothing():
    once, rows = delong(Y, np.c_[A, B]), np.arange(10).repeat(3)
    thrice = delong(Y[rows], np.c_[A, B][rows], subject=[f"man {row}" for row in rows])
    assert thrice.covariance[0, 0] == approx(0.0088)
    assert thrice.estimate().ci == approx(once.estimate().ci)
    assert thrice.compare(0, 1).p == approx(0.16568384)


def test_a_variance_that_rests_on_one_subject_lowers_the_limit():
    # Twenty cases with one or two draws. All are above the controls, except the last case's single draw.
    subject = np.r_[np.arange(40), 40 + np.arange(29) % 19, 59]
    outcome, score = build_study(range(40), [*range(50, 79), 29.5])
    result, table = auc_interval(outcome, score, subject=subject), oracles.compute_win_matrix(outcome, score)
    squares = [
        np.bincount(labels - labels.min(), placements - table.mean()) ** 2 / len(labels) ** 2
        for labels, placements in (
            (subject[outcome], table.mean(axis=1)),
            (subject[~outcome], table.mean(axis=0)),
        )
    ]
    df = 2 * sum(map(np.sum, squares)) ** 2 / sum(len(values) * values.var() for values in squares)
    assert df < 5 < result.degrees_of_freedom
    # The limit is t of its own standard errors, by Newcombe's formula, below the estimate.
    (m, n), low = delong(outcome, score, subject=subject).effective_sizes[0], result.ci[0]
    spread = 1 + ((m + n) / 2 - 1) * ((1 - low) / (2 - low) + low / (1 + low))
    assert (result.auc - low) / np.sqrt(low * (1 - low) * spread / (m * n)) == approx(stats.t.ppf(0.975, df))


def test_a_marker_equals_its_logarithm():
    fit = delong(Y, np.c_[A, np.log(A)])
    test = fit.compare(0, 1)
    assert (test.difference, test.p, test.ci, fit.all_equal().p) == (0, 1, None, 1)


def test_a_copied_marker_adds_no_degree_of_freedom():
    test = delong(Y, np.c_[A, B, np.log(A)]).all_equal()
    assert (test.chi2, test.df) == approx((1.3862066**2, 1))
    assert test.p == approx(2 * stats.t.sf(1.3862066, 4))


@pytest.mark.parametrize(
    ("controls", "cases", "expected"),
    [
        ([3, 5, 6], [1, 2, 4], 1 / 9),
        ([1e-12, 2e-12], [3e-12, 4e-12], 1),
        ([1, 2, 2], [2, 2, 3], 7 / 9),
        ([0.0], [-0.0], 0.5),
    ],
)
def test_small_areas(controls, cases, expected):
    assert auc(*build_study(controls, cases)) == expected


def test_equal_scores_with_cases_first():
    assert auc(Y[::-1], np.ones(10)) == 0.5


def test_a_perfect_marker_has_an_interval_with_width():
    result = auc_interval(*build_study([1e-12, 2e-12], [3e-12, 4e-12]))
    assert result.se is None and "zero" in result.reason
    assert 0 < result.ci[0] < 0.5 and result.ci[1] == 1
    assert auc_interval(*build_study([1, 2], [3, 4]), method="wald").ci is None


def test_one_case_has_no_variance():
    fit = delong(*build_study([1, 2, 3], [2.5]))
    assert (fit.auc[0], fit.covariance, fit.estimate().ci) == (2 / 3, None, None)
    assert "two subjects" in fit.estimate().reason


def test_perfect_against_constant_has_no_p():
    fit = delong(Y, np.c_[np.arange(10), np.ones(10)])
    for test in (fit.compare(0, 1), fit.all_equal()):
        assert test.p is None and "zero" in test.reason


def test_the_default_interval_is_the_envelope():
    # Newcombe's limits are the outermost AUCs within 1.96 of their own standard errors of 0.92.
    theta = np.linspace(0, 1, 1_000_001)
    variance = theta * (1 - theta) * (1 + 4 * (1 - theta) / (2 - theta) + 4 * theta / (1 + theta)) / 25
    score = theta[(theta - 0.92) ** 2 <= 1.959964**2 * variance]
    odds = 0.92 / 0.08 * np.exp(np.array([-1, 1]) * 1.959964 * 0.0088**0.5 / (0.92 * 0.08))
    both = np.r_[score, odds / (1 + odds)]
    assert auc_interval(Y, A).ci == approx((both.min(), both.max()), abs=2e-6)
    assert auc_interval(Y, -A).ci == approx((1 - both.max(), 1 - both.min()), abs=2e-6)


def test_unpaired_is_welchs_test():
    test = unpaired_delong(auc_interval(Y, A), auc_interval(Y, B))
    expected = stats.ttest_ind_from_stats(0.92, (5 * 0.0088) ** 0.5, 5, 0.64, (5 * 0.0432) ** 0.5, 5, False)
    assert (test.z, test.p) == approx(tuple(expected))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_equals_the_quadratic_version(seed, compiled, monkeypatch):
    if compiled:
        monkeypatch.setattr(ranks, "MIN_PARALLEL_ROWS", 0)
    outcome, scores, subject = oracles.simulate_study(seed)
    fit = delong(outcome, scores)
    assert [auc(outcome, score) for score in scores.T] == list(fit.auc)
    assert fit.auc == approx(
        [oracles.compute_win_matrix(outcome, score).mean() for score in scores.T], abs=1e-14
    )
    assert fit.covariance == approx(oracles.compute_delong_covariance(outcome, scores), abs=1e-14)
    expected = [
        [oracles.compute_obuchowski_covariance(outcome, a, b, subject) for a in scores.T] for b in scores.T
    ]
    assert delong(outcome, scores, subject=subject).covariance == approx(np.array(expected), abs=1e-14)
