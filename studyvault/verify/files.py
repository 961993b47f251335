"""Checks files against their commitments, and that a withdrawal justifies each redacted or omitted file."""

from itertools import pairwise

from studyvault.protocol.tranches import list_continuing_teams
from studyvault.records.drafts import DraftRequest
from studyvault.records.ledger import Header
from studyvault.records.manifest import Outline
from studyvault.records.model import Predictions
from studyvault.records.release import Sheet
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import MANIFEST_EVENTS, History
from studyvault.verify.layout import get_file_path
from studyvault.verify.report import CheckMessages

# These kinds hold pseudonyms, counts, figures or reasons, but no subject's values, so a withdrawal leaves them intact.
_CORE_IMPERSONAL_KINDS = {
    "code_key",
    "leak_check",
    "look",
    "note",
    "outline",
    "reason",
    "registration",
    "rejection",
    "result",
    "seed",
    "split",
    "subjects",
    "summary",
}
IMPERSONAL_KINDS = {*_CORE_IMPERSONAL_KINDS, "arrivals", "layout", "method_changes", "plate_map", "precision"}
SHEET_KINDS = {"release", "disclosure", "full_data"}
# Files of any other kind are checked against their commitments, but not recomputed.
_CORE_KINDS = {*_CORE_IMPERSONAL_KINDS, *SHEET_KINDS, "manifest", "team_work"}


def check_commitments(history: History) -> CheckMessages:
    archive, committed = history.archive, history.committed_files
    for entry in history.headers:
        if any(file != committed[file.id][0] for file in entry.files.values()):
            yield "fails", f"{describe_entry(entry)} gives a file another commitment than it had before."
    file_ids = [*archive.index.salts, *archive.redacted]
    if sorted(map(get_file_path, file_ids)) != sorted(
        path for path in archive.paths if path.startswith("files/")
    ):
        yield "fails", "The files in the bundle are not those that its index describes."
        return
    for file_id in sorted({*file_ids, *archive.withdrawn} - committed.keys()):
        yield "fails", f"No entry commits to file {file_id}."
    unrecomputed_kinds = set()
    for file_id, salt in archive.index.salts.items():
        if file_id in committed:
            file = committed[file_id][0]
            unrecomputed_kinds |= {file.kind} - _CORE_KINDS
            # If salts could have any length, a file's first bytes could be moved into its salt.
            if (
                len(salt) != 64
                or archive.compute_digest(get_file_path(file_id), bytes.fromhex(salt)) != file.commitment
            ):
                yield (
                    "fails",
                    f"File {history.describe_file(file_id)} is not the file that the ledger commits to.",
                )
    intact_count = len(archive.index.salts)
    yield (
        "holds",
        f"Every whole file matches its commitment ({intact_count:,} of the {len(committed):,} in the ledger).",
    )
    if unrecomputed_kinds:
        yield (
            "unchecked",
            f"These kinds of file match, but are not recomputed: {', '.join(sorted(unrecomputed_kinds))}.",
        )


def check_withdrawals(history: History) -> CheckMessages:
    archive = history.archive
    for file_id in sorted(archive.redacted, key=history.describe_file):
        label = f"File {history.describe_file(file_id)}"
        if _may_be_redacted(history, file_id):
            yield (
                "unchecked",
                f"{label} is a redacted copy, without withdrawn subjects. "
                "It cannot be checked against its commitment, so it rests on the server's word.",
            )
        else:
            yield "fails", f"{label} is marked as redacted, but no withdrawal accounts for that."
    for file_id in sorted(archive.withdrawn, key=history.describe_file):
        label = f"File {history.describe_file(file_id)}"
        if _may_be_omitted(history, file_id):
            yield "unchecked", f"{label} is left out, since it may hold a withdrawn subject's data."
        else:
            yield "fails", f"{label} is left out, but no withdrawal accounts for that."


def _may_be_redacted(history: History, file_id: str) -> bool:
    """Only predictions may be redacted, and only if files that match their commitments prove a withdrawal."""
    archive, (file, entry, role) = history.archive, history.committed_files[file_id]
    last_amendment = history.get_last_entry("manifest.amended")
    if last_amendment is None or (
        file.kind in _CORE_KINDS and (entry.event, role) != ("lock.signed", "predictions")
    ):
        return False
    redacted = archive.load_document(Predictions, file_id)
    if entry.event != "lock.signed":
        return _has_shrunk(history, _list_signed_manifest_ids(history)[0])
    submitted_model = archive.load_document(DraftRequest, entry.files["request"].id).model
    if not submitted_model or submitted_model.model_dump(exclude={"markers"}) != redacted.model.model_dump(
        exclude={"markers"}
    ):
        return False
    original_release_id, latest_release_id = (
        _get_latest_release_id(history, entry, as_of) for as_of in (entry.position, last_amendment.position)
    )
    # A withdrawal corrects the team's release, which then names exactly the codes that remain.
    if (
        original_release_id == latest_release_id
        or last_amendment.position < entry.position
        or archive.has_file(original_release_id)
    ):
        return False
    if archive.has_file(history.get_manifest_id()) and not _has_shrunk(
        history, history.get_manifest_id(entry.position)
    ):
        return False
    sheet = archive.load_document(Sheet, latest_release_id)
    required_codes = sheet.to_predict if entry.facts["step"] == 2 else sheet.codes
    if any(
        entry.position < look.position < last_amendment.position
        and entry.facts["team"] in list_continuing_teams(look.files)
        for look in history.list_looks()
    ):
        # The release now also has the codes of a later tranche.
        required_codes = []
    return set(required_codes) <= set(redacted.codes) <= set(sheet.codes)


def _get_latest_release_id(history: History, lock: Header, as_of: int) -> str:
    """Return the file ID of the latest release that uses the lock's codes."""
    team, entries = lock.facts["team"], history.public.headers[:as_of]
    names = [f"release/{step}/{team}" for step in (1, 2)] if lock.facts["step"] < 3 else ["release/3"]
    return [entry.files[name].id for entry in entries for name in names if name in entry.files][-1]


def _may_be_omitted(history: History, file_id: str) -> bool:
    file, entry, role = history.committed_files[file_id]
    if (
        history.archive.has_file(file_id)
        or file.kind in IMPERSONAL_KINDS
        or len(history.list_entries(*MANIFEST_EVENTS)) < 2
    ):
        return False
    if file.kind == "manifest" and file_id not in _list_signed_manifest_ids(history):
        return file_id != history.get_manifest_id()
    if not history.archive.has_file(history.get_manifest_id()):
        return (
            file.kind != "manifest"
            and role != "predictions"
            and bool(history.list_entries("manifest.amended"))
        )
    if file.kind == "manifest":
        return _has_shrunk(history, file_id)
    if file.kind in SHEET_KINDS:
        return _has_shrunk(history, history.get_manifest_id(entry.position))
    is_locked_predictions = (entry.event, role) == ("lock.signed", "predictions")
    return not is_locked_predictions and _has_shrunk(history, _list_signed_manifest_ids(history)[0])


def _list_signed_manifest_ids(history: History) -> list[str]:
    return [entry.files["manifest"].id for entry in history.list_entries("plan.signed", "manifest.amended")]


def _has_shrunk(history: History, earlier_manifest_id: str) -> bool:
    """Return whether a later manifest has fewer specimens than the one before it, which proves a withdrawal."""
    outlines = {
        header.files["manifest"].id: header.files["outline"].id
        for header in history.list_entries(*MANIFEST_EVENTS)
    }
    later_outline_ids = list(outlines.values())[list(outlines).index(earlier_manifest_id) :]
    counts = [
        history.archive.load_document(Outline, outline_id).specimens for outline_id in later_outline_ids
    ]
    return any(earlier > later for earlier, later in pairwise(counts))
