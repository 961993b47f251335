from itertools import islice

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import analysis
from analysis import compare_sensitivities, sensitivity_at_matched_specificity, sensitivity_at_specificity
from analysis.accuracy.bootstrap import resample_aucs
from analysis.accuracy.cuts import find_weighted_cuts
from analysis.accuracy.subjects import compute_effective_size, compute_effective_sizes_above
from tests.analysis.accuracy import oracles
from tests.analysis.accuracy.oracles import A, B, Y, build_study


def test_ties_at_the_cut():
    result = sensitivity_at_specificity(*build_study([1, 2, 3, 4, 4], [4, 4, 4, 5]), 0.8)
    assert (result.sensitivity, result.cut, result.operator, result.achieved_specificity) == (0.25, 4, ">", 1)
    assert result.interpolated == 0.625


@pytest.mark.parametrize(
    ("controls", "specificity", "allowed"), [(10, 0.9, 1), (100, 0.93, 7), (100, 1 - 0.07, 7), (49, 0.98, 0)]
)
def test_the_allowance_is_exact(controls, specificity, allowed):
    result = sensitivity_at_specificity(*build_study(range(controls), [5, 500]), specificity)
    assert (result.allowed, result.cut) == (allowed, controls - 1 - allowed)
    assert (result.note is not None) == (allowed == 0)


@pytest.mark.parametrize(("controls", "has_bound"), [(20, False), (52, False), (130, False), (170, True)])
def test_too_few_controls_to_find_the_cut_give_no_lower_limit(controls, has_bound):
    outcome, score = build_study(range(controls), range(500, 540))
    assert (analysis.sensitivity_interval(outcome, score, rng=1).ci[0] > 0) == has_bound
    # Copies of a specimen locate the cut no better than the specimen does.
    subject = np.arange(len(score)).repeat(3)
    copies = analysis.sensitivity_interval(outcome.repeat(3), score.repeat(3), rng=1, subject=subject)
    assert (copies.ci[0] > 0) == has_bound


def test_two_scores_are_compared_at_one_specificity():
    # The second ties its top three controls with its top three cases, where two false positives are allowed.
    outcome, first = build_study(range(100), [90, 97.5, 98.5, 200])
    test = compare_sensitivities(outcome, first, np.minimum(first, 97), rng=1)
    assert (test.first, test.second) == approx((0.75, 0.75 * 2 / 3))


@pytest.mark.parametrize("seed", range(10))
def test_equals_the_definition(seed):
    outcome, scores, subject = oracles.simulate_study(seed)
    score = scores[:, 0]
    for specificity in (0.5, 0.8, 0.9, 0.98, 1):
        result = sensitivity_at_specificity(outcome, score, specificity)
        assert result.cut == oracles.find_cut(outcome, score, specificity)
        assert result.sensitivity == oracles.compute_sensitivity(outcome, score, specificity)
    weights = np.random.default_rng(seed).poisson(0.2 + seed % 3, (6, len(score))) + (score == score.min())
    allowed = np.arange(6) * weights.sum(axis=1) // 6
    expected = [np.sort(score.repeat(row))[-1 - k] for row, k in zip(weights, allowed, strict=True)]
    assert list(find_weighted_cuts(score, weights, allowed)) == expected
    missed = np.arange(len(subject) + 1)
    assert compute_effective_sizes_above(subject, missed) == approx(
        [compute_effective_size(missed[:-1] >= k, subject) for k in missed]
    )


def test_the_interval_is_the_exact_mixture_of_betas():
    rng = np.random.default_rng(0)
    controls, cases = np.sort(rng.normal(size=200)), rng.normal(2, 1, 40)
    # The cut's rank from the top is a Binomial(200, 0.02) count, or one more. At rank 0 no case is called.
    ranks = np.arange(201)
    probability = (stats.binom.pmf(ranks, 200, 0.02) + stats.binom.pmf(ranks - 1, 200, 0.02)) / 2
    called = (cases > controls[::-1, None]).sum(axis=1)
    for interval in (
        analysis.sensitivity_interval(*build_study(controls, cases), n_resamples=40_000, rng=1).ci,
        analysis.bootstrap_accuracy(*build_study(controls, cases), n_resamples=40_000, rng=1).sensitivity_ci,
    ):
        below = [
            probability[0] + probability[1:] @ stats.beta.cdf(limit, called + 0.5, 40 - called + 0.5)
            for limit in interval
        ]
        assert below == approx([0.025, 0.975], abs=0.003)


@pytest.mark.parametrize(("seed", "clustered"), [(0, False), (1, False), (2, True), (3, True)])
def test_resampling_equals_drawing_rows(seed, clustered):
    outcome, scores, subject = oracles.simulate_study(seed, max_rows=300)
    order = scores[:, 0].argsort()
    outcome, (a, b, _), subject = outcome[order], scores[order].T, subject[order] if clustered else None
    call, draws = b > 1, []
    for i in islice(oracles.iterate_resampled_rows(np.random.default_rng(0), outcome, subject), 600):
        y, controls = outcome[i], np.sort(a[i][~outcome[i]])[::-1]
        allowed = call[i][~y].sum()
        cut = controls[allowed]
        tie_fraction = (allowed - np.sum(controls > cut)) / np.sum(controls == cut)
        first, second = (sensitivity_at_specificity(y, x[i], 0.875).interpolated for x in (a, b))
        draws.append(
            (
                oracles.compute_win_matrix(y, a[i]).mean(),
                first - second,
                call[i][y].mean() - np.mean(a[i][y] > cut) - tie_fraction * np.mean(a[i][y] == cut),
            )
        )
    areas, paired, matched = np.transpose(draws)
    numbers = subject if subject is None else np.unique(subject, return_inverse=True)[1]
    result = resample_aucs(outcome, a, numbers, 4000, np.random.default_rng(1))
    assert stats.ks_2samp(result, areas).pvalue > 0.001
    assert compare_sensitivities(outcome, a, b, 0.875, rng=1, subject=subject).se == approx(
        paired.std(), rel=0.1
    )
    assert sensitivity_at_matched_specificity(outcome, call, a, rng=1, subject=subject).se == approx(
        matched.std(), rel=0.1
    )


def test_the_compiled_resamples_of_two_and_two_have_their_exact_chances():
    areas = resample_aucs(
        np.array([0, 1, 0, 1], bool), np.arange(4.0), None, 16_000, np.random.default_rng(0)
    )
    # The AUC is 1 less the share of draws that are the low case, times the share that are the high control.
    values, counts = np.unique(areas, return_counts=True)
    assert list(values) == [0, 0.5, 0.75, 1]
    assert stats.chisquare(counts, [1000, 4000, 4000, 7000]).pvalue > 0.001


def test_a_perfect_marker_keeps_intervals_with_width():
    result = analysis.bootstrap_accuracy(*build_study(range(100), range(200, 230)), rng=1)
    assert (
        result.auc_ci[0] < result.auc_ci[1] == 1 and result.sensitivity_ci[0] < result.sensitivity_ci[1] == 1
    )


def test_a_seed_gives_one_answer_at_any_thread_count(monkeypatch):
    outcome, scores, _ = oracles.simulate_study(0, max_rows=12_000)
    results = []
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(analysis.bootstrap_accuracy(outcome, scores[:, 0], rng=7))
    assert results[0] == results[1] == results[2] != analysis.bootstrap_accuracy(outcome, scores[:, 0], rng=8)


def test_a_result_can_be_repeated_from_the_seed_that_it_records():
    first = analysis.sensitivity_interval(Y, A, 0.8, rng=np.random.default_rng(3))
    assert analysis.sensitivity_interval(Y, A, 0.8, rng=first.seed) == first


def test_a_score_against_its_own_transform():
    test = compare_sensitivities(Y, A, np.log(A), 0.8, rng=1)
    assert (test.difference, test.p, test.ci) == (0, 1, None)


def test_the_score_moves_to_the_specificity_of_the_calls():
    result = sensitivity_at_matched_specificity(Y, B >= 7, A, rng=1)
    assert (result.specificity, result.first, result.cut, result.second) == (0.8, 0.6, 4, 1)
    assert result.difference == approx(-0.4)


def test_a_tie_at_the_matched_cut_does_not_count_against_the_score():
    outcome, score = build_study([1, 2, 3, 4, 4], [4, 4, 4, 5])
    result = sensitivity_at_matched_specificity(outcome, [0, 0, 0, 0, 1, 1, 1, 0, 0], score, rng=1)
    assert (result.cut, result.achieved_specificity, result.second) == (4, 1, 0.625)


def test_calls_that_are_all_positive_leave_no_cut():
    result = sensitivity_at_matched_specificity(Y, np.ones(10, bool), A, rng=1)
    assert (result.cut, result.second, result.achieved_specificity, result.p) == (None, 1, 0, 1)
