import pytest

from studyvault.apps.studies.actions import members
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import exports, results
from studyvault.demo.driver import get_administrator, get_email
from studyvault.errors import BadInput
from studyvault.tables import read_table
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member, disclose_specimens, get_confirmatory_by_team, get_member
from tests.support.world import World


def test_one_person_cannot_hold_two_roles(world):
    with raises_refusal("already_member"):
        members.create_study(
            user=get_administrator(), name="S", coordinator="a@example.org", statistician="A@example.org"
        )
    with raises_refusal("already_member"):
        members.invite_investigator(
            **world.get_action_kwargs(world.coordinator), team=world.beta, email=world.ada.email
        )
    members.remove_investigator(
        **world.get_action_kwargs(world.coordinator), member=get_member(world, world.ada)
    )
    with raises_refusal("role_conflict", email=world.ada.email):
        members.invite_investigator(
            **world.get_action_kwargs(world.coordinator), team=world.beta, email=world.ada.email
        )


def test_only_the_administrator_renews_a_link_for_staff(world):
    change = propose_membership(
        **world.get_action_kwargs(world.coordinator),
        reason="Cover",
        email="s@example.org",
        role=Role.STATISTICIAN,
    )
    assert world.approve_proposal(change) == {}
    invited_member = world.study.members.get(user=None)
    with raises_refusal("administrator_required"):
        members.renew_invitation(**world.get_action_kwargs(world.coordinator), member=invited_member)
    assert "/invitations/" in members.renew_invitation(
        **world.get_action_kwargs(get_administrator()), member=invited_member
    )


def test_after_setup_a_new_member_takes_two_signatures_and_shares_the_teams_exposure(world):
    world.skip_to(Stage.STEP2_OPEN)
    with raises_refusal("wrong_stage", allowed_stages=(Stage.SETUP,)):
        members.invite_investigator(
            **world.get_action_kwargs(world.coordinator), team=world.beta, email=get_email("Bo")
        )
    new_member = admit_member(world, "Bo", team=world.beta)
    assert [exposure.extent for exposure in new_member.exposures.all()] == ["training"]
    world.lock_default_model(new_member)
    assert get_confirmatory_by_team(world.advance_to(Stage.STEP2_CLOSED), 2)["Beta"]


def test_the_only_coordinator_is_replaced_by_the_statistician_and_the_administrator(world):
    world.skip_to(Stage.STEP1_OPEN)
    former_coordinator, statistician = world.coordinator, world.statistician
    with raises_refusal("replacement_required", role=Role.COORDINATOR):
        propose_membership(
            **world.get_action_kwargs(statistician),
            reason="Left",
            remove=get_member(world, former_coordinator),
        )
    with raises_refusal("proposal_forbidden"):
        admit_member(
            world, "Extra", Role.COORDINATOR, proposer=statistician, countersigner=get_administrator()
        )
    new_coordinator = admit_member(
        world,
        "Nora",
        Role.COORDINATOR,
        proposer=statistician,
        countersigner=get_administrator(),
        remove=get_member(world, former_coordinator),
    )
    with raises_refusal("not_member"):
        exports.export_code_key(former_coordinator, world.study, world.alpha)
    assert world.advance_to(Stage.STEP1_CLOSED).coordinator == new_coordinator


def test_an_analyst_unblinds_and_the_team_stays_blind(world):
    world.skip_to(Stage.STEP2_OPEN)
    with raises_refusal("own_analyst_only"):
        admit_member(world, "Spy", Role.ANALYST, proposer=world.ada, team=world.beta)
    analyst = admit_member(world, "Ann", Role.ANALYST, proposer=world.ada, team=world.alpha)
    with raises_refusal("file_forbidden"):
        exports.export_sealed_file(analyst, world.study, world.alpha.releases.last().file)
    world.advance_to(Stage.STEP3).unblind_user(analyst)
    data = world.study.releases.get(step=3).file
    assert len(read_table(exports.export_sealed_file(analyst, world.study, data).content)) == 120
    with raises_refusal("file_forbidden"):
        exports.export_sealed_file(world.ada, world.study, data)


def test_an_emergency_unblinding_opens_to_one_person_and_still_counts_after_they_leave(world):
    world.skip_to(Stage.STEP1_OPEN).lock_default_model(world.bea)
    code, source_id = next(iter(world.get_source_ids(world.alpha).items()))
    with pytest.raises(BadInput, match="“SRC-X”"):
        disclose_specimens(world, world.alan, ["SRC-X"])
    file = disclose_specimens(world, world.alan, [source_id])
    disclose_specimens(world, world.bea, [source_id])
    table = read_table(exports.export_sealed_file(world.alan, world.study, file).content)
    assert table.get_first_rows(9) == [[code, "case" if world.rows[source_id]["days"] else "control"]]
    with raises_refusal("file_forbidden"):
        exports.export_sealed_file(world.ada, world.study, file)

    world.approve_proposal(
        propose_membership(
            **world.get_action_kwargs(world.coordinator), reason="Left", remove=get_member(world, world.alan)
        )
    )
    assert get_confirmatory_by_team(world.advance_to(Stage.STEP1_CLOSED), 1) == {"Alpha": False, "Beta": True}


def test_only_a_disclosed_validation_subject_makes_a_step_2_lock_exploratory(world):
    world.skip_to(Stage.STEP2_OPEN)
    for user, part in ((world.ada, "training"), (world.bea, "validation")):
        release = world.read_release(user)
        disclose_specimens(world, user, [release.text("code")[release.text("part").index(part)]])
    assert get_confirmatory_by_team(world.advance_to(Stage.STEP2_CLOSED), 2) == {"Alpha": True, "Beta": False}


def test_exposure_carries_over_to_a_follow_on_study(world):
    world.skip_to(Stage.STEP3, step2=False).unblind_user(world.alan)
    results.read_summary(world.bea, world.study)
    follow_on = World.build(name="Follow-on", staff=("Coordinator", "Fresh"), earlier=world.study).advance_to(
        Stage.STEP1_CLOSED
    )
    assert get_confirmatory_by_team(follow_on, 1) == {"Alpha": False, "Beta": True}
    assert follow_on.beta.locks.get().entry.header.facts["summaries_read"] == [
        {"person": world.bea.id, "study": world.study.id}
    ]

    same_statistician = World.build(name="Third", earlier=follow_on.study).advance_to(Stage.STEP1_CLOSED)
    assert get_confirmatory_by_team(same_statistician, 1) == {"Alpha": False, "Beta": False}
