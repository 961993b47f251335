"""Scans through the pages, the API and the commands."""

import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from studyvault.apps.scans.selectors import responses
from studyvault.apps.studies.models import Stage
from studyvault.demo import PASSWORD
from studyvault.tables import write_csv
from tests.support.api import assert_ok, create_api_client
from tests.support.measurements import simulate_spectra, write_spectra_archive


def build_url(world, name, *subjects):
    return reverse(f"study:{name}", args=[world.study.id, *subjects])


def test_a_blind_statistician_is_warned_before_any_scan_opens(world, client, run_command):
    world.sign_plan()
    scan, exposures = world.study.scans.get(), world.study.exposures.filter(user=world.statistician)
    client.force_login(world.statistician)
    assert "serious" not in client.get(build_url(world, "scans")).text
    for page in (("scan", scan.id), ("scan_features", scan.id), ("respond", scan.id, 1)):
        assert "Do you want to see outcomes?" in client.get(build_url(world, *page)).text
    assert run_command(world.statistician, "findings list --json")[0]["state"] == "Done"
    assert "--accept-exposure" in run_command(world.statistician, f"findings show {scan.id}", 2)
    assert not exposures.exists()
    consent = {"next": build_url(world, "scan", scan.id)}
    assert "No serious finding" in client.post(build_url(world, "accept_exposure"), consent, follow=True).text
    assert exposures.exists()


def test_pages_show_upload_problems_and_accept_a_response_to_a_failed_scan(world, client, monkeypatch):
    monkeypatch.setattr("studyvault.apps.scans.tasks.scans.run_scan", lambda *args: 1 / 0)
    world.advance_to(Stage.STEP1_CLOSED)
    client.force_login(world.coordinator)
    file = SimpleUploadedFile("a.csv", b"tube,x\nSRC-0001,1\nSRC-0001,2\n")
    page = client.post(build_url(world, "upload_measurements"), {"file": file, "title": "<b>"}).url
    world.run_jobs()
    assert "The files have 1 problem" in client.get(page).text and "<b>" not in client.get(page).text
    assert b"SRC-0001" in client.get(page + "problems.csv").content

    client.force_login(world.statistician)
    (scan, _), _ = responses.list_outstanding_responses(world.study)
    assert "Sign a response" in client.get(build_url(world, "scan", scan.id)).text
    context = client.get(build_url(world, "respond", scan.id, 0)).context
    statement_path = f"scans/{scan.id}/findings/0/statement"
    statement = assert_ok(create_api_client(world.statistician, world.study).get(statement_path))
    assert [section.model_dump(mode="json") for section in context["sections"]] == statement["sections"]
    form = context["form"]
    form_data = {"digest": form.statement.digest, "password": PASSWORD, "text": "Checked by hand."}
    assert (
        "Checked by hand."
        in client.post(build_url(world, "respond", scan.id, 0), form_data, follow=True).text
    )


def test_commands_cover_upload_sharing_scan_and_response(world, run_command, tmp_path):
    coordinator, statistician = (
        world.skip_to(Stage.STEP2_OPEN, step1=False, assay_type="protein_spectra").coordinator,
        world.statistician,
    )
    values = simulate_spectra(world.rows, bias=2.5)
    (tmp_path / "s.zip").write_bytes(
        write_spectra_archive({f"{tube}.csv": row for tube, row in values.items()})
    )
    (tmp_path / "s.csv").write_bytes(
        write_csv(["tube", "plate"], [[tube, index % 3] for index, tube in enumerate(values)])
    )
    assert "no column “day”" in run_command(
        coordinator, "measurements upload s.zip --title A --samples s.csv --batch day", 2
    )
    upload = run_command(
        coordinator, "measurements upload s.zip --title Serum --samples s.csv --batch plate --json"
    )
    run_command(coordinator, f"measurements share {upload['id']}")
    run_command(statistician, "countersign")

    (shared_set,) = run_command(world.ada, "measurements list --json")
    (file,) = run_command(world.ada, f"measurements download {shared_set['id']} --archive --json")["files"]
    assert len(zipfile.ZipFile(tmp_path / file).namelist()) == 120
    team_report = run_command(world.ada, f"findings run {shared_set['id']} --implausible 1600 1800 --json")[
        "report"
    ]
    assert team_report["cases"] == 20 and "implausible:m/z from 1,600 to 1,800" in json.dumps(
        team_report["checks"]
    )

    _, scan = run_command(statistician, "findings list --json")
    assert scan["state"] == "1 serious finding, 1 without a response"
    assert run_command(statistician, f"findings show {scan['id']} --json")["report"]["batches"]["total"] == 3
    assert "no biology is expected" in run_command(
        statistician, f"findings respond {scan['id']} 1 --text Storage"
    )
    assert "Response 1, by Statistician: Storage" in run_command(coordinator, f"findings show {scan['id']}")
    assert not responses.list_outstanding_responses(world.study)
    run_command(world.ada, f"findings features {scan['id']}", 2)
