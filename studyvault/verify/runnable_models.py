"""Checks that each lock's formula or frozen model reproduces its predictions."""

from studyvault.protocol.calls import list_unreproduced_codes
from studyvault.records.drafts import DraftRequest
from studyvault.records.ledger import Header
from studyvault.records.model import Predictions
from studyvault.verify.archive import Archive, MissingFileError
from studyvault.verify.history import SCORING_START_EVENTS, History
from studyvault.verify.report import CheckMessages
lazy from studyvault.discovery.reproduction import find_unreproduced_codes


def check_models(history: History) -> CheckMessages:
    archive, reproduced_count = history.archive, 0
    for lock in history.list_locks(1, 2, 3):
        if "package_record" in lock.files:
            continue  # See `verify.packages`.
        file_id, label = lock.files["predictions"].id, history.describe_lock(lock)
        try:
            predictions = archive.load_document(Predictions, file_id)
            is_reproduced = _reproduces_predictions(archive, lock, predictions)
        except MissingFileError as error:
            if error.file_id in archive.withdrawn:
                yield "unchecked", f"The model of {label} cannot be run: it needs data that are left out."
            elif archive.index.full and history.get_last_entry(SCORING_START_EVENTS[lock.facts["step"]]):
                yield "fails", f"{label} is not whole in a bundle that claims to be full."
            continue
        # In a redacted copy, the rows that were not reproduced may be the withdrawn ones.
        if predictions.reproduced is False and (
            is_reproduced is False or (is_reproduced and file_id in archive.redacted)
        ):
            yield "unchecked", f"The model of {label} does not give its predictions, as the lock itself says."
        elif is_reproduced is False and predictions.histories and file_id in archive.redacted:
            yield "unchecked", f"The model of {label} cannot be run: it may need draws that are left out."
        elif is_reproduced != predictions.reproduced:
            yield "fails", f"{label} misstates whether its model gives its predictions."
        elif is_reproduced:
            reproduced_count += 1
    if reproduced_count:
        yield (
            "holds",
            f"Formulas and frozen models give the predictions locked with them ({reproduced_count} run).",
        )


def _reproduces_predictions(archive: Archive, lock: Header, predictions: Predictions) -> bool | None:
    """Return whether the lock's model reproduces `predictions`, or None if it has no runnable model."""
    if predictions.model.formula:
        return not list_unreproduced_codes(predictions)
    names = archive.load_document(DraftRequest, lock.files["request"].id).attachment_names
    if not names:
        return None
    differing = find_unreproduced_codes(
        predictions, names, lambda number: archive.read_file(lock.files[f"attachment/{number}"].id)
    )
    return None if differing is None else not differing
