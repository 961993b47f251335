import json
from dataclasses import asdict

import numpy as np
import pytest
from pytest import approx
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from analysis import (
    CompoundScore,
    NotEstimable,
    Recipe,
    compound_score,
    concordance,
    cox_screen,
    hazard_ratio,
    internal_validation,
    risk_groups,
    survival_target,
)
from analysis.discovery.resampling import point632_plus
from analysis.survival.compound import CompoundModel
from tests.analysis.survival.data import load_lung, simulate_survival
from tests.support.shared import load_reference_values


def test_lung():
    time, event, genes, train, names = load_lung()
    expected = load_reference_values()["lung"]
    estimator = CompoundScore(p_below=0.05, test="wald", standardise=False)
    estimator.fit(genes[train], survival_target(time[train], event[train]))
    assert names[list(estimator.model_.selected)].tolist() == expected["chosen_at_wald_p_below_0.05"]
    for part, rows in (("training", train), ("test", ~train)):
        result = concordance(time[rows], event[rows], estimator.predict(genes[rows]))
        assert {"c": result.c, "se": result.se} == approx(expected["z_weighted_score"][part], abs=1e-6)


def test_score_is_the_weighted_sum_of_standardised_features():
    time, event, x = simulate_survival(1, 200, 30, 0.8)
    model, z = compound_score(time, event, x), cox_screen(time, event, x).z[:3]
    standard = (x[:, :3] - x[:, :3].mean(0)) / x[:, :3].std(0, ddof=1)
    assert model.selected == (0, 1, 2)
    assert model.predict(x) == approx(standard @ z)
    assert model.beta == approx(hazard_ratio(time, event, standard @ z).beta)
    assert model.relative_hazard(x) == approx(np.exp(model.beta * standard @ z))
    assert np.bincount(risk_groups(model.predict(x), model.bounds)).tolist() == [67, 67, 66]
    assert compound_score(time, event, -x, Recipe(weight="chi_square")).weights == approx(-(z**2))
    rescaled = x * np.arange(1, 31) + 5
    assert compound_score(time, event, rescaled).predict(rescaled) == approx(standard @ z)


def test_model_is_frozen_plain_data():
    time, event, x = simulate_survival(1, 200, 30, 0.8)
    model = compound_score(time, event, x, Recipe(top=20))
    restored = CompoundModel(**json.loads(json.dumps(asdict(model), allow_nan=False)))
    assert [restored.predict(x[[row]])[0] for row in range(20)] == model.predict(x)[:20].tolist()
    x[4, 0] = np.nan
    with pytest.raises(ValueError, match="missing in row 5"):
        model.predict(x)
    with pytest.raises(ValueError, match="29 features where the model has 30"):
        model.predict(x[:, 1:])


def test_a_separating_feature_is_weighted_by_its_score_statistic():
    model = compound_score(np.arange(1, 7), np.ones(6, bool), [[0, 5]] * 3 + [[1, 5]] * 3, Recipe(top=2))
    assert (model.selected, model.separated, model.beta) == ((0,), (True,), None)
    # Observed less expected is 3 - (3/6 + 2/5 + 1/4), with variance 9/36 + 6/25 + 3/16.
    assert model.weights == approx([-1.85 / 0.6775**0.5])


def test_an_empty_screen_is_no_model():
    time, event, x = simulate_survival(3, 60, 20)
    estimator = CompoundScore(fdr=1e-6).fit(x, y := survival_target(time, event))
    assert estimator.score(x, y) == 0.5
    with pytest.raises(NotEstimable, match="no model"):
        estimator.predict(x)
    result = internal_validation(time, event, x, Recipe(fdr=1e-9), n_resamples=10, rng=1)
    assert (result.apparent, result.point632_plus) == (None, None) and "no model" in result.reason
    assert (result.out_of_bag.c, result.out_of_bag.no_model, result.k_fold.values) == (0.5, 10, (0.5,) * 5)


def test_works_in_a_pipeline_and_a_search():
    time, event, x = simulate_survival(4, 150, 20, 1)
    x[::17, 5] = np.nan
    search = GridSearchCV(
        make_pipeline(SimpleImputer(), CompoundScore()), {"compoundscore__top": [1, 3]}, cv=3
    )
    assert search.fit(x, survival_target(time, event)).best_params_ == {"compoundscore__top": 3}
    with pytest.raises(ValueError, match="survival_target"):
        CompoundScore().fit(x[:, :3], np.column_stack([time, event]))


@pytest.mark.parametrize(("apparent", "out_of_bag", "expected"), [(0.77, 0.68, 0.7051672), (0.9, 0.4, 0.4)])
def test_chens_weighting(apparent, out_of_bag, expected):
    assert point632_plus(apparent, out_of_bag) == approx(expected, abs=1e-7)


def test_validation_removes_the_optimism_of_pure_noise():
    runs = [
        internal_validation(*simulate_survival(seed, 77, 174), Recipe(top=11), n_resamples=15, rng=seed)
        for seed in range(25)
    ]
    assert np.mean([run.apparent for run in runs]) > 0.70
    assert 0.47 < np.mean([run.point632_plus for run in runs]) < 0.54
    for name in ("split", "k_fold"):
        assert np.mean([getattr(run, name).c for run in runs]) == approx(0.5, abs=0.04)


def test_a_real_signal_survives_validation():
    ticks = []
    result = internal_validation(
        *simulate_survival(5, 300, 40, 0.7), n_resamples=20, rng=1, tick=lambda: ticks.append(1)
    )
    time, event, x = simulate_survival(6, 5000, 40, 0.7)
    external = concordance(time, event, result.model.predict(x)).c
    assert (result.k_fold.c, result.point632_plus) == approx((external, external), abs=0.04)
    assert min(result.selected_share[:3]) > 0.8 and len(ticks) == 26


def test_replicates_never_straddle_a_split():
    data, options = simulate_survival(7, 40, 30), {"recipe": Recipe(top=5), "n_resamples": 5, "rng": 2}
    thrice = [values.repeat(3, axis=0) for values in data]
    assert internal_validation(*thrice, subject=np.arange(120) // 3, **options) == internal_validation(
        *data, **options
    )


@pytest.mark.parametrize("censored", [0, 1])
def test_validation_needs_events_but_no_censoring(censored):
    time, _, x = simulate_survival(8, 30, 5)
    event = np.arange(30) >= censored
    assert len(internal_validation(time, event, x, Recipe(top=2), n_resamples=3, rng=1).k_fold.values) == 5
    with pytest.raises(NotEstimable, match="with an event"):
        internal_validation(time, ~event, x)
