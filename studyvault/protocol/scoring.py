"""A scoring request as the ledger records it, and its execution from the files that it names."""

from collections.abc import Callable
from typing import Any, Literal

from studyvault.evaluation import Entrant, Results
from studyvault.protocol.shared_comparator import add_shared_comparator
from studyvault.protocol.tranches import select_tranches
from studyvault.records.base import Record
from studyvault.records.manifest import Manifest
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions, Registration
from studyvault.records.plan import Plan
from studyvault.records.release import CodeKey, Split, Subjects
lazy from studyvault.evaluation import score_step

# Returns a file's content, given its ID.
FileReader = Callable[[str], bytes]
Extent = Literal["all", "training", "named", "declared", "lost", "carried"]


class LockExposure(Record):
    """An exposure that a current or former team member had when the lock was signed."""

    person: str
    study: str
    extent: Extent
    file: str


class ScoredLock(Record):
    """`predictions`, `key` and `registration` are file IDs. Step 3 has no key: its codes are pseudonyms.

    `tranche` is the last tranche that the lock covers, if the plan has tranches.
    """

    id: str
    team: str
    step: int
    primary: bool
    exposures: list[LockExposure]
    predictions: str
    key: str | None
    registration: str | None
    tranche: int | None = None


class ScoringRequest(Record):
    """`manifest` and `split` are file IDs. `planned` is true under the confirmatory plan.

    `measurements` are the IDs of the shared sets that may hold the comparator, latest first.
    """

    step: int
    plan: Plan
    planned: bool
    manifest: str
    split: str | None
    seed: int
    locks: list[ScoredLock]
    measurements: list[str] = []


def score_request(request: ScoringRequest, read_file: FileReader) -> Results:
    return score_step(**load_arguments(request, read_file))


def load_arguments(request: ScoringRequest, read_file: FileReader) -> dict[str, Any]:
    """Return the keyword arguments of `score_step`."""
    split = Split.model_validate_json(read_file(request.split)) if request.split else None
    manifest = Manifest.model_validate_json(read_file(request.manifest))
    if request.step < 3:
        manifest = select_tranches(manifest, split)
    shared_sets = (Measurements.from_bytes(read_file(file_id)) for file_id in request.measurements)
    return {
        "step": request.step,
        "plan": request.plan,
        "manifest": add_shared_comparator(manifest, request.plan, shared_sets),
        "training": set(split.specimens) if split else None,
        "entrants": [load_entrant(lock, split, read_file) for lock in request.locks],
        "seed": request.seed,
        "planned": request.planned,
    }


def load_entrant(lock: ScoredLock, split: Split | None, read_file: FileReader) -> Entrant:
    predictions = Predictions.model_validate_json(read_file(lock.predictions))
    specimens = predictions.codes
    if lock.key:
        key = CodeKey.model_validate_json(read_file(lock.key))
        # A duplicate or pool maps to its own code, which is in no manifest, so it is never scored.
        specimens_by_code = dict(zip(key.codes, key.specimens, strict=True)) | {
            code: code for code in (*key.duplicates, *key.pools)
        }
        specimens = [specimens_by_code[code] for code in predictions.codes]
    return Entrant(
        id=lock.id,
        team=lock.team,
        step=lock.step,
        primary=lock.primary,
        blind=is_blind(lock, split, read_file),
        predictions=predictions,
        specimens=specimens,
        tranche_count=lock.tranche,
        tranches=split.tranches if split else [],
        registration=Registration.model_validate_json(read_file(lock.registration)).model
        if lock.registration
        else None,
    )


def is_blind(lock: ScoredLock, split: Split | None, read_file: FileReader) -> bool:
    """Return whether no team member had been exposed to a subject on which the lock is scored."""
    if lock.step != 2 or split is None:
        return not lock.exposures
    training = set(split.subjects)
    return all(
        exposure.extent == "training"
        or (
            exposure.extent == "named"
            and training.issuperset(Subjects.model_validate_json(read_file(exposure.file)).subjects)
        )
        for exposure in lock.exposures
    )
