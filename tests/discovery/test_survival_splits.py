"""A survival run's estimates keep matched sets together, and fail what the frozen model fails."""

import numpy as np
import pytest

from analysis.discovery.resampling import score_held_out
from analysis.survival.concordance import concordance
from studyvault.discovery.applying import apply
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.survival import fit_survival
from tests.discovery import matched_pairs, sparse_table


def test_no_split_divides_a_matched_set(monkeypatch):
    all_splits = []

    def record_splits(learn, splits, tick):
        all_splits.extend(splits)
        return score_held_out(learn, splits, tick)

    monkeypatch.setattr("analysis.survival.validation.score_held_out", record_splits)
    follow_up = {key: (row + 1.0, row % 2 == 0) for row, key in enumerate(matched_pairs.KEYS)}
    recipe, measurements = Recipe(top=2, folds=3, resamples=4), matched_pairs.simulate_pairs(0)
    _, report = fit_survival(recipe, measurements, None, follow_up, matched_sets=matched_pairs.MATCHED_SETS)
    assert (len(all_splits), report.matched_sets, report.subjects) == (1 + 3 + 4, 30, 60)
    for split in all_splits:
        assert len(split.test) and set(matched_pairs.PAIR[split.train]).isdisjoint(
            matched_pairs.PAIR[split.test]
        )


@pytest.mark.parametrize("missing", ["median", "fail"])
def test_the_estimates_fail_the_subjects_that_the_frozen_model_fails(missing):
    time = np.arange(120) + 200.0 * ~sparse_table.IS_CASE
    follow_up = {key: (time[row], True) for row, key in enumerate(sparse_table.KEYS)}
    recipe = Recipe(top=6, resamples=0, missing=missing)
    frozen, report = fit_survival(recipe, sparse_table.simulate_table(), None, follow_up)
    scores = np.array(apply(frozen, sparse_table.simulate_table()).scores.values, float)
    failed = sparse_table.get_expected_failures(missing)
    assert np.isnan(scores).tolist() == failed.tolist() and report.k_fold.failed == failed.sum()
    expected = concordance(time[~failed], np.ones((~failed).sum(), bool), scores[~failed]).c
    assert report.apparent == pytest.approx(expected)
