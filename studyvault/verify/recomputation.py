"""Recomputes the split, releases and results from the bundle's files, and compares them with the stored ones."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from studyvault.evaluation import Results, Summary, blind_safe_summary, differences
from studyvault.evaluation.changes import get_verdict_changes
from studyvault.protocol import scoring, sheets, tranches
from studyvault.protocol.manifest import build_outline
from studyvault.protocol.split import draw_split
from studyvault.records.base import Document
from studyvault.records.ledger import Header
from studyvault.records.manifest import Manifest, Outline
from studyvault.records.release import CodeKey, Note, Sheet, Split
from studyvault.verify.archive import MissingFileError
from studyvault.verify.files import SHEET_KINDS
from studyvault.verify.history import (
    MANIFEST_EVENTS,
    RESULTS_RELEASED_EVENT,
    STAGE_EVENTS,
    STEP_OPENED_EVENTS,
    History,
)
from studyvault.verify.report import CheckMessages
from studyvault.verify.scoring import describe_result, get_main_results, list_stored_results
lazy from studyvault.verify.method1 import scoring as method1_scoring
lazy from studyvault.verify.method1 import summary as method1_summary

# A label for messages, and a function that returns the differences from the stored value.
Recomputation = tuple[str, Callable[[], list[str]]]
_EXCUSABLE_KINDS = {"manifest", "measurements", *SHEET_KINDS}
_MISMATCH = ["it is not what its inputs give"]


class _DisclosureRequest(Document):
    specimens: list[str]


def check_split(history: History) -> CheckMessages:
    def recompute(plan: Header, split: str) -> list[str]:
        archive = history.archive
        manifest = archive.load_document(Manifest, plan.files["manifest"].id)
        drawn = draw_split(
            manifest, history.get_plan(plan.position), archive.read_file(plan.files["seed"].id)
        )
        return [] if drawn == archive.load_document(Split, split) else _MISMATCH

    if history.split_id:
        recomputation = (
            "The split",
            partial(recompute, history.list_entries("plan.signed")[0], history.split_id),
        )
        yield from run_recomputations(
            history, iter([recomputation]), "The split is the one that the sealed seed gives."
        )


def check_releases(history: History) -> CheckMessages:
    yield from run_recomputations(
        history,
        _iter_release_recomputations(history),
        "Releases and outlines are what their inputs give ({} rebuilt).",
    )


def check_results(history: History) -> CheckMessages:
    archive, superseded = history.archive, []

    def recompute(entry: Header, request: scoring.ScoringRequest) -> list[str]:
        stored = archive.load_document(Results, entry.files["result"].id)
        current = scoring.score_request(request, archive.read_file)
        if stored.method_version != 1:
            return differences(stored, current)
        if changes := get_verdict_changes(stored, current):
            superseded.append(
                f"{describe_result(entry)} is of method version 1, and the current method gives other verdicts. "
                + " ".join(changes)
            )
        return differences(
            stored, method1_scoring.score_step(**scoring.load_arguments(request, archive.read_file))
        )

    recomputations = (
        (describe_result(entry), partial(recompute, entry, request))
        for entry, request in list_stored_results(history)
    )
    yield from run_recomputations(
        history, recomputations, "Results agree with those computed afresh ({} recomputed)."
    )
    yield from (("unchecked", text) for text in superseded)


def run_recomputations(
    history: History, recomputations: Iterator[Recomputation], success_template: str
) -> CheckMessages:
    archive, counts = history.archive, Counter[str]()
    for label, recompute in recomputations:
        try:
            mismatches = recompute()
        except MissingFileError as error:
            # Only a withdrawn manifest or sheet excuses a recomputation. Any other input is required.
            if (
                error.file_id in archive.withdrawn
                and history.committed_files[error.file_id][0].kind in _EXCUSABLE_KINDS
            ):
                yield "unchecked", f"{label} cannot be recomputed: it needs the data of a withdrawn subject."
            elif archive.index.full:
                yield "fails", f"{label} needs file {error.file_id}, which a full bundle must have."
            else:
                counts["skipped"] += 1
            continue
        counts["recomputed"] += 1
        if mismatches:
            suffix = f" (and {len(mismatches) - 1:,} more differences)" if mismatches[1:] else ""
            yield "fails", f"{label} is wrong: {mismatches[0]}{suffix}."
    if counts["recomputed"]:
        yield "holds", success_template.format(counts["recomputed"])
    if counts["skipped"]:
        yield (
            "unchecked",
            f"Not recomputed, for want of files that only a full bundle has: {counts['skipped']}.",
        )


def _iter_release_recomputations(history: History) -> Iterator[Recomputation]:
    for entry in history.list_entries(
        *STAGE_EVENTS, *MANIFEST_EVENTS, "specimens.disclosed", tranches.LOOK_EVENT
    ):
        for name, file in entry.files.items():
            if file.kind in ("release", "full_data", "disclosure", "summary", "outline"):
                yield (
                    f"File {history.describe_file(file.id)}",
                    partial(_compare_rebuilt_file, history, entry, name),
                )


def _compare_rebuilt_file(history: History, entry: Header, name: str) -> list[str]:
    archive, file = history.archive, entry.files[name]
    if file.kind == "summary":
        stored_summary = archive.load_document(Summary, file.id)
        if history.staff is None:
            raise MissingFileError("")
        runs = [
            archive.load_document(Results, run.files["result"].id)
            for run in get_main_results(history, entry).values()
        ]
        is_method1 = entry.facts["basis"].get("method_version", 1) == 1
        rebuilt_summary = (method1_summary.blind_safe_summary if is_method1 else blind_safe_summary)(runs)
        return (
            [] if entry.event == RESULTS_RELEASED_EVENT and stored_summary == rebuilt_summary else _MISMATCH
        )
    manifest = archive.load_document(Manifest, history.get_manifest_id(entry.position))
    if file.kind == "outline":
        stored_outline, rebuilt = archive.load_document(Outline, file.id), build_outline(manifest)
        if stored_outline.design is None:
            # Release 0.1.0 stored no design counts.
            rebuilt = rebuilt.model_copy(update={"design": None})
        return [] if stored_outline == rebuilt else _MISMATCH
    stored_sheet = archive.load_document(Sheet, file.id)
    return [] if stored_sheet == _rebuild_sheet(history, entry, name, manifest) else _MISMATCH


def _rebuild_sheet(history: History, entry: Header, name: str, manifest: Manifest) -> Sheet | None:
    archive, as_of = history.archive, entry.position
    split = archive.load_document(Split, history.get_split_id(as_of) or "")
    match name.split("/"):
        case ["release", "1" | "2" as step, team]:
            notes = history.list_entries(*STAGE_EVENTS, "manifest.amended", as_of=as_of)
            withheld = {
                column
                for header in notes
                for column in archive.load_document(Note, header.files["note"].id).withheld
            }
            tranche_count = tranches.count_released_tranches(history.list_looks(as_of), team)
            return sheets.build_step_sheet(
                tranches.select_tranches(manifest, split, tranche_count),
                archive.load_document(CodeKey, history.code_key_ids[team]),
                int(step),
                withheld,
                split,
            )
        case ["release", "3"] if history.get_last_entry(STEP_OPENED_EVENTS[3], as_of=as_of):
            active_split = split if history.get_plan(as_of).step2 else None
            entrants = [
                scoring.load_entrant(history.build_scored_lock(header), active_split, archive.read_file)
                for header in history.list_locks(1, 2)
            ]
            return sheets.build_full_sheet(manifest, active_split, entrants)
        case ["disclosure"]:
            key = _load_team_key(history, entry.facts["person"], as_of)
            return sheets.build_disclosure_sheet(manifest, key, _load_requested_specimens(history, entry))
        case ["disclosure", person, _]:
            # An amendment corrects an earlier disclosure, and must not add a specimen to it.
            key = _load_team_key(history, person, as_of)
            disclosed = archive.load_document(Sheet, entry.files[name].id)
            earlier = [
                header
                for header in history.list_entries("specimens.disclosed", as_of=as_of)
                if header.facts["person"] == person
            ]
            rebuilt = [
                sheets.build_disclosure_sheet(manifest, key, _load_requested_specimens(history, header))
                for header in earlier
            ]
            return disclosed if disclosed in rebuilt else None
    return None


def _load_team_key(history: History, person: str, as_of: int) -> CodeKey:
    return history.archive.load_document(
        CodeKey, history.code_key_ids[history.get_memberships(as_of)[person].team or ""]
    )


def _load_requested_specimens(history: History, disclosure: Header) -> set[str]:
    return set(history.archive.load_document(_DisclosureRequest, disclosure.files["wanted"].id).specimens)
