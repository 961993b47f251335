"""Fitting a model on time and event."""

import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner

from studyvault.cli import main
from studyvault.discovery.applying import apply
from studyvault.discovery.features import build_empty_measurements
from studyvault.discovery.frozen_model import parse_frozen_model
from studyvault.discovery.presenters.runs import compare_runs, describe_run
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.survival import LATER_DRAW_REASON, fit_survival
from studyvault.display import text
from studyvault.records.measurements import Measurements
from studyvault.tables import write_csv
from tests.discovery.simulated import AGE, IS_CASE, KEYS, simulate_markers, simulate_planted_spectra
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path, load_reference_values

# Cases die early, and every fifth specimen is censored.
FOLLOW_UP = {
    key: (float(index + 100 * (not IS_CASE[index])), index % 5 > 0) for index, key in enumerate(KEYS[:36])
}
QUICK_RECIPE = {"folds": 3, "resamples": 5}


def run_command(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def test_the_score_is_the_weighted_sum_and_the_groups_are_thirds():
    frozen, report = fit_survival(Recipe(**QUICK_RECIPE), simulate_markers(), None, FOLLOW_UP)
    [kept] = report.inputs
    logs = np.log(simulate_markers().values[:, 0])
    predictions = apply(frozen, simulate_markers())
    assert kept.name == "=1+1" and kept.z > 0 and predictions.calls is None
    assert predictions.scores.values == pytest.approx(
        kept.z * (logs - logs[:36].mean()) / logs[:36].std(ddof=1)
    )
    assert (
        np.histogram(predictions.scores.values[:36], [-99, *predictions.model.risk_bounds, 99])[0].tolist()
        == [12] * 3
    )
    assert [group.subjects for group in report.groups] == [12] * 3
    with raises_refusal("invalid_model", cause="the bounds of its risk groups must rise"):
        parse_frozen_model(frozen.model_copy(update={"risk_bounds": [1.0, 0.0]}))


def test_noise_gives_no_model_and_resampling_exposes_a_forced_one():
    values = np.random.default_rng(0).normal(size=(36, 200))
    noise = Measurements(KEYS[:36], [f"f{column}" for column in range(200)], values)
    frozen, empty = fit_survival(Recipe(**QUICK_RECIPE), noise, None, FOLLOW_UP)
    assert frozen is None and empty.apparent is None and "No model" in text.render(describe_run(empty))
    _, forced = fit_survival(Recipe(top=11, resamples=30), noise, None, FOLLOW_UP)
    assert forced.apparent > 0.75 and forced.point632_plus < 0.6
    assert "no model" in text.render(compare_runs({"a": empty, "b": forced}))


def test_a_model_of_only_spectra_or_only_covariates():
    measurements, mass = simulate_planted_spectra()
    frozen, _ = fit_survival(Recipe(top=1, **QUICK_RECIPE), measurements, None, FOLLOW_UP)
    assert float(frozen.features[0].name) == pytest.approx(mass, rel=0.005)
    recipe, no_features = Recipe(covariates=["age"], top=1, resamples=0), build_empty_measurements(KEYS)
    frozen, report = fit_survival(recipe, no_features, {"age": AGE}, FOLLOW_UP)
    assert (
        np.corrcoef(apply(frozen, no_features, {"age": AGE}).scores.values, list(AGE.values()))[0, 1] > 0.999
    )
    assert report.point632_plus is None and ".632+" not in text.render(describe_run(report)[:1])


def test_a_subject_counts_once_from_the_first_draw():
    subjects = {key: key for key in KEYS} | {"S02": "S04", "S40": "S06"}
    _, report = fit_survival(
        Recipe(**QUICK_RECIPE), simulate_markers(), None, FOLLOW_UP | {"S40": FOLLOW_UP["S06"]}, subjects
    )
    assert (report.failed, report.subjects) == ({"S02": LATER_DRAW_REASON}, 35)


def test_fit_and_predict_give_rs_score_of_the_lung_genes(tmp_path):
    expected, data, model = load_reference_values()["lung"], tmp_path / "lung.csv", tmp_path / "model.json"
    columns = ["t.vec", "d.vec", "train", *expected["chosen_at_wald_p_below_0.05"]]
    with get_shared_path("data/lung-chen2007/lung.csv").open() as file:
        rows = [[f"P{number}", *map(row.get, columns)] for number, row in enumerate(csv.DictReader(file))]
    data.write_bytes(write_csv(["id", *columns], rows))
    fit_arguments = [
        "fit",
        data,
        "--out",
        model,
        *["--id", "id", "--time", "t.vec", "--event", "d.vec", "--split", "train", "--train", "TRUE"],
    ]

    assert (
        "model.json was not written" in run_command(*fit_arguments, "--fdr", 1e-4, exit_code=2).stderr
        and not model.exists()
    )
    assert (
        "“Model” does not apply to a survival"
        in run_command(*fit_arguments, "--model", "forest", exit_code=2).stderr
    )
    assert (
        "outcome cannot be a covariate"
        in run_command(*fit_arguments, "--covariate", "t.vec", exit_code=2).stderr
    )
    report = json.loads(
        run_command(
            *fit_arguments, *["--top", "16", "--no-log", "--no-standardise", "--resamples", "5", "--json"]
        ).stdout
    )
    assert report["measured"] == 16
    assert report["apparent"] == pytest.approx(expected["z_weighted_score"]["training"]["c"], abs=1e-9)

    z = {gene["gene"]: gene["beta"] / gene["se"] for gene in expected["training_screen"]}
    scored = list(csv.DictReader(io.StringIO(run_command("predict", model, data).stdout)))
    expected_scores = np.array([row[4:] for row in rows], float) @ [z[gene] for gene in columns[3:]]
    assert [float(row["score"]) for row in scored] == pytest.approx(expected_scores, abs=1e-5)
    assert [int(row["risk_group"]) for row in scored] == [
        1 + sum(score >= report["risk_bounds"]) for score in expected_scores
    ]
