"""Small simulated files that release 0.1.0 misread or refused. The expected values come with them."""

import json

import pytest
from click.testing import CliRunner

from studyvault.cli import main
from tests.support.shared import get_shared_path

SAMPLES = "--samples samples.csv --id Sample --outcome Group --case case"
GROUP = "--id id --outcome group --case case"
MISSING_CODE = "evaluate missing_code.csv --outcome y --case case --score x"
CENSOR_FLAG = "evaluate censor_flag.csv --time months --event censored --score risk"
MISSING_FOLLOW_UP = "evaluate missing_followup.csv --time months --event event --score risk"


@pytest.fixture(autouse=True)
def enter_input_directory(monkeypatch):
    monkeypatch.chdir(get_shared_path("inputs"))


def run_command(command):
    result = CliRunner().invoke(main, [*command.split(), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("arguments", "feature_count", "top_feature"),
    [
        (f"peaks_quantities.csv {SAMPLES}", 2, "181.07@2.5"),
        (
            "numbered_peaks.csv --samples numbered_samples.csv --id ID --outcome Group --case case",
            8,
            "100.0@1.0",
        ),
        (f"prefixed_matrix.tsv {SAMPLES}", 3, "PR0"),
        (f"wide_npx.csv {SAMPLES}", 2, "AAA"),
        ("two_block.adat --id SampleId --outcome Group --case case", 2, "seq.1.1"),
    ],
)
def test_scan_reads_each_export(arguments, feature_count, top_feature):
    report = run_command(f"scan {arguments} --permutations 99")
    assert (report["features"], report["top"][0]["feature"], report["top"][0]["auc"]) == (
        feature_count,
        top_feature,
        1,
    )
    assert f"“{top_feature}”" in report["readings"][0]["questions"][0]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"{MISSING_CODE} --missing-value -999", {"auc": 1, "cases": 2, "controls": 4}),
        (f"{CENSOR_FLAG} --case 0", {"c": 1, "events": 3}),
        (f"{MISSING_FOLLOW_UP} --drop-missing-outcome", {"c": 1, "events": 3, "censored": 2}),
        (
            "evaluate hash_headers.tsv --time OS_MONTHS --event OS_STATUS --case 1:DECEASED --score AGE",
            {"c": 0.8},
        ),
    ],
)
def test_evaluate_gives_the_known_value(command, expected):
    report = run_command(command)
    (marker,) = report["markers"].values()
    assert {name: marker[name] for name in expected} == pytest.approx(expected)
    assert report["readings"][0]["rows_without_outcome"] == ("--drop" in command)


@pytest.mark.parametrize(
    ("command", "expected_text"),
    [
        (MISSING_CODE, "--missing-value"),
        (CENSOR_FLAG, "--case"),
        (MISSING_FOLLOW_UP, "--drop-missing-outcome"),
        ("evaluate uncomputed_formula.xlsx --outcome group --case case --score score", "save it"),
    ],
)
def test_a_refusal_says_how_to_go_on(command, expected_text):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 2 and expected_text in result.stderr


def test_a_row_index_is_not_fitted(tmp_path):
    report = run_command(f"fit row_numbers.csv {GROUP} --out {tmp_path}/m.json")
    assert report["estimates"]["cross_validated"]["auc"] == pytest.approx(0.5, abs=0.15)


def test_a_clinical_column_changes_neither_the_findings_nor_the_model(tmp_path):
    findings = []
    for name in ("mz_clean", "mz_with_age"):
        findings.append(run_command(f"scan {name}.csv {GROUP} --permutations 99")["findings"])
        run_command(f"fit {name}.csv {GROUP} --out {tmp_path}/{name}.json --folds 3 --repeats 1")
    assert findings[0] == findings[1] and findings[0][0]["kind"] == "implausible_region"
    assert (tmp_path / "mz_clean.json").read_bytes() == (tmp_path / "mz_with_age.json").read_bytes()
