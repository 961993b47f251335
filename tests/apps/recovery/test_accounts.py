"""A restored study, from the wait to the signed account."""

import io
from datetime import timedelta
from unittest import mock

import pytest
from django.utils import timezone
from nacl.signing import SigningKey

from studyvault.apps.ledger.selectors import get_head
from studyvault.apps.recovery.actions.accounts import add_receipt
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies import analyses, exposure, restores
from studyvault.apps.studies.actions import corrections, members
from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import results
from studyvault.demo import PASSWORD
from studyvault.demo.driver import accept_invitation, get_email
from studyvault.records.ledger import Receipt
from studyvault.verify import lost_period
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import export_bundle
from tests.support.forgery import Forgery, format_findings, get_failures, verify_content
from tests.support.html_forms import create_client, find_form, open_form
from tests.support.recovery import lose_history, sign_account
from tests.support.refusals import raises_refusal
from tests.support.world import World

FOREIGN_KEY = SigningKey(bytes(range(32)))


def get_last_receipt(world, chain="public"):
    return get_head(world.study.id, chain).receipt


def disclose_specimen(world, user):
    member = world.study.members.get(user=user)
    world.approve_proposal(
        propose_disclosure(
            **world.get_action_kwargs(world.coordinator),
            member=member,
            specimens=["SRC-0002"],
            reason="Safety",
        )
    )


def format_report(world, user):
    return str(compose_report(Viewer(user, world.study.id))[1])


def list_extents(lock):
    return sorted({exposed["extent"] for exposed in lock.entry.header.facts["exposures"]})


def test_a_team_that_unblinded_in_the_lost_period_cannot_lock_blind(world):
    world.skip_to(Stage.STEP2_OPEN)
    kept_receipt = get_last_receipt(world)
    with lose_history(world):
        world.advance_to(Stage.STEP3).unblind_user(world.ada)
        receipt, staff_receipt = get_last_receipt(world), get_last_receipt(world, "staff")
    with raises_refusal("restore_unaccounted"):
        world.lock_default_model(world.ada)
    overview = create_client(world.bea).get(f"/studies/{world.study.id}/").text
    assert "The study waits" in overview and "Hand in your receipts" in overview
    assert "upload and lock" not in overview
    assert "Without it no later lock counts as blind" in format_report(world, world.bea)
    report = verify_content(export_bundle(world, world.bea), receipts=[receipt])
    assert report.sound and "No signed account covers that period" in report.verdict

    def hand_in(content):
        file = io.BytesIO(content.encode())
        file.name = "receipt.json"
        return open_form(world.ada, world.study, "restore/", "Hand in").submit(receipts=file)

    assert "receipt.json is not a receipt" in hand_in("code,score").text
    for handed_in in (kept_receipt, receipt, receipt):
        assert hand_in(handed_in.model_dump_json()).status_code == 302
    assert [header.event for header in restores.list_restore_headers(world.study)] == [
        "study.restored",
        "restore.receipt_added",
    ]
    with raises_refusal("account_omits_stage", least_stage=Stage.STEP3):
        sign_account(world, Stage.STEP2_OPEN, world.ada)
    with raises_refusal("account_omits_people", names=["Ada"]):
        sign_account(world, Stage.STEP3)

    form = open_form(world.statistician, world.study, "restore/account/", "Review the account")
    assert form.values["people"] == [world.ada.id]
    url = form.submit(stage_reached=Stage.STEP3.value, reason="The disk failed.").url
    for signer, button in ((world.statistician, "Sign and propose"), (world.coordinator, "Countersign")):
        assert restores.is_waiting(world.study)
        find_form(create_client(signer).get(url), button).submit(password=PASSWORD)
    assert not restores.is_waiting(world.study)
    assert not Viewer(world.ada, world.study.id).is_unblinded

    world.advance_to(Stage.STEP2_CLOSED)
    models = results.read_result(world.statistician, analyses.list_main_results(world.study)[-1]).models
    assert {(model.team, model.step, model.blind) for model in models if model.team} == {
        (team, step, step == 1) for team in ("Alpha", "Beta") for step in (1, 2)
    }
    assert not any(model.confirmatory for model in models if model.team)
    assert "The disk failed." in format_report(world, world.coordinator)
    blind_report = format_report(world, world.bea)
    assert "went as far as “Step 3”" in blind_report and "The disk failed." not in blind_report

    bundle = export_bundle(world, world.statistician)
    first_release_receipt = receipt.model_copy(update={"text": None})
    report = verify_content(bundle, receipts=[kept_receipt, receipt, first_release_receipt, staff_receipt])
    assert report.sound and "rests on two staff's account" in report.verdict
    assert format_findings(report, "unchecked").count("does not contradict the signed account") == 2
    assert "does not state its entry" in format_findings(report, "unchecked")


def test_only_the_named_team_loses_its_blind(world, run_command, tmp_path):
    world.skip_to(Stage.STEP1_OPEN)
    with lose_history(world):
        disclose_specimen(world, world.alan)
        receipt = get_last_receipt(world)
    (tmp_path / "receipt.json").write_text(receipt.model_dump_json(indent=2), "utf-16")
    assert "now on record" in run_command(world.alan, "lost-period receipts receipt.json")
    assert "Emergency unblinding" in run_command(world.coordinator, "lost-period show")
    command = "lost-period account --reached step1-open --reason Outage"
    assert "must name them" in run_command(world.coordinator, command, 2)
    run_command(world.coordinator, f"{command} --exposed Alan")
    assert "results: Alan" in " ".join(run_command(world.statistician, "countersign").split())
    assert not assert_ok(create_api_client(world.bea, world.study).get("restores"))["needs_account"]
    assert "results: Alan" in create_client(world.bea).get(f"/studies/{world.study.id}/ledger/public/").text
    assert list_extents(world.lock_default_model(world.ada)) == ["lost"]
    assert list_extents(world.lock_default_model(world.bea)) == []
    assert not get_failures(export_bundle(world, world.bea), receipts=[receipt])


def test_a_late_receipt_that_contradicts_the_account_fails_verification_until_it_is_corrected(world):
    world.skip_to(Stage.STEP1_OPEN)
    with lose_history(world):
        harmless_receipt = world.lock_default_model(world.bea).entry.receipt
        disclose_specimen(world, world.alan)
        receipt = get_last_receipt(world)
    sign_account(world, Stage.STEP1_OPEN)
    world.lock_default_model(world.bea)
    assert "the signed account leaves out" in get_failures(
        export_bundle(world, world.ada), receipts=[receipt]
    )
    action_kwargs = world.get_action_kwargs(world.alan)
    assert "already covers" in add_receipt(**action_kwargs, receipt=harmless_receipt)
    assert not restores.is_waiting(world.study)
    add_receipt(**action_kwargs, receipt=receipt)
    assert restores.is_waiting(world.study)
    sign_account(world, Stage.STEP1_OPEN, world.alan)
    report = verify_content(export_bundle(world, world.ada), receipts=[receipt])
    assert report.sound and "before staff corrected their account" in format_findings(report, "unchecked")
    assert "corrects an earlier account" in format_report(world, world.ada)

    head = {name: getattr(receipt, name) for name in ("study", "chain", "position", "hash")}
    for bad_receipt, expected_code in [
        (receipt.model_copy(update={"text": harmless_receipt.text}), "receipt_not_genuine"),
        (Receipt.sign(FOREIGN_KEY, **head), "receipt_key_unknown"),
        (get_last_receipt(world, "staff"), "receipt_of_other_chain"),
    ]:
        with raises_refusal(expected_code):
            add_receipt(**action_kwargs, receipt=bad_receipt)


def test_a_restore_excuses_no_tampering(world):
    world.skip_to(Stage.STEP1_OPEN)
    earlier_receipt = get_last_receipt(world)
    with lose_history(world):
        disclose_specimen(world, world.alan)
        lost_receipt = get_last_receipt(world)
    sign_account(world, Stage.STEP1_OPEN, world.alan)
    # Entry times have a resolution of one second.
    with mock.patch.object(timezone, "now", return_value=timezone.now() + timedelta(seconds=2)):
        later_receipt = world.lock_default_model(world.ada).entry.receipt
    bundle = export_bundle(world, world.ada)
    assert not get_failures(bundle, receipts=[earlier_receipt, lost_receipt, later_receipt])

    def update_facts(event, **facts):
        return lambda forgery: forgery.get_entry(event)["facts"].update(facts)

    def remove_entry(event):
        return lambda forgery: forgery.public.remove(forgery.get_entry(event))

    for tamper, receipts, expected_failure in [
        (update_facts("team.added", name="Omega"), [earlier_receipt], "history has been rewritten"),
        (update_facts("lock.signed", summaries_read=[{}]), [later_receipt], "history has been rewritten"),
        (remove_entry("lock.signed"), [later_receipt], "history was cut short"),
        (remove_entry("restore.accounted"), [], "signed with no account"),
        (update_facts("lock.signed", exposures=[]), [], "leaves out an exposure in the lost period"),
        (update_facts("study.restored", move_secret="0" * 64), [], "the old site did not stop for"),
        (
            lambda forgery: forgery.get_entry("restore.accounted")["signatures"].pop(),
            [],
            "lacks the signatures",
        ),
    ]:
        forgery = Forgery(bundle)
        tamper(forgery)
        assert expected_failure in get_failures(forgery.rewrite_ledger(), receipts=receipts)
    assert "rewritten" in get_failures(Forgery(bundle).rewrite_ledger(FOREIGN_KEY), receipts=[lost_receipt])


def test_exposure_reaches_the_statistician_and_an_investigator_who_joins_again(world):
    with lose_history(world):
        pass
    with raises_refusal("restore_unaccounted"):
        world.sign_plan()
    sign_account(world, Stage.STEP2_OPEN)
    link = members.invite_investigator(
        **world.get_action_kwargs(world.coordinator), team=world.beta, email=get_email("Ben")
    )
    assert [exposed.extent for exposed in accept_invitation(link, "Ben").exposures.all()] == ["lost"]
    world.sign_plan()
    assert not world.study.plan.blind


def test_an_investigator_who_leaves_before_the_account_is_exposed(world):
    world.skip_to(Stage.STEP1_OPEN)

    def remove_member(user):
        member = world.study.members.get(user=user)
        world.approve_proposal(
            propose_membership(**world.get_action_kwargs(world.coordinator), reason="Left", remove=member)
        )

    remove_member(world.bea)
    with lose_history(world):
        pass
    remove_member(world.alan)
    sign_account(world, Stage.STEP3)
    assert [exposed.extent for exposed in world.alan.exposures.all()] == ["lost"]
    assert not world.bea.exposures.exists()


def test_a_discarded_study_leaves_no_lost_period_unaccounted(world):
    discarded, unused = (World.create(name, (f"{name}1", f"{name}2"), world.study) for name in ("Old", "New"))
    corrections.discard_study(**discarded.get_action_kwargs(discarded.coordinator))
    with lose_history(world):
        pass
    with raises_refusal("restore_unaccounted"):
        corrections.discard_study(**unused.get_action_kwargs(unused.coordinator))
    for driver in (world, unused):
        sign_account(driver, Stage.SETUP)
    corrections.discard_study(**unused.get_action_kwargs(unused.coordinator))
    assert exposure.list_team_exposures(world.alpha) == []


@pytest.mark.long
def test_a_closed_study_without_an_account_exposes_the_teams_of_a_linked_study(world):
    world.skip_to(Stage.CLOSED)
    with lose_history(world):
        pass
    assert not restores.is_waiting(world.study)
    follow_on = World.create("Follow-on", ("Coordinator", "Second statistician"), earlier=world.study)
    team = follow_on.add_team("Gamma", "Gil")
    assert [exposed.extent for exposed in exposure.list_team_exposures(team)] == ["carried"]
    assert exposure.list_exposed_statisticians(follow_on.study) == [follow_on.statistician.id]
    assert "the staff of a linked study" in format_report(follow_on, follow_on.coordinator)
    sign_account(world, Stage.CLOSED)
    assert exposure.list_team_exposures(team) == exposure.list_exposed_statisticians(follow_on.study) == []


@pytest.mark.parametrize(
    ("backup_stage", "stage_reached", "expected_extent"),
    [
        (Stage.STEP1_OPEN, Stage.STEP1_CLOSED, None),
        (Stage.STEP1_OPEN, Stage.STEP2_OPEN, "training"),
        (Stage.STEP1_CLOSED, Stage.STEP2_CLOSED, "training"),
        (Stage.SETUP, Stage.STEP2_OPEN, "lost"),
        (Stage.STEP2_OPEN, Stage.STEP2_CLOSED, None),
        (Stage.STEP2_OPEN, Stage.RESULTS_RELEASED, "lost"),
        (Stage.STEP2_CLOSED, Stage.CLOSED, None),
    ],
)
def test_lost_stages_expose_investigators_to_what_they_released(backup_stage, stage_reached, expected_extent):
    account = {"basis": {"backup_stage": backup_stage}, "stage_reached": stage_reached}
    assert lost_period.get_investigator_extent(account) == expected_extent
