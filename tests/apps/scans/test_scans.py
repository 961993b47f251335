"""The automatic scans of a study: their inputs, settings and readers."""

from django.urls import reverse

from studyvault.apps.scans import presenters
from studyvault.apps.scans.selectors import responses, schedule
from studyvault.apps.scans.selectors.scans import list_visible_scans
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.presenters import status
from studyvault.demo import spectra_study
from studyvault.demo.driver import StudyDriver
from studyvault.records.drafts import MappedColumn, Mapping
from tests.support.measurements import list_sets, share_measurements, simulate_spectra, write_spectra_table
from tests.support.refusals import raises_refusal
from tests.support.scans import (
    get_viewer,
    list_serious_ids,
    load_report,
    propose_release,
    render_scan_sections,
    request_scan,
)
from tests.support.shared import get_shared_path
from tests.support.world import MAPPING, World, simulate_specimens


def test_a_clean_study_is_scanned_automatically_and_has_no_finding(world):
    world.skip_to(Stage.STEP1_OPEN)
    world.lock_default_model(world.ada)
    assert world.study.scans.count() == 1
    world.advance_to(Stage.STEP2_CLOSED)
    titles = [
        "The manifest",
        *(f"Step {step} markers of {team}" for step in (1, 2) for team in ("Alpha", "Beta")),
    ]
    scans = list_visible_scans(get_viewer(world, world.statistician))
    assert [(scan.title, load_report(world, scan).findings) for scan in scans] == [
        (title, []) for title in titles
    ]
    assert [scan.title for scan in list_visible_scans(get_viewer(world, world.coordinator))] == titles[:1]
    for file in scans[1].files.values():
        with raises_refusal("file_forbidden"):
            gate.read_file(world.coordinator, file, "test")
    assert "markers of" not in render_scan_sections(world, world.coordinator)


def test_the_uploads_order_is_scanned_and_no_source_id_reaches_a_finding(db):
    rows = dict(sorted(simulate_specimens().items(), key=lambda item: item[1]["status"]))
    rows = {tube: row | {"file": f"{row['status']} {tube}.csv"} for tube, row in rows.items()}
    world = World.build(
        rows, MAPPING.model_copy(update={"columns": [*MAPPING.columns, MappedColumn(name="file")]})
    )
    scan = world.study.scans.get()
    with raises_refusal("scan_not_visible"):
        load_report(world, scan)
    world.sign_plan()
    assert [task.text for task in status.list_user_tasks(get_viewer(world, world.statistician))] == [
        "Read the bias scans, which show outcomes"
    ]
    assert not world.study.exposures.filter(user=world.statistician).exists()
    with raises_refusal("exposure_not_accepted"):
        load_report(world, scan)
    world.accept_exposure(world.statistician)
    assert list_serious_ids(world, scan) == ["order:row order", "order:order of “file”"]
    assert not [
        name
        for name, file in scan.files.items()
        if b"SRC-" in gate.read_file(world.statistician, file, "test")
    ]


def test_only_the_coordinator_reads_which_specimens_are_duplicates(world):
    values = simulate_spectra(world.skip_to(Stage.STEP1_OPEN).rows)
    share_measurements(world, write_spectra_table(values | {"SRC-0002": values["SRC-0001"]}))
    scan = world.study.scans.get(share__isnull=False)
    (coordinator_finding,), (statistician_finding,) = (
        load_report(world, scan, world.coordinator).findings,
        load_report(world, scan).findings,
    )
    assert coordinator_finding.strength == "“SRC-0001” and “SRC-0002” are identical."
    assert "SRC" not in statistician_finding.message


def test_the_soochow_manifest_has_order_and_missingness_findings(db):
    columns = [MappedColumn(name="CA125", role="comparator"), MappedColumn(name="HE4")]
    driver = StudyDriver.create("Soochow")
    (source,) = get_shared_path("data/soochow-ovarian").glob("*.csv")
    driver.supply_manifest(
        source.read_bytes(), Mapping(source_id="SUBJECT_ID", outcome="TYPE", case=["0"], columns=columns)
    )
    messages = {
        finding.id: finding.message
        for finding in load_report(driver, driver.study.scans.get(), driver.coordinator).serious
    }
    assert "The ID order follows the outcome" in messages["order:ID order"]
    assert "“CA125” is missing in 19 of 171 cases, so only in cases" in messages["missingness"]
    assert "“HE4” is missing in 20 of 171 cases, so only in cases" in messages["missingness"]


def test_an_undeclared_assay_type_is_asked_for_and_the_first_answer_counts(world):
    world.skip_to(Stage.STEP1_OPEN)
    share_measurements(world, write_spectra_table(simulate_spectra(world.rows, bias=2.5)))
    scan = world.study.scans.get(share__isnull=False)
    # As release 0.1.0 stored it, so that its scans stay current.
    assert scan.regions == {"implausible": [], "default_range": True}
    assert (list_serious_ids(world, scan), responses.list_outstanding_responses(world.study)) == ([], [])
    (row,) = presenters.build_scan_rows(get_viewer(world, world.statistician), [scan])
    assert row.state == presenters.STATUS_LABELS["assay_type_needed"]
    assert "Declare the assay type" in str(status.list_user_tasks(get_viewer(world, world.statistician)))
    assert list_serious_ids(world, request_scan(world, world.statistician, assay_type="protein_spectra"))
    for assay_type in ("protein_spectra", "metabolomics"):
        plan = world.study.plan.settings.model_copy(update={"assay_type": assay_type})
        world.approve_proposal(
            propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="The scan asked")
        )
        ((current, _),) = responses.list_outstanding_responses(world.study)
        assert list_serious_ids(world, current) == ["implausible:m/z below 500"]


def test_a_scan_that_checked_nothing_says_so_in_the_list_report_and_preview(world, client):
    world.skip_to(Stage.STEP1_OPEN, step2=False)
    share_measurements(world, write_spectra_table(simulate_spectra(world.rows)).replace(b"mz_", b"gene_"))
    world.advance_to(Stage.STEP1_CLOSED)
    proposal = propose_release(world)
    world.run_jobs()
    for user in (world.coordinator, world.statistician):
        client.force_login(user)
        preview = client.get(reverse("study:proposal", args=[world.study.id, proposal.id])).text
        for text in (preview, render_scan_sections(world, user)):
            assert "Serum: Nothing was checked" in text and "plate or batch" in text
        assert ("markers of" in preview) == (user == world.statistician)
        assert ("under embargo" in preview) == (user == world.coordinator)
        assert "Nothing was checked" in client.get(reverse("study:scans", args=[world.study.id])).text


def test_the_plan_names_the_implausible_ranges(world):
    world.skip_to(
        Stage.STEP1_CLOSED, implausible_mz=[{"low": 1600, "high": 1800}], implausible_features=["m"]
    )
    share_measurements(world, write_spectra_table(simulate_spectra(world.rows, bias=2.5)))
    assert [list_serious_ids(world, scan) for scan in schedule.list_due_scans(world.study)[1:3]] == [
        ["implausible:m/z from 1,600 to 1,800"],
        ["implausible:features named m"],
    ]


def test_the_demo_has_its_planted_bias_and_waits_in_step_2(db):
    driver = StudyDriver(spectra_study.build_spectra_study(lambda text: None))
    clean, scan = schedule.list_due_scans(driver.study)
    assert (driver.study.stage, list_serious_ids(driver, clean)) == (Stage.STEP2_OPEN, [])
    assert {"implausible:m/z below 500", "batch", "order:run order"} <= set(list_serious_ids(driver, scan))
    profile = load_report(driver, scan).pictures.profile
    assert min(p for mz, p in zip(profile.x, profile.log10_p, strict=True) if mz > 1500) < -4
    assert list_sets(driver, driver.get_investigator(driver.study.teams.get()))[0].label.spectra
