"""The leak check across releases: what teams already hold, and what was already answered."""

from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors.reviews import read_review
from studyvault.tables import write_csv
from tests.support.measurements import get_leaks, propose_upload, upload_measurements
from tests.support.world import MAPPING, write_manifest_csv


def propose_rows(world, rows):
    draft = world.check_manifest(write_manifest_csv(rows), MAPPING)
    proposal = propose_manifest(**world.get_action_kwargs(world.coordinator), draft=draft, reason="A review")
    world.run_jobs()
    proposal.refresh_from_db()
    return proposal


def withdraw_stopped(world, proposal):
    """Withdraw the proposal, and return its leaks as one string."""
    leaks = get_leaks(world, proposal)
    proposals.withdraw_proposal(**world.get_action_kwargs(world.coordinator), proposal=proposal)
    return " ".join(f"{column}: {message}" for column, message in leaks)


def test_an_amendment_raises_only_leaks_that_were_not_answered(world):
    world.skip_to(Stage.STEP1_OPEN).accept_exposure(world.statistician)
    case_ids = [source_id for source_id, row in world.rows.items() if row["days"]]
    rows = world.rows | {source_id: world.rows[source_id] | {"age": None} for source_id in case_ids[:20]}
    # A leak in a withdrawn proposal was never answered.
    assert "It is missing in 20" in withdraw_stopped(world, propose_rows(world, rows))
    answered = propose_rows(world, rows)
    assert get_leaks(world, answered)
    world.approve_proposal(answered, reason="The registry lost these ages.")
    answered.refresh_from_db()

    del rows["SRC-0001"]
    rows[case_ids[-1]] = rows[case_ids[-1]] | {"age": 60.5}
    proposal = propose_rows(world, rows)
    check = read_review(world.statistician, proposal).leak_check
    assert check.leaks == [] and f"answered in entry {answered.entry.position}" in check.notes[0]
    world.approve_proposal(proposal)

    rows |= {source_id: rows[source_id] | {"age": None} for source_id in case_ids[20:35]}
    assert "age: It is corrected in 15 specimens" in withdraw_stopped(world, propose_rows(world, rows))

    # The answer covered half of the cases, and does not extend to a column that is rewritten.
    rows = {
        source_id: row | {"age": None if row["days"] else row["age"] + 0.25}
        for source_id, row in rows.items()
    }
    assert "age: It is missing in" in withdraw_stopped(world, propose_rows(world, rows))


def test_measurements_and_columns_are_checked_against_each_other(world):
    world.skip_to(Stage.STEP1_OPEN).accept_exposure(world.statistician)

    def propose_feature(name, get_value):
        table = write_csv(["tube", name], [[tube, get_value(row)] for tube, row in world.rows.items()])
        return propose_upload(world, upload_measurements(world, table))

    exit_age = propose_feature("x", lambda row: row["age"] + (1 if row["days"] else 4) + row["m"] / 10)
    assert withdraw_stopped(world, exit_age).startswith("x: Together with “age”, which teams already hold")

    world.approve_proposal(propose_feature("y", lambda row: row["age"] + row["m"] / 10))
    rows = {tube: row | {"age": row["age"] + (1 if row["days"] else 4)} for tube, row in world.rows.items()}
    assert "age: Together with “y”" in withdraw_stopped(world, propose_rows(world, rows))
