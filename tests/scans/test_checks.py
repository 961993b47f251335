"""Designs that must raise a finding, and ordinary designs that must not raise a serious one."""

from dataclasses import replace

import numpy as np
import pytest

from studyvault.display import text
from studyvault.loading.measurements import load_measurements
from studyvault.loading.sheets import SheetColumns
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.scans.describing import describe
from studyvault.scans.loading import load_scan_inputs
from studyvault.scans.rules import fit_rules
from studyvault.scans.samples import Samples, manifest_samples, marker_measurements
from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import ScanSettings
from studyvault.tables import ReadOptions, write_csv
from tests.support import scan_designs as designs
from tests.support.scan_studies import simulate_study
from tests.support.shared import get_shared_path

IDS = [f"S{number:02}" for number in range(60)]
OUTCOME = [number % 2 == 0 for number in range(60)]
LABELS = ["case" if is_case else "control" for is_case in OUTCOME]


def scan_study(study, **settings):
    return run_scan(*study, ScanSettings(permutations=499, **settings))


def get_severities(report):
    return {finding.id: finding.serious for finding in report.findings}


def render_text(report):
    return " ".join(text.render(describe(report)).split())


def build_column(case_values, control_values):
    return [
        values[row // 2 % len(values)]
        for row, values in enumerate(case_values if is_case else control_values for is_case in OUTCOME)
    ]


@pytest.mark.parametrize("batch_count", [2, 6])
def test_a_batch_effect_is_judged_by_the_difference_in_shares(batch_count):
    report = scan_study(designs.simulate_batch_shares(0, 37, batch_count))
    assert get_severities(report) == {"effect:batch": True}
    assert "37 of 60 cases (62%) and 23 of 60 controls (38%)" in report.findings[0].message
    assert "a difference of 23 percentage points" in report.findings[0].message
    assert designs.count_supported(report) in ((4, 0), (5, 0))


def test_a_small_difference_is_given_and_not_called_balance():
    report = scan_study(designs.simulate_batch_shares(0, 33))
    assert get_severities(report) == {"effect:batch": False}
    assert "33 of 60 cases (55%) and 27 of 60 controls (45%)" in report.findings[0].message
    assert not [word for word in ("evenly", "no bias", "balanced") if word in render_text(report)]


@pytest.mark.parametrize("curved", [False, True])
def test_drift_within_plates_is_found_and_its_features_are_not_supported(curved):
    report = scan_study(designs.simulate_plate_drift(0, 1.2, curved=curved))
    severities = get_severities(report)
    assert severities["order:run order within batch"] and severities["effect:run order within batch"]
    assert report.scan.familywise > 25
    assert designs.count_supported(report) == (5, 0)
    # Without the run blocks the 30 drifting features agree in every batch too.
    assert report.batches.agreement.observed < 15
    assert not [name for name, p in report.batches.agreement.top if p < 0.1 and int(name[1:]) >= 270]


def test_controls_first_on_every_plate_supports_no_feature():
    report = scan_study(designs.simulate_plate_drift(0, 100))
    assert get_severities(report)["effect:run order within batch"]
    assert designs.count_supported(report) == (0, 0)


def test_drift_on_randomised_plates_is_not_serious():
    report = scan_study(designs.simulate_plate_drift(0, 0))
    assert (report.serious, get_severities(report)["effect:run order within batch"]) == ([], False)


def test_metabolomics_gets_no_serious_finding_and_no_implausible_rule():
    samples, measurements = study = designs.simulate_metabolomics(0)
    assert scan_study(study, assay_type="metabolomics").findings == []
    undeclared = scan_study(study)
    assert (undeclared.status, undeclared.serious) == ("assay_type_needed", [])
    assert [rule.name for rule in fit_rules(measurements, samples)] == ["Benchmark rule"]


def test_an_undeclared_assay_type_is_asked_for_and_never_reads_as_clean():
    for bias, severities in (("", {}), ("noise region", {"implausible:m/z below 500": False})):
        report = scan_study(simulate_study(0, bias, 30))
        assert (report.status, get_severities(report)) == ("assay_type_needed", severities)
        assert "Declare the assay type" in render_text(report) and "No serious" not in render_text(report)


def test_numbered_genes_are_not_mz():
    values = np.random.default_rng(0).normal(size=(60, 1_000)).round(2)
    values[:, :5] += 3 * np.array(OUTCOME)[:, None]
    rows = [[key, *row] for key, row in zip(IDS, values.tolist(), strict=True)]
    genes = load_measurements(
        write_csv(["id", *map(str, range(101, 1_101))], rows), id_column="id"
    ).measurements
    report = scan_study((Samples(IDS, OUTCOME), genes))
    assert (report.findings, report.status, report.pictures.profile.is_mz) == ([], "nothing_checked", False)
    assert scan_study((Samples(IDS, OUTCOME), genes), assay_type="protein_spectra").serious


def test_a_prognostic_covariate_is_not_serious_but_a_batch_still_is():
    age = Measured(values=[40 + row / 2 + 15 * is_case for row, is_case in enumerate(OUTCOME)])
    columns = [Column(name="age", role="covariate", release="never", numbers=age)]
    manifest = Manifest(
        specimens=IDS, subjects=IDS, outcomes=LABELS, labels=LABELS, time=[1] * 60, columns=columns
    )
    samples = replace(manifest_samples(manifest), batch=build_column("aaaaab", "abbbbb"))
    assert get_severities(run_scan(samples)) == {"batch": True, "covariate:age": False}


@pytest.mark.parametrize(
    ("name", "case_values", "control_values"),
    [
        ("stage", ["I", "II", None], [None]),
        ("extent", [1.0, 2.0, 3.0], [None]),
        ("FIGO_stage", [1.0, 2.0, 3.0], [0.0]),
        ("Grade", ["low", "high"], ["none"]),
        ("extent", ["local", "distant"], ["not applicable"]),
        ("benign condition", [None], ["cyst", "fibroid"]),
    ],
)
def test_a_column_that_describes_one_class_is_listed_and_is_no_finding(name, case_values, control_values):
    report = run_scan(Samples(IDS, OUTCOME, covariates={name: build_column(case_values, control_values)}))
    assert (report.findings, [item.id for item in report.unchecked]) == ([], [f"covariate:{name}"])


@pytest.mark.parametrize(
    ("name", "case_values", "control_values"),
    [("site", ["B", "C"], ["A"]), ("site", [1.0, 2.0], [0.0]), ("treatment", ["chemotherapy"], ["none"])],
)
def test_real_confounding_is_not_taken_for_a_stage(name, case_values, control_values):
    report = run_scan(Samples(IDS, OUTCOME, covariates={name: build_column(case_values, control_values)}))
    assert get_severities(report) == {f"covariate:{name}": True}


@pytest.mark.parametrize(("name", "expected"), [("stage", {}), ("CA125", {"missingness": True})])
def test_a_feature_that_only_cases_have_is_serious_unless_it_is_a_stage(name, expected):
    values = np.array(build_column([1, 2, 3], [np.nan]))[:, None]
    assert get_severities(scan_study((Samples(IDS, OUTCOME), Measurements(IDS, [name], values)))) == expected


def test_a_scan_says_what_it_could_not_check():
    samples, measurements = simulate_study(0, "", 30)
    assert scan_study((samples, measurements), assay_type="protein_spectra").status == "checked"
    partial = scan_study((replace(samples, run_order=None), measurements), assay_type="protein_spectra")
    assert (partial.status, [item.id for item in partial.unchecked]) == ("partly_checked", ["run_order"])
    assert "Not checked: Run order and drift. It needs" in render_text(partial)


def test_columns_that_do_not_vary_check_nothing():
    samples = Samples(IDS, OUTCOME, batch=["a"] * 60, run_order=[1] * 60, covariates={"sex": ["F"] * 60})
    report = scan_study((samples, Measurements(IDS, ["x"], np.arange(60.0)[:, None])))
    assert report.status == "nothing_checked"
    assert "Nothing was checked" in render_text(report) and "No serious" not in render_text(report)


def test_limits_are_a_finding_only_where_they_differ_by_class():
    assert get_severities(scan_study(designs.simulate_limits(0, 0.7, 0.3))) == {"detection_limit": True}
    for share in (0, 0.5):
        assert scan_study(designs.simulate_limits(0, share, share)).findings == []


def test_cancerseek_aucs_are_near_gehans():
    cancers = ["Breast", "Colorectum", "Esophagus", "Liver", "Lung", "Ovary", "Pancreas", "Stomach"]
    columns = SheetColumns(id="Sample ID #", outcome="Tumor type", case=cancers)
    samples, proteins, _ = load_scan_inputs(
        get_shared_path("data/cancerseek/proteins_with_flags.csv"), None, columns, ReadOptions()
    )
    indices = [proteins.features.index(name) for name in ("IL-8 (pg/ml)", "IL-6 (pg/ml)", "OPG (ng/ml)")]
    report = scan_study((samples, proteins.take_features(indices)))
    assert [top.auc for top in report.scan.top] == pytest.approx([0.769, 0.691, 0.576], abs=0.02)


def test_the_limits_of_a_comparator_and_of_a_locks_markers_are_checked():
    column = Measured(values=build_column([9], [5]), below=list(range(60)))
    columns = [Column(name="CA125", role="comparator", release="never", numbers=column)]
    manifest = Manifest(specimens=IDS, subjects=IDS, outcomes=LABELS, labels=LABELS, columns=columns)
    assert get_severities(run_scan(manifest_samples(manifest))) == {"comparator_limit": True}
    predictions = Predictions(
        model=Model(name="m", description="d"),
        codes=IDS,
        scores=None,
        calls=OUTCOME,
        failed=[None] * 60,
        markers={"x": column},
    )
    markers = marker_measurements(predictions, dict(zip(IDS, IDS, strict=True)))
    (finding,) = scan_study((Samples(IDS, OUTCOME), markers)).serious
    assert "“x” reads <9 in 30 of the 30 cases and 0 of the 30 controls" in finding.message
