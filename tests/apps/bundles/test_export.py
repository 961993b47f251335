import io
import json
import zipfile

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from studyvault.apps.bundles import actions, selectors
from studyvault.apps.bundles.models import Bundle
from studyvault.apps.bundles.zip_stream import stream_zip
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.vault.cipher import CHUNK_SIZE
from studyvault.demo.driver import get_administrator
from studyvault.records.measurements import Measurements
from studyvault.tables import write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import amend_manifest, export_bundle, list_bundle_files
from tests.support.forgery import format_findings, get_failures, read_zip, verify_content
from tests.support.measurements import share_measurements
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member, get_member


def get_file_kinds(content):
    return set(list_bundle_files(content).values_list("kind", flat=True))


def test_each_person_gets_what_is_open_to_them_and_nobody_gets_source_ids(world):
    world.skip_to(Stage.STEP2_OPEN)
    amend_manifest(world, world.rows | {"SRC-0005": world.rows["SRC-0005"] | {"CA125": 1}})
    with raises_refusal("role_required"):
        actions.request_bundle(**world.get_action_kwargs(world.ada), check=True)
    blind, coordinator, full = (
        export_bundle(world, user) for user in (world.ada, world.coordinator, world.statistician)
    )
    assert get_file_kinds(blind) == {"release", "registration", "team_work"}
    assert set(list_bundle_files(blind).values_list("team_id", flat=True)) == {world.alpha.id}
    assert "ledger/staff.jsonl" not in read_zip(blind)
    assert {"result", "team_work"} <= get_file_kinds(full) - get_file_kinds(coordinator)
    assert not get_file_kinds(full) & {"refusal", "preview", "export", "secret"}
    for content in (blind, coordinator, full):
        assert b"SRC-" not in content and b"WHO-" not in content
        assert get_failures(content) == ""
    assert {info.compress_type for info in zipfile.ZipFile(io.BytesIO(blind)).infolist()} == {
        zipfile.ZIP_STORED
    }


def test_a_blind_statistician_stays_blind_unless_they_accept(world, client):
    world.sign_plan()
    client.force_login(world.statistician)
    assert (
        b"counts as seeing them"
        in client.get(reverse("study:ledger", args=[world.study.id, "public"])).content
    )
    client.post(reverse("study:export_bundle", args=[world.study.id]), {"check": ""})
    content = export_bundle(world, world.statistician)
    assert "manifest" not in get_file_kinds(content) and not verify_content(content).full
    plan = world.study.plan.settings.model_copy(update={"alpha": 0.01})
    world.approve_proposal(
        propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Stricter")
    )
    assert world.study.plan.blind
    assert "The split is" in format_findings(
        verify_content(export_bundle(world, world.statistician, accept_exposure=True)), "holds"
    )
    assert world.study.exposures.filter(user=world.statistician).exists()


def test_consent_given_before_there_was_a_warning_exposes_nobody(world):
    actions.request_bundle(**world.get_action_kwargs(world.statistician), accept_exposure=True)
    world.sign_plan()
    assert Bundle.objects.get().file_id and not world.study.exposures.filter(user=world.statistician).exists()


@pytest.mark.parametrize("plan", [{}, {"step1": False}, {"step2": False}])
def test_bundles_are_sound_at_every_stage(world, plan):
    assert (
        get_failures(export_bundle(world, world.ada))
        == get_failures(export_bundle(world, world.coordinator))
        == ""
    )
    for stage in (Stage.STEP2_CLOSED, Stage.STEP3) if plan else Stage:
        world.advance_to(stage, **plan)
        assert get_failures(export_bundle(world, world.statistician, accept_exposure=True)) == ""


def test_an_absent_team_a_withheld_column_a_new_coordinator_and_a_new_key_are_sound(world, settings):
    world.sign_plan(resamples=200, require_registration=False)
    world.advance_stage(withheld=["age"])
    world.lock_default_model(world.ada)
    settings.SIGNING_KEY = "11" * 32
    world.advance_stage(absent={world.beta.id: "No reagent"})
    world.advance_stage()
    former_member = get_member(world, world.coordinator)
    admit_member(
        world, "Cleo", Role.COORDINATOR, world.statistician, get_administrator(), remove=former_member
    )
    report = verify_content(
        export_bundle(world, world.statistician), fingerprints=[selectors.get_site_fingerprint()]
    )
    assert (format_findings(report, "fails"), report.origin) == ("", "checked")
    assert "site administrator" in format_findings(report, "unchecked")


def test_the_panel_exports_and_checks_in_a_constant_number_of_queries(world, client):
    def load_panel():
        for form_data in ({}, {"check": ""}):
            client.post(reverse("study:export_bundle", args=[world.study.id]), form_data)
        world.run_jobs()
        client.get(ledger)
        with CaptureQueriesContext(connection) as queries:
            return client.get(ledger).content.decode(), len(queries)

    ledger = reverse("study:ledger", args=[world.study.id, "public"])
    client.force_login(world.skip_to(Stage.STEP1_OPEN).statistician)
    _, before = load_panel()
    world.advance_to(Stage.STEP1_CLOSED)
    page, after = load_panel()
    assert before == after
    assert "found no fault" in page and "(1 recomputed)" in page and selectors.get_site_fingerprint() in page
    url = reverse("study:bundle", args=[world.study.id, Bundle.objects.filter(is_check=False).last().id])
    assert url in page and verify_content(client.get(url).content).full
    client.force_login(world.coordinator)
    assert client.get(url).status_code == 404


def test_the_check_shows_an_entry_planted_in_the_database(world, client):
    entry = Entry.objects.get(study_id=world.study.id, event="team.added", text__contains="Alpha")
    edited = json.dumps(json.loads(entry.text) | {"position": entry.position + 100})
    last = Entry.objects.filter(study_id=world.study.id, chain="public").latest("position")
    entry.id, entry.position, entry.text = "planted", last.position + 1, edited
    entry.save(force_insert=True)
    client.force_login(world.coordinator)
    client.post(reverse("study:export_bundle", args=[world.study.id]), {"check": ""})
    world.run_jobs()
    assert b"NOT SOUND" in client.get(reverse("study:ledger", args=[world.study.id, "public"])).content


def test_the_api_does_what_the_panel_does(world):
    ada, staff = create_api_client(world.ada, world.study), create_api_client(world.coordinator, world.study)
    bundle = assert_ok(ada.post("bundles"))
    assert assert_ok(ada.post("bundles"))["id"] == bundle["id"]
    assert ada.get(f"bundles/{bundle['id']}/file").status_code == 409
    assert ada.post("bundles", {"check": True}).status_code == 403
    check = assert_ok(staff.post("bundles", {"check": True}))
    world.run_jobs()
    assert (
        get_failures(ada.get(f"bundles/{bundle['id']}/file").content, fingerprints=[bundle["fingerprint"]])
        == ""
    )
    assert assert_ok(staff.get(f"bundles/{check['id']}"))["findings"]["sound"]
    assert [item["id"] for item in assert_ok(staff.get("bundles"))["items"]] == [check["id"]]
    assert staff.get(f"bundles/{bundle['id']}/file").status_code == 404


def test_a_bundle_of_large_files_is_whole_and_the_site_can_check_it(world):
    world.skip_to(Stage.STEP1_OPEN)
    values = np.random.default_rng(0).integers(10, size=(len(world.rows), 1500))
    lines = [[source_id, *row] for source_id, row in zip(world.rows, values.tolist(), strict=True)]
    share_measurements(world, write_csv(["tube", *(f"f{number}" for number in range(1500))], lines))
    content = export_bundle(world, world.coordinator)
    matrices = [part for part in read_zip(content).values() if part.startswith(b"SVMATRIX")]
    assert [Measurements.from_bytes(part).values.sum() for part in matrices] == [values.sum()] * 3
    assert min(map(len, matrices)) > CHUNK_SIZE and get_failures(content) == ""

    check = actions.request_bundle(**world.get_action_kwargs(world.coordinator), check=True)
    world.run_jobs()
    check.refresh_from_db()
    assert selectors.get_check_report(Viewer(world.coordinator, world.study.id), check).sound


def test_a_zip_file_in_pieces_is_the_one_that_zipfile_writes_whole():
    members = [("empty", b""), ("large", np.random.default_rng(0).bytes(2 * CHUNK_SIZE + 1)), ("small", b"x")]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, data in members:
            archive.writestr(zipfile.ZipInfo(path), data)
    assert b"".join(stream_zip(members)) == buffer.getvalue()
