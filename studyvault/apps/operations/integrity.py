"""Integrity checks of a whole site. Problems are reported by ID, and never include a file's content.

Functions take a model registry, `apps`, because a restore checks the historical schema of its backup.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.core.files.storage import default_storage

from studyvault.apps.studies.stages import TRANSITIONS
from studyvault.apps.vault.integrity import find_corruption
from studyvault.records.ledger import GENESIS_HASH, Receipt, compute_fingerprint

STAGE_BY_EVENT = {transition.event: transition.target_stage for transition in TRANSITIONS}
Row = dict[str, Any]


def get_rows(apps: Apps, model: str) -> Any:
    return apps.get_model(model)._base_manager.order_by("pk")


def list_sealed_files(apps: Apps) -> list[Row]:
    return list(
        get_rows(apps, "vault.SealedFile").values("id", "study_id", "kind", "commitment", "wrapped_key")
    )


def get_storage_path(file: Row) -> str:
    return f"{file['study_id']}/{file['id']}"


def describe_file_problem(file: Row, cause: str) -> str:
    return f"Sealed file {file['id']} ({file['kind']}, study {file['study_id']}): {cause}."


def find_stored_corruption(file: Row) -> str | None:
    """Return why the copy of `file` in storage is missing or corrupt, or None if it is intact."""
    try:
        with default_storage.open(get_storage_path(file)) as source:
            return find_corruption(file["id"], file["wrapped_key"], file["commitment"], source)
    except FileNotFoundError:
        return "it is missing from storage"


def find_file_problems(files: list[Row]) -> Iterator[str]:
    for file in files:
        if cause := find_stored_corruption(file):
            yield describe_file_problem(file, cause)


def find_record_problems(apps: Apps) -> Iterator[str]:
    """Verify each study's chains and compare its tables with them. Call it inside one database snapshot."""
    signing_fingerprints = set(
        get_rows(apps, "vault.Key").filter(name="signing").values_list("fingerprint", flat=True)
    )
    stages = dict(get_rows(apps, "studies.Study").values_list("id", "stage"))
    ledger_study_ids = get_rows(apps, "ledger.Entry").order_by().values_list("study_id", flat=True).distinct()
    for study_id in sorted({*stages, *ledger_study_ids}):
        expected = _LedgerState()
        chain_problems = list(_find_chain_problems(apps, study_id, signing_fingerprints, expected))
        problems = chain_problems or _find_table_problems(apps, study_id, stages.get(study_id), expected)
        yield from (f"Study {study_id}: {problem}." for problem in problems)


class _LedgerState:
    """The contents of a study's tables, as implied by its ledger entries."""

    def __init__(self) -> None:
        self.stage: int | None = None
        self.files: set[tuple[str, str]] = set()
        self.locks: Counter[tuple[str, str]] = Counter()
        self.results: Counter[tuple[str, str]] = Counter()
        self.releases: set[tuple[str, str]] = set()
        self.exposures: Counter[str] = Counter()

    def apply_entry(self, entry_id: str, header: Row) -> None:
        event, facts, files = header["event"], header["facts"], header["files"]
        self.files |= {(file["id"], file["commitment"]) for file in files.values()}
        if event == "study.created":
            self.stage = 0
        elif event == "lock.signed":
            self.locks[facts["lock"], files["predictions"]["id"]] += 1
        elif event == "result.stored":
            self.results[facts["result"], files["result"]["id"]] += 1
        elif event == "exposed":
            self.exposures[facts["person"]] += 1
        elif event in STAGE_BY_EVENT:
            self.stage = STAGE_BY_EVENT[event]
            released_files = [
                file for name, file in files.items() if name.split("/")[0] in ("release", "summary")
            ]
            self.releases |= {(entry_id, file["id"]) for file in released_files}


def _find_chain_problems(
    apps: Apps, study_id: str, signing_fingerprints: set[str], expected: _LedgerState
) -> Iterator[str]:
    hashes, anchors = set(), set()
    for chain in ("public", "staff"):
        previous = GENESIS_HASH
        entries = get_rows(apps, "ledger.Entry").filter(study_id=study_id, chain=chain).order_by("position")
        columns = entries.values(
            "id", "text", "study_id", "chain", "position", "hash", "public_key", "signature"
        )
        for position, entry in enumerate(columns.iterator(), 1):
            entry_id, text = entry.pop("id"), entry.pop("text")
            receipt = Receipt(study=entry.pop("study_id"), **entry)
            if hashlib.sha256(text.encode()).hexdigest() != receipt.hash or not receipt.is_genuine():
                yield f"{chain} entry {receipt.position} does not match its signature"
                return
            header = json.loads(text)
            if (receipt.position, header["previous"]) != (position, previous):
                yield f"{chain} entry {receipt.position} does not follow from the one before it"
                return
            if signing_fingerprints and compute_fingerprint(receipt.public_key) not in signing_fingerprints:
                yield f"{chain} entry {position} is signed by a key that this site never had"
                return
            previous = receipt.hash
            hashes.add(previous)
            anchors.add(header["anchor"] if chain == "staff" else None)
            expected.apply_entry(entry_id, header)
    if anchors - hashes - {None}:
        yield "the public chain lacks entries that the staff chain names"


def _find_table_problems(
    apps: Apps, study_id: str, stage: int | None, expected: _LedgerState
) -> Iterator[str]:
    def select_columns(model: str, *columns: str, **filters: Any) -> Any:
        return (
            get_rows(apps, model)
            .filter(study_id=study_id, **filters)
            .values_list(*columns, flat=len(columns) == 1)
        )

    if stage != expected.stage:
        yield "its stage is not the one that its ledger last entered"
    for file_id, _ in sorted(expected.files - set(select_columns("vault.SealedFile", "id", "commitment"))):
        yield f"its ledger commits to a file {file_id} that the database lacks, or has in another form"
    pairs = {
        "locks": (expected.locks, select_columns("studies.Lock", "id", "file_id")),
        "results": (expected.results, select_columns("studies.Result", "id", "file_id", file__isnull=False)),
        "releases": (
            expected.releases,
            select_columns("studies.Release", "entry_id", "file_id", entry__event__in=STAGE_BY_EVENT),
        ),
        "exposures": (expected.exposures, select_columns("studies.Exposure", "user_id")),
    }
    for label, (in_ledger, in_table) in pairs.items():
        if Counter(in_ledger) != Counter(in_table):
            yield f"its {label} are not those in its ledger"
    for result_id in select_columns("studies.Result", "id", job__state="done", file=None):
        yield f"the job of result {result_id} is done, but stored nothing"
