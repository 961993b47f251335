import json

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from analysis import (
    NotEstimable,
    auc,
    compare_histories,
    compare_screening,
    evaluate_screening,
    fit_peb,
    match_histories,
)
from analysis.serial.matching import compute_history_features
from analysis.serial.peb import Peb
from tests.support.serial import load_caret, score_by_definition
from tests.support.shared import get_shared_path


def test_fit_matches_nlme_on_caret():
    subject, outcome, _, psa = load_caret()
    expected = json.loads(get_shared_path("reference/prognosis.json").read_text())["caret_peb"]
    assert vars(fit_peb(np.log(psa[outcome == 0]), subject[outcome == 0])) == pytest.approx(
        expected, abs=1e-6
    )


def test_fit_at_the_boundary_and_without_information():
    # Equal subject means give the sample's mean and variance.
    assert vars(fit_peb([1, 3, 1, 3], [0, 0, 1, 1])) == pytest.approx(
        {"mean": 2, "between_variance": 0, "within_variance": 4 / 3}
    )
    for values, subject in ([1, 2], [0, 0]), ([1, 2], [0, 1]), ([0.1] * 3 + [2], [0, 0, 0, 1]), ([], []):
        with pytest.raises(NotEstimable):
            fit_peb(values, subject)


def test_scores_follow_the_definition_and_ignore_later_draws():
    rng, rule = np.random.default_rng(0), Peb(0.3, 0.5, 0.1)
    values, subject, time = rng.normal(size=40), np.repeat(np.arange(8), 5), np.tile(np.arange(5), 8)
    expected = np.concatenate([score_by_definition(row, 0.3, 0.5, 0.1) for row in values.reshape(8, 5)])
    order = rng.permutation(40)
    assert rule.score_draws(values[order], subject[order], time[order]) == pytest.approx(expected[order])
    altered = rule.score_draws(np.where(time > 2, 1e300, values), subject, time)
    assert (altered == rule.score_draws(values, subject, time))[time <= 2].all()
    with_gap = rule.score_draws([1, np.nan, 2], [0, 0, 0], [0, 1, 2])
    assert with_gap[[0, 2]] == pytest.approx(score_by_definition([1, 2], 0.3, 0.5, 0.1))
    with pytest.raises(ValueError, match="time must differ"):
        rule.score_draws([1, 2], [0, 0], [3, 3])


def test_screening_counts_windows_and_lead_time():
    # Case a is first positive before the window, b only outside it, and c only after diagnosis.
    subject, call = list("aaabbccxxyy"), [1, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0]
    days = np.array([900, 500, 100, 800, 200, 50, -10, *[np.nan] * 4])
    result = evaluate_screening(
        np.arange(11) < 7, call, subject, time_to_diagnosis=days, in_window=days <= 365
    )
    rates = result.screen_specificity, result.subject_specificity, result.subject_sensitivity
    assert [(rate.count, rate.total) for rate in rates] == [(2, 4), (1, 2), (1, 3)]
    assert (result.lead_time.estimate, result.lead_time.ci) == (900, None)


def test_lead_time_interval_is_from_order_statistics():
    # With 20 values, the 95% interval of a median runs from the 6th to the 15th.
    days = np.arange(1, 21)
    assert evaluate_screening([1] * 20, [1] * 20, days, time_to_diagnosis=days).lead_time.ci == (6, 15)


@pytest.mark.parametrize("specificity", [None, 0.95])
def test_equal_rules_rarely_show_a_gain(specificity):
    rng, subject = np.random.default_rng(1), np.repeat(np.arange(140), 3)
    outcome, false_count = subject < 60, 0
    for _ in range(150):
        score, marker = rng.normal(size=(2, 140))[:, subject] + rng.normal(size=(2, 420)) + 1.8 * outcome
        result = compare_screening(
            outcome,
            score if specificity else score > 2.3,
            marker,
            subject,
            specificity=specificity,
            n_resamples=100,
            rng=rng,
        )
        assert result.rule.screen_specificity.count == result.threshold.screen_specificity.count
        false_count += not result.sensitivity_gain.ci[0] <= 0 <= result.sensitivity_gain.ci[1]
    assert 1 <= false_count <= 13


def simulate_histories(seed):
    """Visits are about yearly, and a case's stop at diagnosis."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(900), np.concatenate([rng.integers(1, 6, 300), rng.integers(4, 9, 600)]))
    return subject < 300, subject, np.cumsum(rng.integers(335, 395, len(subject)))


def predict_from_structure(training, hidden):
    """Return the AUC, on the subjects of `hidden`, of a forest that learnt length and spacing from `training`."""
    datasets = []
    for outcome, subject, time in (training, hidden):
        rows = np.unique(subject, return_index=True)[1]
        datasets.append((compute_history_features(subject, time)[rows], outcome[rows]))
    forest = ExtraTreesClassifier(20, min_samples_leaf=3, random_state=0).fit(*datasets[0])
    return auc(datasets[1][1], forest.predict_proba(datasets[1][0])[:, 1])


def test_matched_histories_predict_hidden_outcomes_at_chance():
    cohorts = [simulate_histories(seed) for seed in (2, 3)]
    assert predict_from_structure(*cohorts) > 0.85
    assert compare_histories(*cohorts[0])["number of draws"] < 1e-10
    masks = [match_histories(*cohort) for cohort in cohorts]
    assert masks[0][cohorts[0][0]].all()
    matched = [[column[mask] for column in cohort] for cohort, mask in zip(cohorts, masks, strict=True)]
    assert predict_from_structure(*matched) == pytest.approx(0.5, abs=0.05)
    assert min(compare_histories(*matched[0]).values()) > 0.01
