"""The `fit`, `predict` and `preprocess` commands, on files."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from studyvault.cli import main
from studyvault.discovery.applying import apply
from studyvault.discovery.fitting import fit
from studyvault.tables import write_csv
from tests.discovery.simulated import (
    AGE,
    COVARIATES,
    IS_CASE,
    KEYS,
    OUTCOMES,
    SITE,
    build_quick_recipe,
    simulate_markers,
    simulate_planted_spectra,
)

FIT_OPTIONS = (
    "--id id --outcome group --case cancer --split part --folds 3 --repeats 1 --resamples 0 --most-features 2"
)


def run_command(line, exit_code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("files")
    columns = ["id", "group", "part", "age", "site", "person"]
    rows = [
        [
            key,
            "cancer" if IS_CASE[index] else "well",
            "train" if key in OUTCOMES else "test",
            AGE[key],
            SITE[key],
            f"p{index // 4}-{index % 2}",
        ]
        for index, key in enumerate(KEYS)
    ]
    (data_directory / "samples.csv").write_bytes(write_csv(columns, rows))
    marker_rows = [
        [*row, *values] for row, values in zip(rows, simulate_markers().values.tolist(), strict=True)
    ]
    (data_directory / "markers.csv").write_bytes(
        write_csv([*columns, *simulate_markers().features], marker_rows)
    )
    (data_directory / "raw").mkdir()
    measurements = simulate_planted_spectra()[0]
    for key, values in zip(KEYS, measurements.values, strict=True):
        points = np.column_stack([measurements.mz, values * (key != "S47")]).tolist()
        (data_directory / "raw" / f"{key}.csv").write_bytes(write_csv(["mz", "intensity"], points))
    return data_directory


@pytest.fixture(autouse=True)
def _change_directory(data_directory, monkeypatch):
    monkeypatch.chdir(data_directory)


def test_fit_and_predict_on_a_table_agree_with_the_library():
    report = json.loads(
        run_command(f"fit markers.csv {FIT_OPTIONS} --covariate age --covariate site --out m.json --json")
    )
    frozen, expected = fit(
        build_quick_recipe(covariates=["age", "site"], trees=300), simulate_markers(), COVARIATES, OUTCOMES
    )
    assert report.pop("readings") == json.loads(Path("m.reading.json").read_text())["readings"]
    assert report == expected.model_dump(mode="json")
    rows = list(csv.DictReader(io.StringIO(run_command("predict m.json markers.csv"))))
    assert [float(row["score"]) for row in rows] == apply(
        frozen, simulate_markers(), COVARIATES
    ).scores.values
    assert "“age” and “site”: give them with --samples" in run_command("predict m.json raw", 2)


def test_from_spectra_to_calls_and_frozen_areas(data_directory):
    assert "Nested cross-validation" in run_command(
        f"fit raw --samples samples.csv {FIT_OPTIONS} --subject person --out s.json"
    )
    predictions = json.loads(run_command("predict s.json raw --json"))
    assert predictions["failed"] == [None] * 47 + ["the spectrum is flat"]
    assert np.mean(predictions["calls"][32:47] == IS_CASE[32:47]) > 0.85
    summary = json.loads(run_command("preprocess raw --using s.json --out areas.csv --json"))
    assert summary["failed"] == {"S47": "the spectrum is flat"}
    [(name, marker), *_] = predictions["markers"].items()
    with (data_directory / "areas.csv").open() as file:
        assert [float(row[name]) for row in csv.DictReader(file)] == marker["values"][:47]


def test_preprocess_averages_replicates(data_directory):
    output = run_command(
        "preprocess raw --samples samples.csv --id id --specimen person --run site --out people.csv"
    )
    assert "Good: 47. Bad: 1." in output and "Variance components" in output
    assert len((data_directory / "people.csv").read_text().splitlines()) == 1 + 24


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"fit markers.csv {FIT_OPTIONS} --out m.json --snr 0", "--snr: It must be at least 0.5"),
        (f"fit markers.csv {FIT_OPTIONS} --out m.json --min-mz 9 --max-mz 2", "from a lower to a higher"),
        (f"fit markers.csv {FIT_OPTIONS} --out m.json --covariate GROUP", "outcome cannot be a covariate"),
        (f"fit markers.csv {FIT_OPTIONS} --out none/m.json", "none"),
        ("preprocess markers.csv --out markers.csv", "over or among the inputs"),
        ("preprocess raw --out raw/areas.csv", "over or among the inputs"),
        ("preprocess markers.csv --out areas.csv", "needs raw spectra"),
        ("predict samples.csv markers.csv", "not a usable model"),
    ],
)
def test_invalid_arguments_exit_with_2_and_name_the_cause(line, cause):
    assert cause in run_command(line, 2)
