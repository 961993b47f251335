"""Auditors: their admission, what they read, and the timeline."""

import json

import pytest

from studyvault.apps.accounts.models import User
from studyvault.apps.bundles.actions import request_bundle
from studyvault.apps.ledger.models import Entry
from studyvault.apps.reports.actions import request_report
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.actions.jobs import cancel_job, dismiss_job
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.timeline.presenters.document import describe_timeline
from studyvault.demo.driver import accept_invitation, get_administrator, get_email
from tests.support.bundles import export_bundle
from tests.support.forgery import get_failures, read_zip
from tests.support.recovery import lose_history, sign_account
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member, disclose_specimens, get_member, read_main_result
from tests.support.study_pages import get_page


def get_timeline(world, user):
    """The conclusions, the chart, and the rows of each table."""
    glance, *sections = describe_timeline(Viewer(user, world.study.id))
    *conclusions, chart = glance.blocks
    return [block.text for block in conclusions], chart, [section.blocks[0].rows for section in sections]


def test_the_timeline_says_who_knew_what_at_each_lock_and_amendment(world, client, run_command, tmp_path):
    world.skip_to(Stage.STEP2_OPEN)
    blake = admit_member(world, "Blake", Role.BLIND_AUDITOR)
    read_main_result(world, 1)
    plan = world.study.plan.settings.model_copy(update={"resamples": 300})
    world.approve_proposal(
        propose_plan(**world.get_action_kwargs(world.statistician), plan=plan, reason="More")
    )
    disclose_specimens(world, world.bea, ["SRC-0001"])
    world.advance_to(Stage.STEP2_CLOSED)
    assert "You have not checked the record yet" in get_page(client, world.study, blake, "timeline/").text
    run_command(blake, "timeline -o timeline.pdf")
    assert (tmp_path / "timeline.pdf").read_bytes().startswith(b"%PDF")

    conclusions, chart, (people, locks, amendments, events) = get_timeline(world, blake)
    position = {
        entry.event: entry.position for entry in Entry.objects.filter(chain="public").order_by("position")
    }
    assert conclusions[0].startswith("The record verified")
    assert f"(entry {position['plan.signed']}), before any statistician" in conclusions[1]
    assert conclusions[2].startswith("Of 4 locks in Steps 1 and 2, 3 came from")
    assert "Beta, Step 2, model 1. Bea knew the outcomes of named specimens." in conclusions[3]
    assert conclusions[4:] == [
        f"Plan amended (entry {position['plan.amended']}), after Statistician had seen results. "
        "Coordinator held all outcomes.",
        "May know outcomes and results: Statistician. May know all outcomes, but have read no result: Coordinator. "
        "May know some outcomes: Ada, Alan, Bea. Have seen no outcome: Blake.",
    ]
    assert ["Blake", "Blind auditor", "No outcome or result."] in people
    assert f"the training outcomes (entry {position['stage.step2_opened']})" in locks[0][-1]
    assert locks[-1][-1] == f"The scoring of Step 2 (entry {position['stage.step2_closed']})."
    ((_, change, _, knowledge),) = amendments
    assert "as exploratory" in change and change.endswith("from 200 to 300.")
    assert "Ada, Alan and Bea: the training part's outcomes." in knowledge and "named" not in knowledge
    assert [row[-1] for row in events if "the Step 2 release" in row[2]] == ["Ada, Alan and Bea"]
    segments = [
        segment for segment in chart.spec["layer"][0]["data"]["values"] if segment["Person"] == "Ada · Alpha"
    ]
    assert [(segment["May know"], segment["Until"]) for segment in segments] == [
        ("No outcome", position["stage.step2_opened"] + 0.5),
        ("Some outcomes", position["stage.step2_closed"] + 1.5),
    ]
    assert get_page(client, world.study, world.ada, "timeline/").status_code == 403
    assert not world.study.exposures.filter(user=blake).exists()

    with lock_study(world.study):
        append_ledger_entry(
            world.study, "public", "member.reinvited", blake, {"member": get_member(world, blake).id}
        )
    assert "The public ledger has grown" in get_timeline(world, blake)[0][0]
    verdict = run_command(blake, "timeline --json")["sections"][0]["blocks"][0]["text"]
    assert "NOT SOUND" in verdict and "checks: auditors." in verdict


def test_an_unblinded_auditor_reads_as_the_statistician_does_and_changes_nothing(world, client):
    world.skip_to(Stage.STEP1_CLOSED)
    terms = {"email": get_email("Una"), "role": Role.UNBLINDED_AUDITOR, "reason": "Monitoring board"}
    # With the link, the coordinator could read the embargoed results.
    assert (
        world.approve_proposal(propose_membership(**world.get_action_kwargs(world.statistician), **terms))
        == {}
    )
    member = world.study.members.get(user=None)
    with raises_refusal("administrator_required"):
        members.renew_invitation(**world.get_action_kwargs(world.coordinator), member=member)
    link = members.renew_invitation(**world.get_action_kwargs(get_administrator()), member=member)
    una = accept_invitation(link, "Una")
    assert world.study.exposures.get(user=una).extent == "all"
    assert User.objects.get(id=una.id).requires_second_factor

    result = world.study.results.get()
    for _ in range(2):
        assert "AUC" in get_page(client, world.study, una, f"results/{result.id}/").text
    _, visit, read = Entry.objects.filter(chain="staff", actor_id=una.id).order_by("position")
    assert (visit.header.facts["route"], read.header.facts["file"]) == ("page result", result.file_id)
    with raises_refusal("auditor_read_only"):
        members.add_team(**world.get_action_kwargs(una), name="Gamma")
    own_job, other_job = (
        request_report(**world.get_action_kwargs(user)).job for user in (una, world.coordinator)
    )
    with raises_refusal("job_forbidden"):
        cancel_job(**world.get_action_kwargs(una), job=other_job)
    cancel_job(**world.get_action_kwargs(world.coordinator), job=other_job)
    for change_job in (cancel_job, dismiss_job):
        change_job(**world.get_action_kwargs(una), job=own_job)
    assert (own_job.state, own_job.dismissed) == ("cancelled", True)

    bundles = [export_bundle(world, user) for user in (una, world.statistician)]
    own_index, statistician_index = (json.loads(read_zip(bundle)["index.json"]) for bundle in bundles)
    assert own_index["full"] and own_index["salts"] == statistician_index["salts"]
    assert get_failures(bundles[0]) == ""
    _, sections = compose_report(Viewer(una, world.study.id))
    assert {"Auditors", "Bias scans"} <= {section.title for section in sections}
    assert "invites una@demo.invalid, as unblinded auditor" in repr(sections)


def test_the_timeline_shows_a_restore_and_the_account_of_its_lost_period(world):
    world.skip_to(Stage.STEP1_OPEN)
    with lose_history(world):
        disclose_specimens(world, world.alan, ["SRC-0001"])

    def get_conclusions():
        glance, *_ = describe_timeline(Viewer(world.coordinator, world.study.id))
        return " ".join(block.text for block in glance.blocks[:-1])

    assert (
        "restored from a backup" in (conclusions := get_conclusions())
        and "not yet signed an account" in conclusions
    )
    sign_account(world, Stage.STEP1_OPEN, world.alan)
    world.lock_default_model(world.ada)
    assert "not yet signed an account" not in (conclusions := get_conclusions())
    assert "Named as having seen outcomes or results: Alan." in conclusions
    assert "Alan knew outcomes or results from a period that a restore lost." in conclusions


@pytest.mark.long
def test_only_auditors_join_and_leave_a_closed_study(world):
    world.skip_to(Stage.CLOSED)
    with raises_refusal("study_closed"):
        admit_member(world, "Stella", Role.STATISTICIAN)
    with raises_refusal("study_closed"):
        admit_member(world, "Blake", Role.BLIND_AUDITOR, remove=get_member(world, world.ada))
    with raises_refusal("invalid_role_or_team"):
        admit_member(world, "Blake", Role.BLIND_AUDITOR, team=world.alpha)
    blake = admit_member(world, "Blake", Role.BLIND_AUDITOR)
    una = admit_member(world, "Una", Role.UNBLINDED_AUDITOR, remove=get_member(world, blake))
    assert get_failures(export_bundle(world, una)) == ""
    with raises_refusal("not_member"):
        request_bundle(**world.get_action_kwargs(blake))
