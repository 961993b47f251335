"""No row changes another's score: any subset of a file gets the scores that the whole file gets."""

import csv
import io
import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

from studyvault.cli import main
from studyvault.discovery.applying import apply
from studyvault.discovery.fitting import fit
from studyvault.loading.measurements import load_measurements
from studyvault.protocol.formula import Formula
from studyvault.tables import write_csv
from tests.discovery.linear_model import LINEAR_MODEL
from tests.discovery.simulated import KEYS, OUTCOMES, build_quick_recipe, simulate_planted_spectra

HEADER = ["id", "y", "time", "site", "crp", "a", "b", "c", "d"]
BINARY_OPTIONS = "--outcome y --case 1 --exclude time --selection none --repeats 1 --trees 10"
ODD_CELLS = ["<100", "<0.01", ">3", ">9000", "< LOD", "> ULOQ", "", "NA", "0", "-4", "1e9"]


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def simulate_rows(rng, row_count):
    """`crp`, `a` and `b` have a lower limit of 5, and `c` and `d` have none."""
    rows = []
    for row in range(row_count):
        values = np.exp(rng.normal(2 + row % 2, size=5)).round(3).tolist()
        cells = ["<5" if value < 5 and column < 3 else value for column, value in enumerate(values)]
        rows.append([f"S{row}", row % 2, 50 - 30 * (row % 2) + row, str(rng.choice(["N", "S"])), *cells])
    return rows


def predict_rows(directory, rows, header=HEADER):
    (directory / "new.csv").write_bytes(write_csv(header, rows))
    output = run_command("predict", directory / "model.json", directory / "new.csv")
    return {row["id"]: row for row in csv.DictReader(io.StringIO(output.removeprefix("\ufeff")))}


def fit_rows(directory, rows, options):
    (directory / "training.csv").write_bytes(write_csv(HEADER, rows))
    options += " --id id --covariate crp --covariate site --folds 3 --resamples 0"
    run_command("fit", directory / "training.csv", "--out", directory / "model.json", *options.split())
    return json.loads((directory / "model.json").read_text())


@pytest.mark.parametrize("model_format", [1, 2])
@pytest.mark.parametrize(
    "options", [BINARY_OPTIONS, f"{BINARY_OPTIONS} --model forest --no-log", "--time time --event y --top 6"]
)
def test_any_subset_of_a_table_gets_the_same_scores(tmp_path, options, model_format):
    rng = np.random.default_rng([model_format, len(options)])
    model = fit_rows(tmp_path, simulate_rows(rng, 40), options)
    if model_format == 1:
        for variable in (*model["features"], *model["covariates"]):
            del variable["fills"]
        del model["recipe"]["replicates"]
        (tmp_path / "model.json").write_text(json.dumps(model | {"format": 1}))
    rows = simulate_rows(rng, 24)
    for row in rows:
        row[4:] = [str(rng.choice(ODD_CELLS)) if rng.random() < 0.3 else cell for cell in row[4:]]
    expected = predict_rows(tmp_path, rows)
    assert len({row["score"] for row in expected.values()}) > 5
    for subset in [*np.arange(24)[:, None], *(rng.permutation(24)[:size] for size in (2, 5, 12, 23))]:
        actual = predict_rows(tmp_path, [rows[index] for index in subset])
        assert actual == {rows[index][0]: expected[rows[index][0]] for index in subset}


def test_marked_cells_take_the_fills_of_training(tmp_path):
    rows = simulate_rows(np.random.default_rng(0), 40)
    model = fit_rows(tmp_path, rows, f"{BINARY_OPTIONS} --no-log")
    minimum, maximum = min(row[7] for row in rows), max(row[7] for row in rows)
    assert model["format"] == 2 and model["features"][0]["fills"]["below"] == 2.5
    # Column 7 had no mark in training.
    equivalents = [(4, "<100", 2.5), (5, "<100", 2.5), (5, "< LOD", 2.5), (7, "< LOD", minimum / 2)]
    equivalents += [(7, "> ULOQ", 2 * maximum), (7, ">9000", 9000), (7, "<0.001", 0.001)]
    for column, mark, fill in equivalents:
        pair = [[str(cell), *rows[1][1:column], cell, *rows[1][column + 1 :]] for cell in (mark, fill)]
        marked, filled = predict_rows(tmp_path, pair).values()
        assert marked["score"] == filled["score"] != ""


def test_a_mark_outside_the_training_rows_does_not_change_the_model():
    rows, models = simulate_rows(np.random.default_rng(0), 41), []
    outcomes = {row[0]: bool(row[1]) for row in rows[:40]}
    for rows[40][5] in ("<5", "<0.001"):
        loaded = load_measurements(io.BytesIO(write_csv(HEADER, rows)), name="a.csv", exclude=["y", "time"])
        models.append(fit(build_quick_recipe(selection="none"), loaded.measurements, None, outcomes)[0])
    assert models[0] == models[1]
    marker = apply(models[0], loaded.measurements, keys=[row[0] for row in rows]).markers["a"]
    assert marker.to_cells() == [{"<5": "<5.0"}.get(row[5], row[5]) for row in rows]


def test_a_model_of_format_1_fills_a_cell_from_its_own_limit(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(LINEAR_MODEL))
    rows = [["a", "<5", "north"], ["b", "<100", "north"], ["c", "< LOD", "north"], ["d", "> ULOQ", "north"]]
    *scored, unfilled = predict_rows(tmp_path, rows, ["id", "CA125", "site"]).values()
    assert [float(row["score"]) for row in scored] == pytest.approx(
        [2 * math.log(x) - 1 for x in (2.5, 50, 2)]
    )
    assert unfilled["score"] == "" and "holds no fill" in unfilled["failed"]


@pytest.mark.parametrize("features", ["peaks", "points"])
def test_a_spectrum_on_another_axis_changes_no_other_score(tmp_path, features):
    measurements = simulate_planted_spectra()[0]
    frozen, _ = fit(build_quick_recipe(features=features), measurements, None, OUTCOMES)
    (tmp_path / "model.json").write_text(frozen.model_dump_json())
    for row in (40, 41, 42):
        points = np.column_stack([measurements.mz + 0.7 * (row - 41), measurements.values[row]]).tolist()
        for directory in (tmp_path / "all", tmp_path / KEYS[row]):
            directory.mkdir(exist_ok=True)
            (directory / f"{KEYS[row]}.csv").write_bytes(write_csv(["mz", "intensity"], points))
    together, *alone = (
        json.loads(run_command("predict", tmp_path / "model.json", tmp_path / name, "--json"))["scores"][
            "values"
        ]
        for name in ("all", *KEYS[40:43])
    )
    assert together == [score for [score] in alone] and None not in together


def test_a_formula_gives_any_subset_the_same_results():
    formula = Formula(
        "x = ifelse(a > b or not a, max(a, b, 1) ^ b, min(a, 2) / b)\n"
        "score = logistic(x) + ln(a) + log2(abs(b)) + log10(a) + sqrt(exp(-b))\ncall = score >= 1 and a != 2"
    )
    rng = np.random.default_rng(0)
    columns = {name: rng.choice([np.nan, 0, 2, -1, 1e308, *rng.lognormal(size=20)], 50) for name in "ab"}
    expected = formula.evaluate(columns, 50)
    for rows in [*np.arange(50)[:, None], rng.permutation(50)[:17]]:
        actual = formula.evaluate({name: values[rows] for name, values in columns.items()}, len(rows))
        for name in ("score", "call"):
            np.testing.assert_allclose(actual[name], expected[name][rows], rtol=1e-13)
