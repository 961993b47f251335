"""Checks the exposures that locks and plans record against those that the ledger implies."""

from studyvault.records.ledger import Header
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import STEP_OPENED_EVENTS, History, Membership
from studyvault.verify.layout import PLAN_EVENTS
from studyvault.verify.report import CheckMessages
from studyvault.verify.signatures import STATISTICIAN

# Person, extent and file.
Exposure = tuple[str, str, str]
# The site's file kinds that have `reveals_outcomes`. tests/verify/test_file_kinds.py checks that none is missing.
EXPOSING_KINDS = {
    *("manifest", "manifest_draft", "preview", "leak_check", "note", "job_error"),
    *("release", "disclosure", "summary", "full_data", "result", "method_changes", "look"),
    *("source_measurements", "cohort", "sample", "layout"),
    *("scan", "findings", "marker_scan", "marker_findings", "benchmark"),
}


def check_exposures(history: History) -> CheckMessages:
    study, has_carried_exposures = history.archive.index.study, False
    for lock in history.list_entries("lock.signed"):
        team = history.get_people_who_joined(Membership("investigator", lock.facts["team"]), lock.position)
        local_exposures = [exposure for exposure in lock.facts["exposures"] if exposure["study"] == study]
        has_carried_exposures |= len(local_exposures) < len(lock.facts["exposures"])
        recorded = {
            (exposure["person"], exposure["extent"], exposure["file"]) for exposure in local_exposures
        }
        expected = {
            exposure
            for exposure in _get_public_exposures(history, lock.position)
            | _get_staff_exposures(history, lock)
            if exposure[0] in team
        }
        if expected - recorded:
            yield "fails", f"{history.describe_lock(lock)} leaves out an exposure of someone on its team."
        elif history.staff and recorded - expected:
            yield "fails", f"{history.describe_lock(lock)} records an exposure that the ledger does not have."
    for plan in history.list_entries(*PLAN_EVENTS):
        exposed = {person for person, _, _ in _get_staff_exposures(history, plan)} | _get_outcome_readers(
            history, plan
        )
        if (exposed & history.get_people_who_joined(STATISTICIAN, plan.position)) - set(
            plan.facts["statisticians_exposed"]
        ):
            yield "fails", f"{describe_entry(plan)} leaves out a statistician who had by then seen outcomes."
    yield "holds", "The exposures that each lock and plan records agree with the ledger."
    if has_carried_exposures or any(
        entry.facts["earlier"] for entry in history.list_entries("study.created")
    ):
        yield "unchecked", "Exposures in other studies of the same subjects are in those studies' ledgers."


def _get_public_exposures(history: History, as_of: int) -> set[Exposure]:
    exposures: set[Exposure] = set()
    if opened := history.get_last_entry(STEP_OPENED_EVENTS[2], as_of=as_of):
        later_members = [
            header.facts["person"]
            for header in history.list_entries("member.joined", as_of=as_of)
            if header.position > opened.position
        ]
        exposures |= {
            (person, "training", history.split_id or "")
            for person in (*history.get_memberships(opened.position), *later_members)
        }
    for entry in history.list_entries("specimens.disclosed", as_of=as_of):
        exposures.add((entry.facts["person"], "named", entry.files["subjects"].id))
    for entry in history.list_entries("person.unblinded", as_of=as_of):
        exposures.add((entry.facts["person"], "all", entry.files["data"].id))
    for entry in history.list_entries("lock.signed", as_of=as_of):
        if "declaration" in entry.files:
            exposures.add((entry.signatures[0].person, "declared", entry.files["declaration"].id))
    return exposures


def _get_staff_exposures(history: History, before: Header) -> set[Exposure]:
    return {
        (entry.facts["person"], entry.facts["extent"], entry.files["subjects"].id)
        for entry in _list_staff_entries(history, "exposed", before)
    }


def _get_outcome_readers(history: History, before: Header) -> set[str | None]:
    """Return who had read outcomes or results before an entry. Signing a preview counts as reading it."""
    previewed = [
        entry
        for entry in history.public.headers[: before.position]
        if any(file.kind == "preview" for file in entry.files.values())
    ]
    reads = [
        header
        for header in _list_staff_entries(history, "read", before)
        if header.facts["kind"] in EXPOSING_KINDS and not header.facts.get("outcome_free")
    ]
    return {signature.person for entry in previewed for signature in entry.signatures} | {
        header.actor for header in reads
    }


def _list_staff_entries(history: History, event: str, before: Header) -> list[Header]:
    return (
        history.list_entries(event, as_of=history.staff.get_anchor_position(before), chain="staff")
        if history.staff
        else []
    )
