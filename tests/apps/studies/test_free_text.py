"""Source IDs in the free text of actions."""

import pytest

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Read, Role, Stage
from studyvault.protocol.source_ids import SourceIdFinder
from tests.support.measurements import upload_measurements
from tests.support.refusals import raises_refusal
from tests.support.world import World, write_manifest_csv


@pytest.mark.parametrize(
    ("text", "word_number"),
    [
        ("SRC-0012 was miscoded", 1),
        ("Miscoded (src 0012).", 2),
        ("See notes_SRC0012.pdf", 2),
        ("The tube CRC 455 PLS 1 thawed", 3),
        ("Number 204981 withdrew", 2),
        ("Patient no. 17 withdrew", 3),
        ("Tube #A1 broke", 2),
        ("SRC-00123 and SRC-001 are not IDs", None),
        ("17 tubes thawed in a 1 hour delay", None),
        ("", None),
    ],
)
def test_an_id_is_found_however_it_is_written(text, word_number):
    finder = SourceIdFinder(["SRC-0012", "CRC 455 PLS 1", "204981", "17", "A1", "-"])
    assert finder.find_word_number(text) == word_number


def test_only_the_text_of_staff_is_checked_and_nobody_is_exposed(world: World):
    world.skip_to(Stage.STEP1_OPEN)
    text, coordinator = "About SRC-0007", world.get_action_kwargs(world.coordinator)
    with raises_refusal("source_id_in_text", argument="absent", word_number=2):
        propose_stage(**coordinator, absent={world.alpha.id: "Late", world.beta.id: text})
    cause = Entry.objects.filter(event="refused").latest("position").header.files["cause"]
    assert b"0007" not in gate.read_file(world.statistician, cause.id, "test")
    with raises_refusal("source_id_in_text", argument="title"):
        upload_measurements(world, write_manifest_csv(world.rows), title=text)

    with raises_refusal("source_id_in_text", argument="reason", word_number=2):
        propose_membership(
            **coordinator, reason="Knows who 0007", remove=world.study.members.get(user=world.alan)
        )

    read_count, exposures = Read.objects.count(), Viewer(world.statistician, world.study.id).exposures
    with raises_refusal("source_id_in_text", argument="reason"):
        propose_plan(
            **world.get_action_kwargs(world.statistician), plan=world.study.plan.settings, reason=text
        )
    assert (Read.objects.count(), Viewer(world.statistician, world.study.id).exposures) == (
        read_count,
        exposures,
    )

    # A refusal would confirm an investigator's guess.
    proposal = propose_membership(
        **world.get_action_kwargs(world.ada),
        reason=text,
        email="a@example.org",
        role=Role.ANALYST,
        team=world.alpha,
    )
    assert proposal.state == proposal.State.OPEN
