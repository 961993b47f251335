"""Scans that an investigator requests."""

import csv
import io

import pytest
from scipy.stats import mannwhitneyu

from studyvault.apps.scans.selectors import responses
from studyvault.apps.scans.selectors.scans import list_visible_scans, read_feature_table
from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Stage
from tests.support.measurements import simulate_spectra, upload_measurements, write_spectra_table
from tests.support.refusals import raises_refusal
from tests.support.scans import get_viewer, load_report, request_scan


def test_an_investigator_scans_only_the_outcomes_that_they_may_see(biased_world):
    world = biased_world
    with raises_refusal("scan_needs_outcomes"):
        request_scan(world, world.ada)
    scan, values = (
        request_scan(world.advance_to(Stage.STEP2_OPEN), world.ada),
        simulate_spectra(world.rows, bias=2.5),
    )
    sheet, tubes = world.read_release(world.ada), world.get_source_ids(world.alpha)
    outcomes = dict(zip(sheet.text("code"), sheet.text("outcome"), strict=True))
    cases, controls = (
        [values[tubes[code]][10] for code in outcomes if outcomes[code] == outcome]
        for outcome in ("case", "control")
    )
    table = csv.DictReader(io.StringIO(read_feature_table(world.alan, world.study, scan).content.decode()))
    assert float(list(table)[10]["p"]) == pytest.approx(mannwhitneyu(cases, controls).pvalue, rel=1e-9, abs=0)
    assert (load_report(world, scan, world.ada).cases, len(cases)) == (20, 20)
    assert responses.list_outstanding_responses(world.study) == [(world.scan, 1)]

    own_values = {code: values[tube] for code, tube in tubes.items()}
    upload_measurements(world, write_spectra_table(own_values, "code"), world.ada)
    assert (
        load_report(world, request_scan(world, world.ada, 1), world.ada).scan
        == load_report(world, scan, world.ada).scan
    )
    world.advance_to(Stage.STEP3).unblind_user(world.alan)
    unblinded_scan = request_scan(world, world.alan)
    assert load_report(world, unblinded_scan, world.alan).cases == 40
    for user, hidden in ((world.ada, unblinded_scan), (world.bea, scan), (world.statistician, scan)):
        assert hidden not in list_visible_scans(get_viewer(world, user))
        with raises_refusal("file_forbidden"):
            gate.read_file(user, hidden.files["report"], "test")
