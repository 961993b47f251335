"""Checks the order of stages, and that each plan, lock and release occurs in a stage that allows it."""

from collections import Counter

from studyvault.records.ledger import Header, encode_canonical_json
from studyvault.verify.auditors import changes_only_auditors
from studyvault.verify.chains import describe_entry
from studyvault.verify.corrections import check_corrections
from studyvault.verify.history import (
    RESULTS_RELEASED_EVENT,
    SCORING_START_EVENTS,
    STAGE_EVENTS,
    STEP_OPENED_EVENTS,
    STUDY_CLOSED_EVENT,
    History,
)
from studyvault.verify.layout import PLAN_EVENTS, get_plan_path
from studyvault.verify.report import CheckMessages

_CHANGE_EVENTS = (
    *PLAN_EVENTS,
    "manifest.amended",
    "members.changed",
    "specimens.disclosed",
    "model.registered",
)


def check_stages(history: History) -> CheckMessages:
    first = history.public.headers[:1]
    if history.list_entries("study.created") != first or not first:
        yield "fails", "The ledger does not begin with the study's creation."
    for entry in history.list_entries(*STAGE_EVENTS):
        before = entry.position - 1
        if not history.list_entries("split.drawn", as_of=before):
            yield "fails", f"{describe_entry(entry)} comes before the plan was signed and the split drawn."
        elif entry.event != _get_next_stage(history, before):
            yield "fails", f"{describe_entry(entry)} is not the stage that the plan calls for next."
    for entry in history.list_entries(*_CHANGE_EVENTS):
        if history.get_stage(entry.position) == STUDY_CLOSED_EVENT and not changes_only_auditors(
            history, entry
        ):
            yield "fails", f"{describe_entry(entry)} comes after the study closed."
    for entry in history.list_entries("team.added", "manifest.adopted"):
        if history.get_stage(entry.position) or (
            entry.files and history.get_last_entry("plan.signed", as_of=entry.position)
        ):
            yield "fails", f"{describe_entry(entry)} comes too late to be made with no second signature."
    yield from _check_plans(history)
    yield from check_corrections(history)
    plan_count, stage_count = (
        len(history.list_entries(*PLAN_EVENTS)),
        len(history.list_entries(*STAGE_EVENTS)),
    )
    yield (
        "holds",
        f"Stages follow the signed plan (changes of stage: {stage_count}; versions of the plan: {plan_count}).",
    )


def _get_next_stage(history: History, as_of: int) -> str | None:
    plan, current = history.get_plan(as_of), history.get_stage(as_of)
    skipped = [step for step, runs in ((1, plan.step1), (2, plan.step2)) if not runs]
    later = STAGE_EVENTS[STAGE_EVENTS.index(current) + 1 :] if current else STAGE_EVENTS
    return next(
        (
            event
            for event in later
            if all(event not in (STEP_OPENED_EVENTS[step], SCORING_START_EVENTS[step]) for step in skipped)
        ),
        None,
    )


def _check_plans(history: History) -> CheckMessages:
    archive = history.archive
    for number, entry in enumerate(history.list_entries(*PLAN_EVENTS), 1):
        if (entry.event == "plan.signed") != (number == 1):
            yield (
                "fails",
                f"{describe_entry(entry)} is out of place: one plan is signed, and later ones are amendments.",
            )
        elif number == 1 and entry.files["manifest"].id != history.get_manifest_id(entry.position):
            yield "fails", f"{describe_entry(entry)} commits to a manifest other than the study's."
        path = get_plan_path(number)
        if path not in archive.paths or archive.read_member(path) != encode_canonical_json(
            entry.facts["plan"]
        ):
            yield "fails", f"{path} is not the plan in the ledger."
    for number, entry in enumerate(history.list_entries("split.drawn")):
        if number or not history.get_last_entry("plan.signed", as_of=entry.position):
            yield (
                "fails",
                f"{describe_entry(entry)} is out of place: the split is drawn once, after the plan is signed.",
            )


def check_locks(history: History) -> CheckMessages:
    """Check that each lock was signed while its step was open, and before any release that could inform it."""
    lock_counts: Counter[tuple[str, int]] = Counter()
    locks = history.list_entries("lock.signed")
    for entry in locks:
        team, step, label = entry.facts["team"], entry.facts["step"], history.describe_lock(entry)
        lock_counts[team, step] += 1
        if history.get_stage(entry.position) != STEP_OPENED_EVENTS[step]:
            yield "fails", f"{label} was signed while its step was not open."
        elif entry.facts["number"] != lock_counts[team, step]:
            yield "fails", f"{label} is numbered out of turn, which would change which model is primary."
        elif (
            step < 3
            and "tranche" not in entry.facts
            and lock_counts[team, step] > history.get_plan(entry.position).models_per_team
        ):
            yield "fails", f"{label} is one more than the plan allows."
    for entry in history.public.headers:
        for file in entry.files:
            if _is_released_early(history, entry, file):
                yield "fails", f"{describe_entry(entry)} releases “{file}” before its stage."
    for step in (1, 2):
        for entry in history.list_entries(SCORING_START_EVENTS[step]):
            if history.list_teams_without_lock(step, entry.position) != entry.facts["absent"]:
                yield (
                    "fails",
                    f"{describe_entry(entry)} does not record as absent exactly the teams with no lock.",
                )
    for entry in history.list_entries("person.unblinded"):
        if not history.get_last_entry(STEP_OPENED_EVENTS[3], as_of=entry.position):
            yield "fails", f"{describe_entry(entry)} comes before Step 3."
    for entry in history.list_entries("model.registered"):
        earlier = [
            header.facts["team"]
            for header in history.list_entries("model.registered", "lock.signed", as_of=entry.position)
        ]
        # In set-up no team has its codes, so a registration may replace an earlier one.
        stage = history.get_stage(entry.position)
        if stage and (stage != STEP_OPENED_EVENTS[1] or earlier.count(entry.facts["team"]) > 1):
            yield (
                "fails",
                f"{describe_entry(entry)} comes after the team's first registration or lock, or after Step 1.",
            )
    blind_lock_count = sum(entry.facts["step"] < 3 for entry in locks)
    yield (
        "holds",
        f"Each lock of Steps 1 and 2 ({blind_lock_count} in all) precedes the releases of every later stage.",
    )


def _is_released_early(history: History, entry: Header, file: str) -> bool:
    match file.split("/"):
        case ["summary"] if entry.event in (*STAGE_EVENTS, *_CHANGE_EVENTS):
            return entry.event != RESULTS_RELEASED_EVENT
        case ["release", "1" | "2" | "3" as step, *_]:
            return not history.get_last_entry(STEP_OPENED_EVENTS[int(step)], as_of=entry.position)
    return False
