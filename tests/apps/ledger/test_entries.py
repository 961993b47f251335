"""What the ledger says about its entries, and which entries it accepts."""

import functools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyvault.apps.accounts.actions import rename_user
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import history
from studyvault.demo.driver import get_administrator
from studyvault.records.ledger import Header, encode_canonical_json
from tests.support.bundles import export_bundle
from tests.support.csv_files import parse_csv_rows
from tests.support.forgery import get_failures
from tests.support.refusals import raises_refusal
from tests.support.studies import admit_member, get_member
from tests.support.study_pages import get_page


def summarize_ledger(world):
    return history.summarize_entries(world.study, Entry.objects.order_by("chain", "position"))


def test_the_person_filter_has_first_signatures_and_rows_have_no_ids(world, client, run_command):
    world.skip_to(Stage.STEP2_CLOSED)
    admit_member(world, "Stella", Role.STATISTICIAN, remove=get_member(world, world.bea))
    coordinator = world.coordinator
    expected_positions = [
        entry.position
        for entry in Entry.objects.filter(chain="public").order_by("position")
        if coordinator.id in (entry.actor_id, *(signature.person for signature in entry.header.signatures))
    ]
    csv_file = get_page(client, world.study, world.ada, f"ledger/public/entries.csv?actor={coordinator.id}")
    rows = parse_csv_rows(csv_file.content)
    assert [int(row["position"]) for row in rows] == expected_positions
    assert sum(row["event"].startswith("stage.") for row in rows) == 4
    lines = run_command(world.ada, "ledger --person coordinator --json")
    assert [line["position"] for line in lines] == expected_positions

    details = [summary.details for summary in summarize_ledger(world)]
    assert not [text for text in details if re.search(r"[0-9a-f]{20}|[{\[]", text)]
    assert set(details) >= {
        "removes Bea, investigator of Beta; invites stella@demo.invalid, as statistician",
        "stella@demo.invalid, as statistician",
        "Alpha, Step 1, model 1. Nobody on the team had seen an outcome.",
        "Alpha, Step 2, model 1. Ada and Alan knew the training part's outcomes.",
        "Bea may know the training part's outcomes: the Step 2 release",
        "release: Alpha (purpose: check)",
    }


def test_a_change_of_name_is_recorded_and_rewrites_no_earlier_entry(world, client):
    world.skip_to(Stage.STEP2_OPEN)
    before = {summary.entry.id: (summary.actor, summary.details) for summary in summarize_ledger(world)}
    for user in (world.ada, get_administrator()):
        rename_user(user, "Bea")
    world.lock_default_model(world.ada)
    after = {summary.entry.id: (summary.actor, summary.details) for summary in summarize_ledger(world)}
    assert before.items() <= after.items()
    assert {("Bea", "from Ada to Bea"), ("Bea", "team: Alpha")} <= set(after.values())
    assert "Bea (earlier Ada)" in get_page(client, world.study, world.bea, "ledger/public/").text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False) | st.floats(2**53, 1e21))
def test_every_finite_number_survives_parsing_and_encoding_again(number):
    fields = dict.fromkeys(("study", "previous", "time", "event", "actor", "anchor"), "")
    header = Header(
        **fields, chain="public", position=1, facts={"n": number}, files={}, signatures=[], added=[]
    )
    text = encode_canonical_json(header.model_dump())
    parsed = Header.model_validate_json(text)
    assert float(parsed.facts["n"]) == number
    assert encode_canonical_json(parsed.model_dump()) == text


@pytest.mark.parametrize(
    "value",
    [2**53 + 1, 10**400, float("nan"), "\ud800", functools.reduce(lambda inner, _: [inner], range(220), [])],
    ids=["inexact integer", "huge integer", "nan", "surrogate", "deep list"],
)
def test_an_entry_that_would_not_read_back_is_refused(world, value):
    with raises_refusal("entry_unreadable"), lock_study(world.study):
        append_ledger_entry(world.study, "public", "test", None, {"value": value})
    assert not Entry.objects.filter(event="test").exists()


def test_a_study_whose_plan_has_1e20_exports_and_verifies(world):
    world.advance_to(Stage.STEP1_CLOSED, comparator_cutoff=1e20)
    # As release 0.1.0 stored it, and as RFC 8785 requires.
    assert '"comparator_cutoff":100000000000000000000,' in Entry.objects.get(event="plan.signed").text
    assert get_failures(export_bundle(world, world.statistician)) == ""
