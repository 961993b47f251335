import numpy as np
import pytest

from analysis import NotEstimable, concordance, point632_plus
from analysis.discovery.panel import Method, fit_panel
from analysis.discovery.resampling import (
    build_batch_splits,
    build_folds,
    compute_mean_metric,
    draw_bootstrap_splits,
    score_held_out,
)
from analysis.discovery.training import TrainingData
from analysis.discovery.validation import cross_validate_panel, summarise_performance
from tests.support.permuted_outcomes import compute_permuted_aucs

SUBJECT = np.repeat(np.arange(8), 3)
OUTCOME = SUBJECT < 4


@pytest.mark.parametrize("count", [4, 10])
def test_one_subject_of_each_class_a_fold(count):
    for seed in range(30):
        splits = build_folds(OUTCOME, SUBJECT, count, rng=seed)
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(24))
        for split in splits:
            assert len(set(SUBJECT[split.test])) == 2 and OUTCOME[split.test].sum() == 3
            assert sorted([*split.train, *split.test]) == list(range(24))


def test_subjects_with_both_outcomes_leave_no_fold_without_a_class():
    subject, outcome = np.array([0, 0, 1, 1, 2, 3, 4, 5]), np.array([0, 1, 0, 1, 1, 0, 0, 0])
    for seed in range(30):
        assert [set(outcome[split.test]) for split in build_folds(outcome, subject, rng=seed)] == [{0, 1}] * 3


def test_one_case_cannot_be_cross_validated():
    with pytest.raises(NotEstimable, match="two subjects of each class"):
        build_folds([0, 0, 0, 1, 1], [1, 2, 3, 4, 4])


def test_bootstrap_draws_whole_subjects():
    for split in draw_bootstrap_splits(OUTCOME, SUBJECT, 40, rng=0):
        assert len(split.train) == 24 and OUTCOME[split.train].sum() == 12
        assert set(SUBJECT[split.test]) == set(range(8)) - set(SUBJECT[split.train])
        assert set(OUTCOME[split.test]) == {True, False}


def test_a_held_out_batch_takes_its_subjects_with_it():
    first, second = build_batch_splits(["a", "a", "b", "b"], [1, 2, 2, 3])
    assert (first.name, first.train.tolist(), first.test.tolist()) == ("a", [3], [0, 1])
    assert second.train.tolist() == [0]


@pytest.mark.parametrize(
    ("apparent", "out_of_bag", "expected"),
    [(0.77, 0.68, 0.7051672), (0.9, 0.4, 0.4), (0.5, 0.4, 0.4368), (0.7, 0.8, 0.7632)],
)
def test_point632_plus(apparent, out_of_bag, expected):
    assert point632_plus(apparent, out_of_bag) == pytest.approx(expected, abs=1e-7)


def test_another_metric_can_use_the_resampling():
    time, event = np.arange(1.0, 41), np.arange(40) % 4 > 0
    held_out = score_held_out(
        lambda train: lambda rows: -time[rows], draw_bootstrap_splits(event, count=3, rng=0)
    )
    assert compute_mean_metric(lambda rows, risk: concordance(time[rows], event[rows], risk).c, held_out) == 1


def test_held_out_outcomes_never_reach_their_scores():
    generator = np.random.default_rng(0)
    x, outcome = generator.normal(size=(40, 30)), np.arange(40) % 2 == 0
    [split, *_] = build_folds(outcome, rng=0)
    flipped = outcome ^ np.isin(np.arange(40), split.test)
    first, second = (
        cross_validate_panel(Method(), TrainingData(y, x, np.arange(40)), [split], 1)[0]
        for y in (outcome, flipped)
    )
    assert np.array_equal(first[0].scores, second[0].scores)


def test_noise_with_repeated_specimens_averages_a_half():
    aucs = compute_permuted_aucs(Method(most_features=2, folds=3), 20)
    assert aucs.mean() == pytest.approx(0.5, abs=0.08)


def test_the_cutoff_holds_on_new_controls_though_the_model_overfits():
    generator, outcome, specificities = np.random.default_rng(0), np.arange(120) < 40, []
    for seed in range(8):
        x = generator.normal(size=(120, 100)) + np.outer(outcome, np.arange(100) < 3)
        panel = fit_panel(
            Method("none", "plsda", specificity=0.9), TrainingData(outcome, x, np.arange(120)), seed
        )
        specificities.append(np.mean(panel.score(generator.normal(size=(1000, 100))) <= panel.cutoff))
    assert np.mean(specificities) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("model", ["logistic", "stepwise", "plsda", "forest"])
def test_the_cutoff_suits_the_final_model_when_folds_differ_in_their_share_of_cases(model):
    outcome, generator = np.arange(23) < 11, np.random.default_rng(0)
    x = generator.normal(size=(23, 3)) + np.outer(outcome, [12, 0, 0])
    panel = fit_panel(Method(model=model, folds=3, trees=20), TrainingData(outcome, x, np.arange(23)), 0)
    assert (panel.score(np.array([[-2.0, 0, 0], [10, 0, 0]])) > panel.cutoff).tolist() == [False, True]


def test_an_empty_selection_counts_as_a_half():
    data = TrainingData(OUTCOME, np.ones((24, 2)), SUBJECT)
    held_out, _ = cross_validate_panel(Method(), data, build_folds(OUTCOME, SUBJECT, rng=0), 0)
    assert summarise_performance(OUTCOME, held_out).aucs == [0.5] * 4
