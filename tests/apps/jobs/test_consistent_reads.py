"""A job can finish between two of a request's queries. The response must still be consistent."""

import pytest
from django.apps import apps
from django.db import connection

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.selectors import drafts
from studyvault.records.drafts import DraftRequest
from tests.support.api import assert_ok, create_api_client
from tests.support.world import MAPPING, write_manifest_csv


@pytest.fixture
def racing_draft(world, monkeypatch):
    """A draft whose check ends just after a request has read the draft."""
    request, original_read_draft = DraftRequest(file_name="manifest.csv", mapping=MAPPING), drafts.read_draft
    draft = manifests.upload_manifest(
        **world.get_action_kwargs(world.coordinator), request=request, content=write_manifest_csv(world.rows)
    )

    def read_then_run_jobs(*arguments):
        monkeypatch.setattr(drafts, "read_draft", original_read_draft)
        result = original_read_draft(*arguments)
        world.run_jobs()
        assert not Job.objects.get(id=draft.job_id).pending
        return result

    monkeypatch.setattr(drafts, "read_draft", read_then_run_jobs)
    return draft


def test_a_page_without_the_result_still_waits_for_it(world, client, racing_draft):
    client.force_login(world.coordinator)
    url = f"/studies/{world.study.id}/manifest/{racing_draft.id}/"
    assert "This page updates itself" in client.get(url).text
    assert "passed its check" in client.get(url).text


def test_the_api_never_reports_a_job_as_done_without_its_result(world, racing_draft):
    api = create_api_client(world.coordinator, world.study)
    first, second = (assert_ok(api.get(f"drafts/{racing_draft.id}")) for _ in range(2))
    assert (first["job"]["pending"], first["passed"]) == (True, False)
    assert (second["job"]["pending"], second["passed"]) == (False, True)


def test_every_row_with_a_job_is_read_with_it():
    models_with_jobs = [
        model
        for model in apps.get_models()
        if any(field.related_model is Job for field in model._meta.concrete_fields)
    ]
    join_clause = f"JOIN {connection.ops.quote_name(Job._meta.db_table)}"
    assert (
        models_with_jobs
        and [model for model in models_with_jobs if join_clause not in str(model.objects.all().query)] == []
    )
