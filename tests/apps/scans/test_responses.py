"""Signed responses to findings, and the stage guard that requires them."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.scans.selectors import responses
from studyvault.apps.scans.selectors.scans import list_visible_scans
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.changes.amendment import propose_manifest, propose_plan
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.presenters.status import describe_waiting
from studyvault.apps.studies.selectors.reviews import read_review
from tests.support.refusals import raises_refusal
from tests.support.scans import (
    get_viewer,
    list_serious_ids,
    load_report,
    propose_release,
    render_scan_sections,
    sign_response,
)
from tests.support.world import MAPPING, write_manifest_csv


def test_results_wait_for_a_signed_response_which_only_the_full_report_shows(biased_world):
    world = biased_world.advance_to(Stage.STEP2_CLOSED)
    assert list_serious_ids(world, world.scan) == ["implausible:m/z below 500"]
    with raises_refusal("transition_blocked", failures=[responses.RESPONSES_OUTSTANDING]):
        propose_release(world)
    statistician = get_viewer(world, world.statistician)
    assert describe_waiting(statistician) == responses.RESPONSES_OUTSTANDING
    # In a study without Step 2, the statistician is still blind here.
    statistician.exposures = []
    assert describe_waiting(statistician) == describe_waiting(get_viewer(world, world.ada))
    with raises_refusal("role_required"):
        sign_response(world, world.scan, 1, "Fine by me", world.coordinator)
    with raises_refusal("response_blank"):
        sign_response(world, world.scan, 1, " ")
    public_entry_count = Entry.objects.filter(chain="public").count()
    entry = sign_response(world, world.scan, 1, "Cases were stored for longer.").entry
    assert (entry.chain, Entry.objects.filter(chain="public").count()) == ("staff", public_entry_count)
    for number in (0, 1, 2):
        with raises_refusal("response_not_due"):
            sign_response(world, world.scan, number, "Again")
    proposal = propose_release(world)
    assert "Cases can be told from controls" in str(read_review(world.coordinator, proposal).sections)
    world.approve_proposal(proposal)
    world.advance_to(Stage.STEP3).unblind_user(world.alan)
    for expected_text in (
        "where no biology is expected",
        "stored for longer",
        "Implausible-range rule on Serum",
    ):
        assert expected_text in render_scan_sections(world, world.alan)
    assert render_scan_sections(world, world.ada) == ""
    assert list_visible_scans(get_viewer(world, world.ada)) == []
    for file in (*world.scan.files.values(), entry.header.files["response"].id):
        with raises_refusal("file_forbidden"):
            gate.read_file(world.ada, file, "test")


def test_an_amendment_keeps_a_finding_and_its_response(biased_world):
    world, plan = (
        biased_world,
        biased_world.study.plan.settings.model_copy(update={"default_implausible": False}),
    )
    world.approve_proposal(
        propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="An awkward finding")
    )
    assert responses.list_outstanding_responses(world.study) == [(world.scan, 1)]
    sign_response(world, world.scan, 1, "First thoughts")
    del world.rows["SRC-0001"]
    draft = world.check_manifest(write_manifest_csv(world.rows), MAPPING)
    world.approve_proposal(
        propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="A withdrawal")
    )
    new_scan = world.study.scans.get(share=world.scan.share, manifest__number=2)
    assert new_scan.serious == 1 and responses.list_outstanding_responses(world.study) == []
    assert "in an earlier scan: First thoughts" in render_scan_sections(world, world.statistician)
    assert load_report(world, new_scan).cases + load_report(world, new_scan).controls == 119
    assert "(since replaced)" in render_scan_sections(world, world.statistician)
    assert "First thoughts" in render_scan_sections(world, world.statistician)


def test_an_unfinished_scan_blocks_and_a_failed_one_can_be_signed_off(world, monkeypatch):
    world.skip_to(Stage.STEP1_OPEN, step2=False)
    monkeypatch.setattr("studyvault.apps.scans.tasks.scans.run_scan", lambda *args: 1 / 0)
    world.advance_to(Stage.STEP1_CLOSED)
    (first, _), (second, _) = responses.list_outstanding_responses(world.study)
    sign_response(world, first, 0, "The markers were checked by hand.")
    with raises_refusal("transition_blocked", failures=[responses.RESPONSES_OUTSTANDING]):
        propose_release(world)
    monkeypatch.undo()
    Job.objects.filter(id=second.job_id).update(state=Job.State.WAITING)
    with raises_refusal("transition_blocked", failures=[responses.SCANS_UNFINISHED]):
        propose_release(world)
    world.run_jobs()
    world.approve_proposal(propose_release(world))
    assert "the scan failed. Response, signed by Statistician" in render_scan_sections(
        world, world.coordinator
    )
