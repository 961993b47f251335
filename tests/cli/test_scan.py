import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from studyvault.cli import main
from tests.support.shared import get_shared_path

COLUMN_OPTIONS = ["--id", "id", "--outcome", "group", "--case", "case"]


def run_scan(*arguments):
    return CliRunner().invoke(main, ["scan", *map(str, arguments), "--permutations", "99"])


def get_findings(*arguments):
    result = run_scan(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return {finding["id"]: finding for finding in json.loads(result.stdout)["findings"]}


@pytest.fixture
def study_file(tmp_path):
    """Cases are measured in the morning, and the one real marker has a name to escape."""
    rng = np.random.default_rng(0)
    lines = ["id,group,when,<b>,x"]
    for row, case in enumerate(rng.permutation(40) < 20):
        when = f"13/05/2020 {9 if case else 2}:{row:02} {'am' if case else 'pm'}"
        lines.append(
            f"S{row},{'case' if case else 'control'},{when},{rng.normal() + 9 * case:.3f},{rng.normal():.3f}"
        )
    (tmp_path / "study.csv").write_text("\n".join(lines))
    return tmp_path / "study.csv"


def test_json_output_has_counts_status_and_top_features(study_file):
    document = json.loads(run_scan(study_file, *COLUMN_OPTIONS, "--json").stdout)
    assert (document["features"], document["significant"], document["findings"]) == (2, 1, [])
    assert document["status"] == "nothing_checked" and document["summary"].startswith("Nothing was checked")
    assert {item["id"] for item in document["unchecked"]} == {
        "batch",
        "run_order",
        "covariates",
        "implausible",
    }
    # R: wilcox.test(1:20, 21:40, exact = FALSE)
    assert (document["top"][0]["feature"], document["top"][0]["p"]) == (
        "<b>",
        pytest.approx(6.795615e-08, rel=1e-6),
    )


def test_the_time_of_day_orders_a_run(study_file):
    assert (
        "before a control in 100%"
        in get_findings(study_file, *COLUMN_OPTIONS, "--run-order", "when")["order:run order"]["message"]
    )


def test_the_report_is_self_contained(study_file, tmp_path):
    result = run_scan(study_file, *COLUMN_OPTIONS, "--report", tmp_path / "scan.html")
    page = (tmp_path / "scan.html").read_text()
    assert "Nothing was checked" in result.stdout and "Nothing was checked" in page
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


@pytest.mark.parametrize(
    ("extra_options", "expected_text"),
    [
        (["--batch", "plate"], "no column “plate”"),
        (["--time", "days"], "no column “days”"),
        (["--assay-type", "maldi"], "protein_spectra"),
        (["--exclude", "y"], "no column “y”"),
        (["--implausible", "500:100"], "not a rising range"),
        (["--pair", "x", "y"], "no feature “y”"),
        (["--blank", "AFFX*"], "No feature"),
        (["--report", "study.csv"], "must end in .html"),
    ],
)
def test_a_refusal_exits_with_2_and_names_the_value(study_file, extra_options, expected_text):
    result = run_scan(study_file, *COLUMN_OPTIONS, *extra_options)
    assert result.exit_code == 2 and expected_text in result.stderr


def test_a_sample_without_measurements_is_refused(study_file, tmp_path):
    (tmp_path / "samples.csv").write_text("id,group\nS1,case\nS2,control\nS99,case\n")
    assert (
        "row 4: “S99” has no measurements"
        in run_scan(study_file, *COLUMN_OPTIONS, "--samples", tmp_path / "samples.csv").stderr
    )


def test_spectra_take_their_class_from_their_directory(tmp_path):
    rng = np.random.default_rng(0)
    for row in range(30):
        directory = tmp_path / ("ill" if row % 2 else "well")
        directory.mkdir(exist_ok=True)
        np.savetxt(
            directory / f"{row // 2}.txt",
            np.c_[np.arange(100, 3000, 100), rng.normal(3 * (row % 2), size=29)],
        )
    arguments = [tmp_path, "--id", "file", "--outcome", "folder", "--case", "ill"]
    for options, serious in (([], False), (["--assay-type", "protein_spectra"], True)):
        (finding,) = get_findings(*arguments, *options).values()
        assert (finding["kind"], finding["serious"]) == ("implausible_region", serious)
    assert not get_findings(*arguments, "--assay-type", "metabolomics")
    assert not get_findings(*arguments, "--no-default-range")


def test_soochow_has_serious_order_and_missingness_findings():
    findings = get_findings(
        get_shared_path("data/soochow-ovarian/soochow.xlsx"),
        "--id",
        "SUBJECT_ID",
        "--outcome",
        "TYPE",
        "--case",
        "0",
    )
    assert findings["order:ID order"]["serious"] and findings["missingness"]["serious"]
    for marker, cases in (("CA125", 19), ("HE4", 20)):
        assert (
            f"“{marker}” is missing in {cases} of 171 cases, so only in cases"
            in findings["missingness"]["message"]
        )


def test_cancerseek_has_detection_limit_and_age_findings():
    cancers = ["Breast", "Colorectum", "Esophagus", "Liver", "Lung", "Ovary", "Pancreas", "Stomach"]
    arguments = ["--id", "Sample ID #", "--outcome", "Tumor type", *(f"--case={name}" for name in cancers)]
    by_id = get_findings(
        get_shared_path("data/cancerseek/proteins_with_flags.csv"),
        *arguments,
        "--covariate",
        "Age",
        "--covariate",
        "AJCC Stage",
    )
    assert by_id["detection_limit"]["serious"] and "IL-8" in by_id["detection_limit"]["message"]
    assert "Stage" not in json.dumps(by_id)
    finding = by_id["covariate:Age"]
    cases, controls = map(
        float, re.search(r"median is (\S+) in cases and (\S+) in", finding["message"]).groups()
    )
    assert (finding["kind"], finding["serious"], round(cases - controls)) == ("confounding", True, 8)


def test_prognostic_covariates_of_the_gbsg_cohort_are_not_serious():
    arguments = [
        "--id",
        "pid",
        "--outcome",
        "status",
        "--case",
        "1",
        "--covariate",
        "nodes",
        "--covariate",
        "grade",
    ]
    by_id = get_findings(get_shared_path("data/rotterdam-gbsg/gbsg.csv"), *arguments, "--time", "rfstime")
    assert "covariate:nodes" in by_id and not any(finding["serious"] for finding in by_id.values())


def test_bladderbatch_is_confounded_by_batch():
    directory = get_shared_path("data/bladderbatch")
    arguments = [
        "--id",
        "sample_id",
        "--outcome",
        "cancer",
        "--case",
        "Cancer",
        "--control",
        "Normal",
        "--other",
        "Biopsy",
    ]
    findings = get_findings(
        directory / "expression.csv.xz",
        "--samples",
        directory / "samples.csv",
        *arguments,
        "--batch",
        "batch",
    )
    assert (findings["batch"]["kind"], findings["batch"]["serious"]) == ("confounding", True)
    assert "both classes occur in 1 of the 4" in findings["batch"]["message"]
