"""Computes what a withdrawal removes from a bundle, using only the recipient's own files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from studyvault.records.base import Measured, Record
from studyvault.records.ledger import Header
from studyvault.records.manifest import Manifest
from studyvault.records.model import Predictions
from studyvault.records.release import CodeKey, Sheet
from studyvault.verify.files import IMPERSONAL_KINDS, SHEET_KINDS
from studyvault.verify.history import MANIFEST_EVENTS


@dataclass
class Redactions:
    """`redacted` maps file IDs to their reduced content. `omitted` lists the files that are left out entirely."""

    redacted: dict[str, bytes] = field(default_factory=dict)
    omitted: list[str] = field(default_factory=list)


def compute_redactions(headers: Sequence[Header], contents: Mapping[str, bytes]) -> Redactions:
    """Redact predictions, which later results need, and omit any other file that could hold withdrawn data."""
    kinds = {
        file.id: file.kind for header in headers for file in header.files.values() if file.id in contents
    }
    versions = [header.files["manifest"].id for header in headers if header.event in MANIFEST_EVENTS]
    signed_versions = [
        header.files["manifest"].id
        for header in headers
        if header.event in ("plan.signed", "manifest.amended")
    ]
    rows = {
        file_id: set(Manifest.model_validate_json(contents[file_id]).specimens)
        if kind == "manifest"
        else set(Sheet.model_validate_json(contents[file_id]).codes)
        for file_id, kind in kinds.items()
        if len(versions) > 1 and (kind == "manifest" or kind in SHEET_KINDS)
    }
    if not rows:
        return Redactions()
    if versions[-1] in rows:
        # Before the plan is signed, a replaced manifest has gone into no other file.
        replaced = [
            version_id
            for version_id in versions
            if version_id not in signed_versions and rows[version_id] - rows[versions[-1]]
        ]
        withdrawn = set[str]().union(*(rows[file_id] for file_id in signed_versions)) - rows[versions[-1]]
        for key_id in (file_id for file_id, kind in kinds.items() if kind == "code_key"):
            key = CodeKey.model_validate_json(contents[key_id])
            withdrawn |= {code for code, specimen in key.displayed_specimens.items() if specimen in withdrawn}
    else:
        replaced, withdrawn = [], _infer_withdrawn_codes(headers, rows, contents)

    redactions = Redactions(omitted=replaced)
    prediction_ids, lock_files = _get_prediction_file_ids(headers), _get_lock_files(headers)
    # An outside analyst has only the full data, which cannot show a withdrawal that came before it.
    is_uncertain = len(signed_versions) > 1 and "release" not in kinds.values() and versions[-1] not in rows
    for file_id, kind in kinds.items() if withdrawn or is_uncertain else ():
        if kind in IMPERSONAL_KINDS or file_id in replaced:
            continue
        if file_id in rows:
            redactions.omitted += [file_id] if rows[file_id] & withdrawn else []
        elif file_id in prediction_ids:
            original = Predictions.model_validate_json(contents[file_id])
            if withdrawn.intersection(original.codes):
                redactions.redacted[file_id] = _remove_codes(original, withdrawn).model_dump_json().encode()
        elif lock_files.get(file_id, ("", ""))[0] not in ("request", "upload"):
            redactions.omitted.append(file_id)
    redactions.omitted += [
        file_id
        for file_id, (name, predictions_id) in lock_files.items()
        if name == "upload" and file_id in contents and predictions_id in redactions.redacted
    ]
    return redactions


def _infer_withdrawn_codes(
    headers: Sequence[Header], rows: Mapping[str, set[str]], contents: Mapping[str, bytes]
) -> set[str]:
    """Return the codes missing from the recipient's latest releases, which every withdrawal corrects."""
    latest_codes = {
        file.kind: rows[file.id] for header in headers for file in header.files.values() if file.id in rows
    }
    locked = {
        predictions_id
        for _, predictions_id in _get_lock_files(headers).values()
        if predictions_id in contents
    }
    all_codes = set().union(
        *rows.values(), *(Predictions.model_validate_json(contents[file_id]).codes for file_id in locked)
    )
    return all_codes - latest_codes.get("release", set()) - latest_codes.get("full_data", set())


def _get_lock_files(headers: Sequence[Header]) -> dict[str, tuple[str, str]]:
    """File ID -> (its name in the lock, ID of that lock's predictions). A shared file maps to its earliest lock."""
    return {
        file.id: (name, header.files["predictions"].id)
        for header in reversed(headers)
        if header.event == "lock.signed"
        for name, file in header.files.items()
    }


def _get_prediction_file_ids(headers: Sequence[Header]) -> set[str]:
    requests = [header.facts["request"] for header in headers if header.event == "result.stored"]
    scored = {lock["predictions"] for request in requests for lock in request["locks"]}
    return scored | {predictions_id for _, predictions_id in _get_lock_files(headers).values()}


def _remove_codes(predictions: Predictions, withdrawn: set[str]) -> Predictions:
    rows = [row for row, code in enumerate(predictions.codes) if code not in withdrawn]

    # Dispatch on type, not on field name, so that a new field of Predictions is filtered too.
    def filter_rows(value: Any) -> Any:
        match value:
            case Measured():
                return value.take(rows)
            case Record():
                return value.model_copy(update={name: filter_rows(field) for name, field in value})
            case list():
                return [value[row] for row in rows]
            case dict():
                return {name: filter_rows(column) for name, column in value.items()}
        return value

    return Predictions(
        **{name: value if name == "model" else filter_rows(value) for name, value in predictions}
    )
