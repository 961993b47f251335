import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from studyvault.display.charts import render_svg
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.scans.describing import describe
from studyvault.scans.report import ScanReport
from studyvault.scans.rules import apply_rule, fit_rules
from studyvault.scans.samples import Samples, manifest_samples, marker_measurements
from studyvault.scans.scanning import run_scan
from studyvault.scans.settings import QualityMask, Range, Region
from tests.support.refusals import raises_refusal
from tests.support.scan_studies import EXPECTED_FINDINGS, FAST_SETTINGS, has_expected_finding, simulate_study

IDS = [f"S{number}" for number in range(40)]
OUTCOME = [number % 2 == 0 for number in range(40)]


def build_measurements(values, keys=IDS, **fields):
    return Measurements(list(keys), [f"f{index}" for index in range(values.shape[1])], values, **fields)


def draw_noise(rows=40, columns=6):
    return np.random.default_rng(0).normal(size=(rows, columns))


def list_finding_kinds(report):
    return [(finding.kind, finding.serious) for finding in report.findings]


def test_clean_studies_with_real_markers_have_no_finding():
    for seed in range(5):
        report = run_scan(*simulate_study(seed), FAST_SETTINGS)
        assert (report.findings, report.scan.discoveries >= 10) == ([], True)


@pytest.mark.parametrize("bias", EXPECTED_FINDINGS)
def test_a_planted_bias_is_found(bias):
    report = run_scan(*simulate_study(0, bias), FAST_SETTINGS)
    assert has_expected_finding(report, bias)
    assert bool(report.serious) == EXPECTED_FINDINGS[bias][1]


def test_a_scan_is_deterministic_round_trips_through_json_and_reports_progress():
    fractions = []
    report = run_scan(*simulate_study(0, "batch", 20), FAST_SETTINGS, fractions.append)
    assert ScanReport.model_validate_json(report.model_dump_json()) == run_scan(
        *simulate_study(0, "batch", 20), FAST_SETTINGS
    )
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_specimens_without_an_outcome_do_not_affect_the_report():
    samples, measurements = simulate_study(0, "batch", 30)
    visible = replace(samples, outcomes=[*samples.outcomes[:40], *[None] * 20])
    altered = measurements.values.copy()
    altered[40:] = altered[0]
    changed = replace(visible, batch=[*samples.batch[:40], *["hidden"] * 20])
    settings = FAST_SETTINGS.model_copy(update={"mask": QualityMask(lowest_variance=0.5)})
    assert run_scan(changed, replace(measurements, values=altered), settings) == run_scan(
        visible, measurements, settings
    )


def test_full_confounding_is_serious_however_small_the_study():
    samples = Samples(IDS[:4], OUTCOME[:4], batch=["a", "b", "a", "b"])
    report = run_scan(samples, build_measurements(draw_noise(4), IDS[:4]), FAST_SETTINGS)
    assert list_finding_kinds(report) == [("confounding", True)]
    assert report.scan.within_batches is None
    assert "not estimable: confounded" in str(describe(report))


def test_replicates_are_one_subject_and_give_variance_components():
    values = np.repeat(draw_noise(), 2, axis=0) * 3 + draw_noise(80)[::-1]
    replicated = build_measurements(values, np.repeat(IDS, 2).tolist(), runs=["mon", "tue"] * 40)
    report = run_scan(Samples(IDS, OUTCOME), replicated, FAST_SETTINGS)
    means = run_scan(
        Samples(IDS, OUTCOME), build_measurements(values.reshape(40, 2, 6).mean(axis=1)), FAST_SETTINGS
    )
    assert [top.p for top in report.scan.top] == [top.p for top in means.scan.top]
    assert np.mean([components.icc for components in report.replicates]) == pytest.approx(0.9, abs=0.04)


def test_specimens_with_no_measurement_count_as_missing():
    measured_rows = [row for row in range(40) if row > 26 or not OUTCOME[row]]
    report = run_scan(
        Samples(IDS, OUTCOME),
        build_measurements(draw_noise()[measured_rows], [IDS[row] for row in measured_rows]),
        FAST_SETTINGS,
    )
    assert list_finding_kinds(report) == [("missingness", True)]
    assert "14 of 20 cases" in report.findings[0].message


def test_a_duplicate_is_named():
    values = draw_noise()
    values[9] = values[4]
    assert (
        "“S4” and “S9” are identical"
        in run_scan(Samples(IDS, OUTCOME), build_measurements(values), FAST_SETTINGS).findings[0].message
    )


def test_control_probes_are_checked_even_when_masked_out():
    values = draw_noise()
    values[:, 5] += 4 * np.array(OUTCOME)
    overrides = {
        "implausible": [Region(features=["?5"])],
        "mask": QualityMask(within=Region(features=["f0", "f1"])),
    }
    report = run_scan(
        Samples(IDS, OUTCOME), build_measurements(values), FAST_SETTINGS.model_copy(update=overrides)
    )
    assert (list_finding_kinds(report), report.scan.features, report.scan.masked) == (
        [("implausible_region", True)],
        2,
        4,
    )


def test_low_masses_are_plausible_in_lc_ms():
    samples, spectra = simulate_study(0, "noise region", 30)
    assert not run_scan(
        samples, replace(spectra, retention_time=np.ones(600), spectra=False), FAST_SETTINGS
    ).findings


def test_a_range_needs_mz():
    settings = FAST_SETTINGS.model_copy(update={"implausible": [Region(mz=Range(high=500))]})
    with raises_refusal("region_axis_missing", axis="m/z"):
        run_scan(Samples(IDS, OUTCOME), build_measurements(draw_noise()), settings)


@pytest.mark.parametrize("fill", [1.0, np.nan])
def test_constant_or_missing_features_give_no_finding_and_no_model(fill):
    samples = Samples(
        IDS, OUTCOME, batch=list("aabb" * 10), run_order=[None] * 40, covariates={"x": [None] * 40}
    )
    samples = replace(samples, training=[row < 20 for row in range(40)])
    report = run_scan(samples, build_measurements(np.full((40, 2), fill)), FAST_SETTINGS)
    assert (report.findings, report.scan.constant + report.scan.untested) == ([], 2)
    assert "no model" in str(describe(report))


def test_a_manifest_is_scanned_without_its_comparator():
    def build_column(name, role, values):
        return Column(name=name, role=role, release="never", numbers=Measured(values=values))

    ages = [40 + row / 2 + 15 * case for row, case in enumerate(OUTCOME)]
    labels = ["case" if case else "control" for case in OUTCOME]
    columns = [
        build_column("age", "covariate", ages),
        build_column("CA125", "comparator", ages),
        build_column("site", "site", [1] * 40),
    ]
    manifest = Manifest(specimens=IDS, subjects=IDS, outcomes=labels, labels=labels, columns=columns)
    assert [finding.id for finding in run_scan(manifest_samples(manifest)).serious] == ["covariate:age"]
    assert run_scan(manifest_samples(manifest, only=IDS[:10])).cases == 5


def test_marker_measurements_are_keyed_by_specimen_and_rank_censored_values_lowest():
    predictions = Predictions(
        model=Model(name="m", description="d"),
        codes=["A", "B", "POOL"],
        scores=None,
        calls=[True] * 3,
        failed=[None] * 3,
        markers={"x": Measured(values=[5, 5, 9], below=[0])},
    )
    markers = marker_measurements(predictions, {"A": "s2", "B": "s1"})
    assert markers.keys == ["s1", "s2"] and markers.values[1, 0] < markers.values[0, 0] == 5


def test_rules_depend_only_on_the_training_part():
    samples, measurements = simulate_study(0, "noise point")
    samples = replace(samples, training=[row < 100 for row in range(200)])
    flipped = replace(
        samples, outcomes=[*samples.outcomes[:100], *(not case for case in samples.outcomes[100:])]
    )
    altered = replace(measurements, values=np.r_[measurements.values[:100], -measurements.values[100:]])
    benchmark, implausible = fit_rules(measurements, samples, FAST_SETTINGS)
    assert [benchmark, implausible] == fit_rules(altered, flipped, FAST_SETTINGS)
    assert max(map(float, implausible.features)) < 500
    predictions = apply_rule(benchmark, measurements, [*samples.ids[100:], "absent"])
    calls = dict(zip(predictions.codes, predictions.calls, strict=True))
    assert (calls.pop("absent"), predictions.failed[-1]) == (None, "not measured")
    assert np.mean([calls[key] for key in samples.ids[100:]] == np.array(samples.outcomes[100:])) > 0.75


def test_a_subject_cannot_be_in_both_parts_of_the_split():
    samples = Samples(IDS, OUTCOME, subjects=IDS[:20] * 2, training=[row < 20 for row in range(40)])
    with raises_refusal("subject_in_both_parts"):
        fit_rules(build_measurements(draw_noise()), samples)


def test_every_chart_renders_and_escapes_user_text():
    samples, measurements = simulate_study(0, "batch", 30)
    samples = replace(samples, batch=[f"<b>{name}.x'" for name in samples.batch])
    blocks = [
        block
        for section in describe(run_scan(samples, measurements, FAST_SETTINGS))
        for block in section.blocks
    ]
    svgs = {block.title: render_svg(block.spec) for block in blocks if block.kind == "chart"}
    for title in (
        "run order",
        "against m/z",
        "Mean spectra",
        "two strongest",
        "components by batch",
        "t-tests",
    ):
        assert any(title in name and "role-mark" in picture for name, picture in svgs.items())
    assert "&lt;b&gt;B1.x" in svgs["One feature by batch"]


def test_many_specimens_give_a_small_report():
    rows = 6_000
    ids, values = [str(row) for row in range(rows)], draw_noise(rows, 2)
    samples = Samples(ids, (np.arange(rows) % 2 == 0).tolist(), run_order=list(range(rows)))
    sections = describe(run_scan(samples, build_measurements(values, ids), FAST_SETTINGS))
    assert len(json.dumps([section.model_dump() for section in sections])) < 150_000


def test_pages_and_help_load_neither_numba_nor_scikit_learn():
    code = (
        "import sys, studyvault.scans.describing, studyvault.cli.local.scan; "
        "print({'numba', 'sklearn', 'django'} & {*sys.modules})"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
