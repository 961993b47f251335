import pytest

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies.actions.changes.stage import StageChange, propose_stage
from studyvault.apps.studies.entitlement import Viewer
from tests.support.api import assert_ok, create_api_client


@pytest.fixture
def failed_proposal(world, monkeypatch):
    def raise_error(*args):
        raise RuntimeError("SRC-0001 is malignant")

    world.sign_plan(resamples=200)
    monkeypatch.setattr(StageChange, "prepare_files", raise_error)
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
    run_waiting_jobs()
    return proposal


def test_listing_proposals_does_not_expose_a_blind_statistician_to_a_failure(world, failed_proposal):
    statistician = create_api_client(world.statistician, world.study)
    (proposal,) = assert_ok(statistician.get("proposals"))["items"]
    assert proposal["job"]["cause_withheld"] and "malignant" not in proposal["job"]["cause"]
    assert Viewer(world.statistician, world.study.id).is_blind_statistician

    assert statistician.post("exposures").status_code == 204
    assert "malignant" in assert_ok(statistician.get(f"jobs/{failed_proposal.job_id}"))["cause"]
    assert not Viewer(world.statistician, world.study.id).is_blind_statistician


def test_coordinator_sees_that_a_proposals_job_failed_without_its_cause(world, failed_proposal):
    (proposal,) = assert_ok(create_api_client(world.coordinator, world.study).get("proposals"))["items"]
    assert proposal["job"]["state"] == "failed" and "malignant" not in proposal["job"]["cause"]
