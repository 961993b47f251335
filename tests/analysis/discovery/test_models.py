import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import analysis
from analysis.discovery.forest import fit_random_forest
from analysis.discovery.linear import fit_ridge_logistic
from analysis.discovery.ranking import compute_merits, select_best_per_bin, sort_by_merit
from analysis.spectra.simulation import simulate_spectra


@pytest.mark.parametrize(
    "estimator",
    [
        analysis.QualityMask(highest_mean=0.5),
        analysis.TopFeatures(binned=True),
        analysis.PenalisedLogistic(),
        analysis.StepwiseDiscriminant(),
        analysis.PLSDA(),
        analysis.RandomForest(10),
        analysis.TunedPanel(folds=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_scikit_learns_checks(estimator):
    assert any(check["status"] == "passed" for check in check_estimator(estimator, on_skip=None))


def test_steps_work_in_a_users_pipeline():
    outcome = np.arange(18) % 2
    abundance = 1 + 9 * np.outer(outcome, np.arange(20) == 4)
    truth = simulate_spectra(18, points=1500, peaks=20, width=6, abundance=abundance, rng=1)
    steps = analysis.SpectrumPreprocessor(truth.mz), analysis.TopFeatures("selectivity_ratio", 1, scale=True)
    pipeline = make_pipeline(*steps, analysis.PLSDA(1))
    assert cross_val_score(pipeline, truth.spectra, outcome, cv=3, scoring="roc_auc").mean() == 1
    [name] = pipeline.fit(truth.spectra, outcome)[:-1].get_feature_names_out()
    assert float(name) == pytest.approx(truth.masses[4], rel=0.004)


@pytest.mark.parametrize("columns", [4, 25, 70])
@pytest.mark.parametrize("large_side", [10, 1000])
def test_ridge_matches_scikit_learn_even_when_the_classes_separate(columns, large_side, monkeypatch):
    monkeypatch.setattr("analysis.discovery.pls.MAX_GRAM_SIZE", large_side)
    outcome = np.arange(30) < 10
    x = np.random.default_rng(0).normal(5, np.arange(1, columns + 1), (30, columns))
    x[:, 0] += 20 * outcome
    for penalty, fit in zip((1, 0.001), fit_ridge_logistic(outcome, x, (1, 0.001)), strict=True):
        peer = make_pipeline(
            StandardScaler(), LogisticRegression(alpha=30 * penalty, solver="newton-cg", tol=1e-12)
        )
        assert fit.score(x) == pytest.approx(peer.fit(x, outcome).decision_function(x), abs=1e-6)


def test_a_tree_splits_where_scikit_learns_does():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(200, 3)).round(1)
    outcome = x[:, 1] + generator.normal(size=200) > 0
    # With one subject every row is in the bag, and covariates are all offered at every split.
    tree = fit_random_forest(outcome, x, np.zeros(200, int), trees=1, covariates=3, rng=0)
    peer = DecisionTreeRegressor(random_state=0).fit(x, outcome)
    assert (tree.feature[0], tree.value[0]) == pytest.approx((peer.tree_.feature[0], peer.tree_.threshold[0]))
    assert tree.score(x) == pytest.approx(peer.predict(x))


def test_forest_is_as_accurate_as_scikit_learns():
    x = np.random.default_rng(0).normal(size=(1200, 6))
    outcome = x[:, 0] * x[:, 1] + x[:, 2] / 2 > 0
    forest = fit_random_forest(outcome[:200], x[:200], np.arange(200), trees=100, rng=0)
    forest.check(6)
    peer = (
        RandomForestClassifier(100, random_state=0).fit(x[:200], outcome[:200]).predict_proba(x[200:])[:, 1]
    )
    assert analysis.auc(outcome[200:], forest.score(x[200:])) == pytest.approx(
        analysis.auc(outcome[200:], peer), abs=0.02
    )


def test_covariates_are_favoured_over_many_features():
    outcome = np.arange(40) < 20
    x = np.column_stack([np.random.default_rng(0).normal(size=(40, 899)), outcome])

    def get_root_frequency(**options):
        forest = fit_random_forest(outcome, x, np.arange(40), trees=400, rng=0, **options)
        return np.mean(np.array(forest.feature)[forest.roots] == 899)

    assert get_root_frequency() == pytest.approx(30 / 900, abs=0.03)
    assert get_root_frequency(covariates=1) == 1
    assert get_root_frequency(covariates=1, covariate_share=0.02) == pytest.approx(1 - 0.98**30, abs=0.07)


def test_ranking_across_batches_ignores_a_batch_effect_and_a_reversal():
    batch = np.repeat([0, 1, 2], 20)
    outcome = (np.arange(60) % 2 == 0) & (batch < 2)
    effects = np.column_stack([50 * (batch < 2), 9 * outcome * (1 - 2 * batch), 2 * outcome + 30 * batch])
    x = effects + np.random.default_rng(0).normal(size=(60, 3))
    order = sort_by_merit(compute_merits("batches", outcome, x, batches=batch)).tolist()
    assert order[0] == 2 and 1 not in order


def test_adjacent_points_give_only_their_best():
    points = np.array([10, 11, 12, 20, 21, 30])
    assert select_best_per_bin(np.array([4, 1, 0, 3, 5, 2]), points, 3).tolist() == [4, 1, 5]
