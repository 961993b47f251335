"""Checks that each scoring request follows from the ledger, and that no required result is missing."""

from collections.abc import Iterator

from studyvault.protocol.scoring import ScoringRequest
from studyvault.protocol.shared_comparator import list_measurement_ids
from studyvault.records.ledger import Header
from studyvault.records.plan import Plan
from studyvault.verify.history import (
    RESULTS_RELEASED_EVENT,
    SCORING_START_EVENTS,
    STUDY_CLOSED_EVENT,
    History,
)
from studyvault.verify.layout import PLAN_EVENTS
from studyvault.verify.report import CheckMessages


def list_stored_results(history: History, as_of: int | None = None) -> list[tuple[Header, ScoringRequest]]:
    """Return each stored result's entry and request, up to the staff position `as_of`."""
    entries = history.list_entries("result.stored", as_of=as_of, chain="staff")
    return [(entry, ScoringRequest.model_validate(entry.facts["request"])) for entry in entries]


def get_main_results(history: History, before: Header | None = None) -> dict[int, Header]:
    """Map each step to its result on the manifest then current, under the confirmatory plan if there is one."""
    assert history.staff is not None
    as_of = before.position if before else len(history.public.headers)
    basis = "planned" if history.confirmatory_plan else "amended"
    return {
        request.step: entry
        for entry, request in list_stored_results(
            history, history.staff.get_anchor_position(before) if before else None
        )
        if entry.facts["basis"] == basis and request.manifest == history.get_manifest_id(as_of)
    }


def describe_result(entry: Header) -> str:
    return f"The Step {entry.facts['request']['step']} result in staff entry {entry.position}"


def check_requests(history: History) -> CheckMessages:
    if history.staff is None:
        return
    results, unsigned_entrants = list_stored_results(history), set()
    signed = {entry.facts["lock"] for entry in history.list_entries("lock.signed")}
    for entry, request in results:
        for violation in _iter_request_violations(history, entry, request):
            yield "fails", f"{describe_result(entry)} {violation}."
        unsigned_entrants |= {lock.team for lock in request.locks if lock.id not in signed}
    for step in (1, 2):
        if history.get_last_entry(SCORING_START_EVENTS[step]):
            for entry in history.list_entries(RESULTS_RELEASED_EVENT, STUDY_CLOSED_EVENT):
                if step not in get_main_results(history, entry):
                    yield "fails", f"Step {step} had no planned result by public entry {entry.position}."
            if step not in get_main_results(history):
                yield "unchecked", f"Step {step} has closed, but has no result yet on the current manifest."
    scored = {lock.id for _, request in results for lock in request.locks}
    for lock in history.list_locks(3):
        if lock.facts["lock"] not in scored:
            yield "unchecked", f"{history.describe_lock(lock)} has no result yet."
    if results:
        yield (
            "holds",
            f"In every request to score ({len(results)} in all), the plan, the labels “planned” and “primary” "
            "and the seed follow from the ledger, and no lock is left out.",
        )
    for entrant in sorted(unsigned_entrants):
        yield "unchecked", f"The system entered “{entrant}” with no signed lock. Its model is not run again."


def _iter_request_violations(history: History, entry: Header, request: ScoringRequest) -> Iterator[str]:
    as_of, basis = history.public.get_anchor_position(entry), entry.facts["basis"]
    plans = history.list_entries(*PLAN_EVENTS, as_of=as_of)
    if not history.get_last_entry(SCORING_START_EVENTS[request.step], as_of=as_of):
        yield "was scored before its step closed"
    if request.planned != (basis == "planned") or (
        request.planned and request.plan != history.confirmatory_plan
    ):
        yield "is labelled planned, or not, against what the ledger shows"
    if basis == "amended" and request.plan not in [
        Plan.model_validate(header.facts["plan"]) for header in plans
    ]:
        yield "uses a plan that nobody signed"
    versions = [
        header.files["manifest"].id
        for header in history.list_entries("plan.signed", "manifest.amended", as_of=as_of)
    ]
    if request.manifest not in versions:
        yield "uses a manifest that nobody signed"
    if request.split != (
        history.get_split_id() if request.plan.step2 or request.plan.tranche_fractions else None
    ):
        yield "does not use the split that was drawn"
    if request.measurements != list_measurement_ids(request.plan, request.step, history.public.headers):
        yield "does not take its comparator from the measurements that were shared before its step closed"
    if request.seed != int(history.public.hashes[plans[0].position - 1][:8], 16):
        yield "does not use the seed that the first plan fixed"

    requested_locks = {lock.id: lock for lock in request.locks}
    if basis == "new_model":
        expected_locks = [
            lock
            for lock in history.list_locks(3)
            if lock.facts["lock"] in requested_locks and lock.position <= as_of
        ]
    else:
        expected_locks = history.list_scored_locks(*range(1, min(request.step, 2) + 1))
    for lock in expected_locks:
        scored = requested_locks.pop(lock.facts["lock"], None)
        if scored is None:
            yield f"leaves out {history.describe_lock(lock)}"
        elif scored != history.build_scored_lock(lock):
            yield f"misstates {history.describe_lock(lock)}: its team, files, exposures or whether it is primary"
    if any(
        other.key or other.primary or other.team in history.team_names.values()
        for other in requested_locks.values()
    ):
        yield "scores, as a team's own or as primary, a model that no team locked"
