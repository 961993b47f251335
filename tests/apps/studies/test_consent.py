"""A first exposure needs an explicit yes, and a page that shows no outcome causes none."""

import httpx
import pytest

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import statements
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.client import Client
from studyvault.demo.driver import sign_statement
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import export_bundle
from tests.support.forgery import get_failures
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member
from tests.support.study_pages import get_page

CONSENT_HEADING = "Do you want to see outcomes?"


def is_exposed(world, user):
    return world.study.exposures.filter(user=user).exists()


def open_signed_stage_proposal(world, **terms):
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator), **terms)
    world.run_jobs()
    action_kwargs = world.get_action_kwargs(world.coordinator, proposal=proposal)
    signature = sign_statement(statements.build_proposal_statement(**action_kwargs))
    proposals.sign_proposal(**action_kwargs, signature=signature)
    return proposal


def propose_resample_count(world, resamples):
    plan = world.study.plan.settings.model_copy(update={"resamples": resamples})
    return propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="Precision")


def test_a_statistician_opens_and_closes_step_1_blind_and_the_verifier_agrees(world, client, run_command):
    world.sign_plan(resamples=200)
    statistician = world.statistician
    proposal = open_signed_stage_proposal(world)
    assert "Passed: age" in get_page(client, world.study, statistician, f"proposals/{proposal.id}/").text
    release_id = proposal.files[f"release/1/{world.alpha.id}"]
    assert get_page(client, world.study, statistician, f"files/{release_id}/").text.count("code,age") == 1
    run_command(statistician, "countersign")
    world.approve_proposal(propose_resample_count(world, 300))
    absent = {world.alpha.id: "Freezer failure", world.beta.id: "No reagent"}
    open_signed_stage_proposal(world, absent=absent)
    assert "Freezer failure" in run_command(statistician, "review --accept-exposure")
    run_command(statistician, "countersign")
    with raises_refusal("confirmatory_plan_scored"):
        propose_resample_count(world, 400)
    assert world.study.stage == Stage.STEP1_CLOSED and world.study.plans.filter(blind=True).count() == 2
    assert not is_exposed(world, statistician)
    assert get_failures(export_bundle(world, world.coordinator)) == ""

    proposal = open_signed_stage_proposal(world)
    assert CONSENT_HEADING in get_page(client, world.study, statistician, f"proposals/{proposal.id}/").text
    for command in ("review", "countersign", "report", "results 1"):
        assert "--accept-exposure" in run_command(statistician, command, 2)
    with raises_refusal("exposure_not_accepted"):
        gate.read_file(statistician, world.study.manifest.file, "test")
    assert not is_exposed(world, statistician)
    assert [entry.header.facts["attempt"] for entry in Entry.objects.filter(event="refused")] == [
        "propose_plan"
    ]
    assert "training" in run_command(statistician, "review --accept-exposure")
    assert is_exposed(world, statistician)


def test_a_failure_cause_is_withheld_until_the_exposure_is_accepted(world, client, run_command):
    world.skip_to(Stage.STEP1_OPEN)
    stella = admit_member(world, "Stella", Role.STATISTICIAN)
    for kind, owner_id, cause in (("score", "", b"S1 is a case"), ("write_report", stella.id, b"No font")):
        error = seal_file(cause, study_id=world.study.id, kind="job_error")
        save_sealed_files(error)
        Job.objects.create(
            study_id=world.study.id, kind=kind, owner_id=owner_id, state=Job.State.FAILED, error=error
        )
    job = Job.objects.get(kind="score", state=Job.State.FAILED)
    api_client = create_api_client(stella, world.study)
    texts = [api_client.get(path).text for path in ("jobs", f"jobs/{job.id}")]
    texts += [run_command(stella, "jobs"), get_page(client, world.study, stella, f"jobs/{job.id}/").text]
    for text in texts:
        assert "may quote outcomes" in text and "is a case" not in text
    assert "No font" in texts[0] and "Try again" in texts[-1] and "Yes, show me outcomes" in texts[-1]
    assert not is_exposed(world, stella)
    assert "S1 is a case" in run_command(stella, "jobs --accept-exposure")
    assert is_exposed(world, stella)
    assert not assert_ok(api_client.get(f"jobs/{job.id}"))["cause_withheld"]


def test_consent_needs_a_signed_plan_and_returns_only_to_a_page_of_the_study(world, client):
    with raises_refusal("plan_not_signed"):
        world.accept_exposure(world.statistician)
    with raises_refusal("role_required"):
        world.accept_exposure(world.ada)
    client.force_login(world.coordinator)
    home = f"/studies/{world.study.id}/"
    for next_path, expected in ((f"{home}plan/?a=1", f"{home}plan/?a=1"), ("//example.org/", home)):
        assert client.post(f"{home}exposure/", {"next": next_path}).url == expected


@pytest.mark.parametrize(
    ("is_confirmed", "expected_methods"), [(False, ["GET"]), (True, ["GET", "POST", "GET"])]
)
def test_the_client_accepts_an_exposure_only_if_confirmed_and_asks_once(is_confirmed, expected_methods):
    methods = []

    def handle_request(request):
        methods.append(request.method)
        error = {"code": "exposure_not_accepted", "message": "Warning"}
        return httpx.Response(204) if request.method == "POST" else httpx.Response(409, json=error)

    transport = httpx.MockTransport(handle_request)
    client = Client("http://127.0.0.1", "secret", "study", transport, lambda warning: is_confirmed)
    with raises_refusal("exposure_not_accepted"):
        client.get("summary")
    assert methods == expected_methods


def test_the_client_polls_a_job_itself_once_its_resource_omits_it():
    def handle_request(request):
        failed_job = {"id": "j", "pending": False, "state": "failed", "cause": "Bad column"}
        return httpx.Response(200, json=failed_job if request.url.path.endswith("jobs/j") else {"job": None})

    client = Client("http://127.0.0.1", "secret", "study", httpx.MockTransport(handle_request))
    with raises_refusal("job_failed", state="failed"):
        client.wait({"id": "j", "pending": True, "progress": 0}, via="scans/s")
