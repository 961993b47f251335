"""What a comparison of twins cannot see: a masked value that can be guessed, a link in the wrong hands, old data."""

import pytest

from studyvault.apps.ledger.selectors import get_head
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Role, Stage
from studyvault.records.ledger import compute_digest
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, MODEL, write_manifest_csv


def test_two_anchors_do_not_give_away_the_length_of_the_staff_chain(world):
    """Ada causes the one staff entry between two public ones, so she knows all of it but its position."""
    world.sign_plan()
    world.advance_stage()
    world.register_model(world.ada, MODEL)
    before, release = get_head(world.study.id, "public"), world.alpha.releases.get().file
    gate.read_file(world.ada, release, "download")
    staff_header = get_head(world.study.id, "staff").header
    world.register_model(world.bea, MODEL)
    assert (staff_header.previous, staff_header.anchor) == (before.header.anchor, before.hash)

    known_fields = staff_header.model_dump() | {
        "facts": {"file": release.id, "kind": "release", "purpose": "download"}
    }
    guesses = {
        compute_digest(known_fields | {"position": position}) for position in range(2 * staff_header.position)
    }
    assert get_head(world.study.id, "public").header.anchor not in guesses


@pytest.mark.parametrize("role", [Role.COORDINATOR, Role.STATISTICIAN])
def test_a_member_of_staff_is_never_handed_the_link_that_makes_another(world, role):
    """With it, one person could give both signatures."""
    proposer = world.coordinator if role == Role.COORDINATOR else world.statistician
    proposal = propose_membership(
        **world.get_action_kwargs(proposer), reason="Cover", email="new@example.org", role=role
    )
    assert not any(world.approve_proposal(proposal).values())
    assert world.study.members.filter(role=role).count() == 2


def test_whoever_unblinds_after_a_withdrawal_does_not_get_the_withdrawn_subject(world):
    old = world.skip_to(Stage.STEP3).study.releases.get(step=3).file
    draft = world.check_manifest(write_manifest_csv(dict(list(world.rows.items())[1:])), MAPPING)
    world.approve_proposal(
        propose_manifest(
            **world.get_action_kwargs(world.coordinator), draft=draft, reason="Consent withdrawn"
        )
    )
    world.unblind_user(world.ada)
    assert len(world.read_release(world.ada)) == len(world.rows) - 1
    with raises_refusal("file_forbidden"):
        gate.read_file(world.ada, old, "download")


def test_an_outline_cached_for_one_person_is_still_refused_to_another(world):
    world.sign_plan()
    world.advance_stage()
    for person in (world.ada, world.bea):
        world.register_model(person, MODEL)
    release = world.alpha.releases.get().file
    assert gate.read_cached_metadata(len, world.ada, release, "view") == len(
        gate.read_file(world.ada, release, "view")
    )
    with raises_refusal("file_forbidden"):
        gate.read_cached_metadata(len, world.bea, release, "view")
