import json
import logging

import pytest
from django.urls import reverse
from django.utils.html import escape

from studyvault.apps.operations import startup
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.logs import JsonFormatter
from tests.apps.operations.helpers import set_storage_directory
from tests.support.api import create_api_client
from tests.support.outages import simulate_outage
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, write_manifest_csv


def test_health_needs_no_host_or_tls_and_names_the_part_that_failed(site, client, tmp_path):
    site.SECURE_SSL_REDIRECT = True
    startup.prepare_site()
    response = client.get("/health/ready", headers={"Host": "probe"})
    assert (response.status_code, set(response.json().values())) == (200, {True})
    set_storage_directory(site, tmp_path / "unmounted")
    response = client.get("/health/ready")
    assert (response.status_code, [name for name, passed in response.json().items() if not passed]) == (
        503,
        ["storage"],
    )
    assert client.get("/health/live").status_code == 200


def test_health_fails_on_a_full_disk(site, client, tmp_path):
    startup.prepare_site()
    with simulate_outage("full", tmp_path / "sealed"):
        response = client.get("/health/ready")
    assert (response.status_code, response.json()["storage"]) == (503, False)
    assert client.get("/health/ready").status_code == 200


@pytest.mark.parametrize(
    ("page", "api_route", "limit_mib"),
    [
        ("shipment", "preparation.upload_arrivals", 64),
        ("upload", "upload_predictions", 256),
        ("manifest", "upload_manifest", 512),
        ("upload_cohort", "preparation.draw_sample", 512),
        ("upload_measurements", "measurements.add_upload", 2048),
    ],
)
def test_an_oversized_or_large_anonymous_body_is_rejected_unread(db, client, page, api_route, limit_mib):
    def post_with_length(route, size):
        return client.post(reverse(route, args=["study"]), CONTENT_LENGTH=str(size))

    limit = limit_mib << 20
    assert post_with_length(f"study:{page}", limit).status_code == 302
    assert post_with_length(f"api:{api_route}", limit).status_code == 401
    response = post_with_length(f"study:{page}", limit + 1)
    assert response.status_code == 413 and f"upload is {limit_mib:,} MiB" in response.text
    assert post_with_length(f"api:{api_route}", limit + 1).json()["code"] == "too_large"


def test_an_upload_over_the_quota_is_not_stored_and_affects_no_other_person_or_kind(site, tmp_path):
    def seal_upload(uploader_id, kind):
        save_sealed_files(seal_file(bytes(600), study_id="study", kind=kind, uploader_id=uploader_id))

    site.UPLOAD_QUOTA_GIB = 1000 / 2**30
    seal_upload("ada", "team_measurements")
    with raises_refusal("upload_quota_exceeded"):
        seal_upload("ada", "team_measurements")
    assert len(list(tmp_path.glob("sealed/study/*"))) == 1
    seal_upload("ada", "team_work")
    seal_upload("bea", "team_measurements")


def test_a_missing_file_is_named_and_an_outage_is_not_mistaken_for_one(site, world, client, tmp_path):
    startup.prepare_site()
    site.UPLOAD_QUOTA_GIB = 0
    with raises_refusal("upload_quota_exceeded"):
        world.check_manifest(write_manifest_csv(world.rows), MAPPING)

    file = seal_file(b"{}", study_id=world.study.id, kind="reason")
    save_sealed_files(file)
    api = create_api_client(world.coordinator, world.study)
    client.force_login(world.coordinator)
    client.raise_request_exception = False

    def request_file():
        page = client.get(reverse("study:file", args=[world.study.id, file.id]))
        response = api.get(f"files/{file.id}")
        assert page.status_code == response.status_code and escape(response.json()["message"]) in page.text
        return response.status_code, response.json()

    with simulate_outage("unmounted", tmp_path / "sealed"):
        status, error = request_file()
    assert (status, error["code"]) == (503, "storage_unavailable")
    (tmp_path / "sealed" / file.path).unlink()
    status, error = request_file()
    assert (status, error["code"]) == (500, "file_damaged")
    assert file.id in error["message"] and "backup" in error["message"]


def test_the_request_log_has_the_route_and_not_the_link(db, client, caplog):
    with caplog.at_level(logging.INFO, "studyvault"):
        status = client.get("/invitations/a-one-time-link/?next=another").status_code
    line = json.loads(JsonFormatter().format(caplog.records[0]))
    assert line["message"].startswith(f"{status} GET invitations/<") and line["milliseconds"] >= 0
    assert "one-time" not in str(line) and "another" not in str(line)
