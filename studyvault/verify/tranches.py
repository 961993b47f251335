"""Checks the order of looks and tranche locks, and recomputes each look's decisions."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from studyvault.evaluation.tolerances import list_record_differences
from studyvault.protocol import tranches
from studyvault.protocol.scoring import ScoringRequest
from studyvault.records.ledger import Header
from studyvault.records.manifest import Manifest
from studyvault.records.model import Predictions
from studyvault.records.release import CodeKey, Split
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import SCORING_START_EVENTS, STEP_OPENED_EVENTS, History
from studyvault.verify.layout import PLAN_EVENTS
from studyvault.verify.recomputation import Recomputation, run_recomputations
from studyvault.verify.report import CheckMessages
lazy from studyvault.evaluation.tranches.looks import Look
lazy from studyvault.protocol.looks import compute_look


def check_tranches(history: History) -> CheckMessages:
    yield from (("fails", text) for text in _iter_order_violations(history))
    looks = history.list_looks()
    if looks and not history.get_last_entry(SCORING_START_EVENTS[looks[0].facts["step"]]):
        yield (
            "unchecked",
            "The looks can be recomputed once the step has closed, and its locks are in the bundle.",
        )
        return
    recomputations = (
        (f"The look after tranche {look.facts['tranche']}", partial(_recompute_look, history, look))
        for look in looks
    )
    yield from run_recomputations(
        history, recomputations, "Each look's decisions are those that the signed rule gives ({} recomputed)."
    )
    yield from run_recomputations(
        history,
        _iter_lock_comparisons(history),
        "Each later tranche's lock keeps the model and the earlier predictions ({} compared).",
    )


def _iter_order_violations(history: History) -> Iterator[str]:
    for number, look in enumerate(history.list_looks(), 1):
        step, before = look.facts["step"], look.position - 1
        earlier_looks, absent = history.list_looks(before), history.list_teams_without_lock(step, before)
        if history.get_stage(look.position) != STEP_OPENED_EVENTS[step]:
            yield f"{describe_entry(look)} is a look outside its step."
        elif look.facts["tranche"] != number or number >= history.get_plan(before).tranche_count:
            yield f"{describe_entry(look)} is not the look that the plan calls for next."
        elif look.facts["absent"] != absent:
            yield f"{describe_entry(look)} does not record as absent exactly the teams with no lock."
        elif any(
            team in absent or not tranches.is_active(earlier_looks, team)
            for team in tranches.list_continuing_teams(look.files)
        ):
            yield f"{describe_entry(look)} releases a tranche to a team that is absent or has stopped."
    for lock in history.list_locks(1, 2):
        facts, looks = lock.facts, history.list_looks(lock.position)
        if not history.get_plan(lock.position).tranche_fractions:
            is_valid = "tranche" not in facts
        else:
            is_valid = facts.get("tranche") == facts["number"] == len(looks) + 1
        if not (is_valid and tranches.is_active(looks, facts["team"])):
            yield f"{history.describe_lock(lock)} is not for the tranche that was open to its team."
    for look in history.list_looks()[:1]:
        for entry in history.list_entries(SCORING_START_EVENTS[look.facts["step"]]):
            yield from _iter_closing_violations(history, entry)


def _iter_closing_violations(history: History, entry: Header) -> Iterator[str]:
    looks = history.list_looks(entry.position)
    if len(looks) + 1 < history.get_plan(entry.position).tranche_count and any(
        tranches.is_active(looks, team) for team in history.team_names
    ):
        yield f"{describe_entry(entry)} closes the step before a look that the plan calls for."


def _recompute_look(history: History, look: Header) -> list[str]:
    archive, before, tranche = history.archive, look.position - 1, look.facts["tranche"]
    manifest_id, split_id = history.get_manifest_id(before), history.get_split_id(before) or ""
    manifest, split = archive.load_document(Manifest, manifest_id), archive.load_document(Split, split_id)
    plan, locks = (
        history.confirmatory_plan or history.get_plan(before),
        history.list_scored_locks(1, 2, as_of=before),
    )
    request = ScoringRequest(
        step=look.facts["step"],
        plan=plan,
        planned=True,
        manifest=manifest_id,
        split=split_id,
        seed=int(history.public.hashes[history.list_entries(*PLAN_EVENTS)[0].position - 1][:8], 16),
        locks=[history.build_scored_lock(lock) for lock in locks],
    )
    recomputed = compute_look(request, tranche, archive.read_file)
    teams_by_lock = {lock.facts["lock"]: lock.facts["team"] for lock in locks}
    continuing = sorted(teams_by_lock[item.lock] for item in recomputed.decisions if item.continues)
    if continuing != tranches.list_continuing_teams(look.files):
        return ["the teams that continued are not those that the signed rule gives"]
    if plan.tranche_source == "arriving":
        split = tranches.add_arrived_tranche(manifest, split)
    if split != archive.load_document(Split, look.files["split"].id):
        return ["it changes the split or an earlier tranche"]
    for team in continuing:
        earlier_key, key = (
            archive.load_document(CodeKey, history.get_code_key_ids(as_of)[team])
            for as_of in (before, look.position)
        )
        if not earlier_key.displayed_specimens.items() <= key.displayed_specimens.items():
            return ["it changes a team's earlier codes"]
    # The order of decisions follows the teams' names, which may have changed since.
    stored, recomputed = (
        item.model_copy(update={"decisions": sorted(item.decisions, key=lambda decision: decision.lock)})
        for item in (archive.load_document(Look, look.files["look"].id), recomputed)
    )
    return list_record_differences("look", stored, recomputed, plan.resamples)


def _iter_lock_comparisons(history: History) -> Iterator[Recomputation]:
    def compare_locks(*locks: Header) -> list[str]:
        earlier, later = (
            history.archive.load_document(Predictions, lock.files["predictions"].id) for lock in locks
        )
        return [change.rstrip(".") for change in tranches.list_lock_changes(earlier, later)]

    for earlier, later in pairwise(history.list_locks(1, 2)):
        if later.facts.get("tranche", 1) > 1:
            yield history.describe_lock(later), partial(compare_locks, earlier, later)
