"""Fitting a model on a binary outcome."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from analysis.bias.replicates import variance_components
from studyvault.discovery.applying import apply
from studyvault.discovery.features import build_empty_measurements, build_raw_features
from studyvault.discovery.fitting import fit
from studyvault.discovery.inputs import prepare_inputs
from studyvault.discovery.presenters.preprocessing import describe_stages
from studyvault.discovery.presenters.runs import compare_runs, describe_run
from studyvault.discovery.recipe import MODELS, SELECTIONS, Recipe
from studyvault.discovery.report import RunReport
from studyvault.display import Chart, text
from studyvault.display.charts import render_svg
from studyvault.records.measurements import Measurements
from tests.discovery.simulated import (
    AGE,
    COVARIATES,
    KEYS,
    OUTCOMES,
    build_quick_recipe,
    simulate_markers,
    simulate_planted_spectra,
)
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path, load_reference_values

BATCHES = {key: "AB"[index // 2 % 2] for index, key in enumerate(KEYS)}

# The PEB rule needs serial draws, and has its own tests.
PANEL_MODELS = [name for name in MODELS if name != "peb"]


@pytest.fixture(scope="module")
def peaks_run():
    return fit(build_quick_recipe(resamples=3), simulate_planted_spectra()[0], None, OUTCOMES)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("model", PANEL_MODELS)
def test_the_frozen_file_reproduces_the_run_and_scores_new_specimens(selection, model):
    recipe = build_quick_recipe(selection=selection, model=model, covariates=["age", "site"])
    frozen, report = fit(recipe, simulate_markers(), COVARIATES, OUTCOMES, batches=BATCHES)
    predictions = apply(frozen.model_dump_json(), simulate_markers(), COVARIATES)
    scores, calls, apparent = (
        np.array(predictions.scores.values),
        np.array(predictions.calls),
        report.estimates.apparent,
    )
    assert (apparent.cases_called, apparent.controls_cleared) == (calls[:32:2].sum(), (~calls[1:32:2]).sum())
    assert apparent.auc == np.mean(np.sign(scores[:32:2, None] - scores[1:32:2]) + 1) / 2
    assert np.mean(scores[32::2, None] > scores[33::2]) > 0.9
    assert RunReport.model_validate_json(report.model_dump_json()) == report


@pytest.mark.parametrize("features", ["peaks", "points"])
def test_finds_the_planted_peak(features):
    measurements, planted_mz = simulate_planted_spectra()
    frozen, _ = fit(build_quick_recipe(features=features), measurements, None, OUTCOMES)
    assert float(frozen.features[0].name) == pytest.approx(planted_mz, rel=0.006)
    scores = np.array(apply(frozen, measurements, keys=KEYS[32:]).scores.values)
    assert np.mean(scores[::2, None] > scores[1::2]) > 0.95


def test_specimens_without_outcomes_and_the_order_of_rows_change_nothing(peaks_run):
    measurements = simulate_planted_spectra()[0]
    values = measurements.values.copy()
    values[32:] = np.nan
    shuffled = replace(measurements, keys=KEYS[::-1], values=values[::-1])
    assert fit(build_quick_recipe(resamples=3), shuffled, None, dict(reversed(OUTCOMES.items()))) == peaks_run


def test_a_score_does_not_depend_on_the_other_specimens(peaks_run):
    measurements = simulate_planted_spectra()[0]
    together = apply(peaks_run[0], measurements).scores.values
    assert [apply(peaks_run[0], measurements, keys=[key]).scores.values[0] for key in KEYS[40:]] == together[
        40:
    ]


def test_a_bad_replicate_is_named_and_the_other_replicate_is_used():
    measurements = simulate_planted_spectra()[0]
    values = np.vstack([measurements.values, np.zeros(1500)])
    values[1] = 7
    measurements = replace(measurements, keys=[*KEYS, "S00"], values=values, runs=[], replicates=[])
    frozen, report = fit(build_quick_recipe(), measurements, None, OUTCOMES | {"lost": True})
    assert [(bad.key, bad.replicate) for bad in report.spectra.bad] == [("S00", 2), ("S01", 1)]
    assert report.failed == {"S01": "the spectrum is flat", "lost": "it has no measurements"}
    predictions = apply(frozen, measurements, keys=["S01", "S00", "lost"])
    assert predictions.failed == ["the spectrum is flat", None, "it has no measurements"]
    assert predictions.calls == [None, True, None] and predictions.scores.values[::2] == [None, None]
    assert apply(frozen, measurements, keys=["S01"]).failed == ["the spectrum is flat"]


def test_a_batch_of_controls_gives_specificity_and_no_auc():
    batches = BATCHES | dict.fromkeys(KEYS[1:12:2], "C")
    _, report = fit(build_quick_recipe(), simulate_markers(), None, OUTCOMES, batches=batches)
    a, b, c = report.estimates.batches
    assert (a.performance.auc, b.performance.auc, c.performance.auc) == (1, 1, None)
    assert (c.name, c.performance.cases, c.performance.controls) == ("C", 0, 6)
    assert "Held-out batches of one class" in text.render(describe_run(report))


def test_full_confounding_gives_a_warning_and_no_batch_auc():
    _, report = fit(
        build_quick_recipe(),
        simulate_markers(),
        None,
        OUTCOMES,
        batches={key: str(is_case) for key, is_case in OUTCOMES.items()},
    )
    assert [batch.reason for batch in report.estimates.batches] == [
        "there are no controls",
        "there are no cases",
    ]
    assert "No batch holds both" in report.warnings[0]


def test_replicates_are_averaged_and_their_variance_matches_r():
    with get_shared_path("reference/replicates.csv").open() as file:
        rows = list(csv.DictReader(file))
    values = np.array([[float(row["intensity"])] for row in rows])
    keys = [row["patient"] for row in rows]
    features = build_raw_features(Measurements(keys, ["x"], values, [row["day"] for row in rows]))
    assert features.compute_means(["p01"])[0, 0] == pytest.approx(values[np.array(keys) == "p01"].mean())
    components = features.compute_variance_components([0])["x"]
    actual = {"patient": components.subject, "day": components.day, "Residual": components.residual}
    assert actual == pytest.approx(load_reference_values()["replicates_reml_variances"], abs=1e-4)


@pytest.mark.parametrize("log", [False, True])
def test_with_few_replicates_the_variance_is_that_of_the_untransformed_values(log):
    values = np.random.default_rng(0).lognormal(size=(46, 2)) - [0, 2]
    values[[20, 41], 0], values[[21, 42]] = 0, [[np.nan, 1], [1, np.nan]]
    keys = [f"s{index % 40:02}" for index in range(46)]
    runs = ["Monday", "Friday"] * 20 + ["Sunday"] * 6
    features = build_raw_features(Measurements(keys, ["zeros", "signed"], values.copy(), runs))
    prepare_inputs(build_quick_recipe(log=log), features, keys[1:39], None, None)
    np.testing.assert_array_equal(features.table.values, values)

    outcomes = {key: index % 2 == 0 for index, key in enumerate(keys[:40])}
    _, report = fit(
        build_quick_recipe(log=log, selection="none"),
        Measurements(keys, ["zeros", "signed"], values, runs),
        None,
        outcomes,
    )
    for column, name in enumerate(("zeros", "signed")):
        actual, expected = report.replicates[name], variance_components(values[:, column], keys, runs)
        assert (actual.mean, actual.residual) == pytest.approx((expected.mean, expected.residual), rel=1e-5)


def test_the_mask_keeps_the_strongest():
    measurements = simulate_markers()
    frozen, report = fit(
        build_quick_recipe(selection="none", keep_strongest=0.3),
        replace(measurements, values=measurements.values * [1, 1, 1, 50, 1, 1]),
        None,
        OUTCOMES,
    )
    assert [feature.name for feature in frozen.features] == ["=1+1", "d"] and report.offered == 2


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    fit(
        build_quick_recipe(resamples=2),
        simulate_markers(),
        None,
        OUTCOMES,
        batches=BATCHES,
        progress=shares.append,
    )
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 20

    class CancelledError(ValueError):
        pass

    def cancel(share):
        raise CancelledError

    for measurements in (simulate_markers(), simulate_planted_spectra()[0]):
        with pytest.raises(CancelledError):
            fit(build_quick_recipe(), measurements, None, OUTCOMES, progress=cancel)


def fit_with(**changes):
    defaults = {"recipe": build_quick_recipe(), "measurements": simulate_markers(), "outcomes": OUTCOMES}
    return fit(**defaults | {"covariates": None} | changes)


@pytest.mark.parametrize(
    ("changes", "code", "values"),
    [
        ({"outcomes": {"other": True}}, "no_training_specimens", {}),
        ({"outcomes": dict.fromkeys(KEYS, True)}, "too_few_subjects", {"controls": 0}),
        ({"subjects": {key: key[:2] for key in KEYS}}, "too_few_subjects", {"cases": 4}),
        ({"subjects": {"S00": "a"}}, "missing_subject", {"keys": KEYS[1:32]}),
        ({"recipe": build_quick_recipe(selection="batches")}, "too_few_batches", {}),
        ({"recipe": build_quick_recipe(covariates=["weight"])}, "missing_covariate", {"covariate": "weight"}),
        (
            {"recipe": build_quick_recipe(covariates=["x"]), "covariates": {"x": dict.fromkeys(KEYS, 1.0)}},
            "constant_covariate",
            {"covariate": "x"},
        ),
        ({"recipe": build_quick_recipe(min_mz=1000)}, "missing_axis", {"axis": "m/z"}),
        ({"measurements": Measurements(KEYS, ["a"], np.ones((48, 1)))}, "no_usable_features", {}),
        (
            {"measurements": Measurements(KEYS, ["a"], np.full((48, 1), np.nan))},
            "too_few_subjects",
            {"cases": 0},
        ),
        (
            {
                "measurements": Measurements(KEYS, ["a"], np.arange(48.0)[:, None] // 2),
                "recipe": build_quick_recipe(model="stepwise"),
            },
            "no_feature_selected",
            {},
        ),
        (
            {"measurements": replace(simulate_planted_spectra()[0], values=np.zeros((48, 1500)))},
            "no_common_peaks",
            {"reasons": ["the spectrum is flat"]},
        ),
    ],
)
def test_refusals_name_their_cause(changes, code, values):
    with raises_refusal(code, **values):
        fit_with(**changes)


@pytest.mark.parametrize(
    ("settings", "detail"), [({"min_mz": 20_000}, "range"), ({"known_masses": [99]}, "99")]
)
def test_settings_outside_the_spectra_are_refused(settings, detail):
    with raises_refusal("preprocessing_failed") as caught:
        fit_with(measurements=simulate_planted_spectra()[0], recipe=build_quick_recipe(**settings))
    assert detail in caught.value.values["cause"]


def test_a_gap_in_a_spectrum_is_refused_by_position():
    measurements = simulate_planted_spectra()[0]
    measurements.values[3, 0] = np.nan
    with raises_refusal("spectrum_gap", key="S03", point=1):
        fit(build_quick_recipe(), measurements, None, OUTCOMES)


def test_reports_and_stages_render(peaks_run):
    frozen, report = peaks_run
    stages = describe_stages(frozen.preprocessing, simulate_planted_spectra()[0], "S40", low=2000, high=4000)
    charts = [
        block for part in describe_run(report) + stages for block in part.blocks if isinstance(block, Chart)
    ]
    assert len(charts) == 10
    assert all("m/z" in render_svg(chart.spec) for chart in (charts[0], charts[-1]))
    other = report.model_copy(update={"recipe": build_quick_recipe(resamples=3, snr=5)})
    assert compare_runs({"A": report, "B": other})[0].blocks[1].rows == [["Signal-to-noise cut", "3", "5"]]


def test_every_recipe_field_is_labelled_for_its_form():
    fields = [field for name, field in Recipe.model_fields.items() if name != "format"]
    assert all(field.title and field.description and field.json_schema_extra["section"] for field in fields)


def test_pages_and_the_verifier_load_no_heavy_library(peaks_run, tmp_path):
    (tmp_path / "model").write_text(peaks_run[0].model_dump_json())
    script = f"""
import sys
from studyvault.discovery import applying, reproduction
from studyvault.discovery.frozen_model import parse_frozen_model
from studyvault.discovery.presenters import preprocessing, runs
from tests.discovery.simulated import simulate_planted_spectra
measurements = simulate_planted_spectra()[0]
model = parse_frozen_model(open({str(tmp_path / "model")!r}).read())
preprocessing.describe_stages(model.preprocessing, measurements, "S00")
print(applying.apply(model, measurements, keys=["S00"]).failed, {{"numba", "sklearn", "django"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[None] set()\n"


@pytest.mark.parametrize("model", PANEL_MODELS)
def test_a_model_of_only_covariates(model):
    no_features = build_empty_measurements(KEYS)
    frozen, report = fit(
        build_quick_recipe(model=model, covariates=["age"]), no_features, COVARIATES, OUTCOMES
    )
    scores = np.array(apply(frozen, no_features, COVARIATES).scores.values)
    assert frozen.inputs == ["age"] and np.corrcoef(scores, list(AGE.values()))[0, 1] > 0.7
    assert "Features" not in [section.title for section in describe_run(report)]


@pytest.mark.parametrize("model", PANEL_MODELS)
def test_a_fit_changes_no_measurement_and_consuming_them_changes_no_result(model):
    kept, consumed, recipe = (
        simulate_markers(),
        simulate_markers(),
        build_quick_recipe(model=model, selection="none"),
    )
    all_outcomes = dict.fromkeys(kept.keys, False) | OUTCOMES
    assert fit(recipe, kept, None, all_outcomes) == fit(recipe, consumed, None, all_outcomes, consume=True)
    np.testing.assert_array_equal(kept.values, simulate_markers().values)
    assert not hasattr(consumed, "values")


def test_ranking_block_by_block_changes_no_result(monkeypatch):
    expected = fit(build_quick_recipe(), simulate_markers(), None, OUTCOMES)
    monkeypatch.setattr("analysis.discovery.panel.RANKING_BLOCK_CELLS", 100)
    assert fit(build_quick_recipe(), simulate_markers(), None, OUTCOMES) == expected
