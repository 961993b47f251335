"""Sealed files as downloads. Each is opened through the gate, as the requesting user."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.models import Draft, Lock, Role, Study, Team
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors import drafts, submissions
from studyvault.apps.studies.selectors.tranches import load_released_codes
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Forbidden, Refusal
from studyvault.protocol.sheets import get_outcome_columns
from studyvault.records.drafts import DraftRequest
from studyvault.records.manifest import Identities, Manifest
from studyvault.records.model import Predictions
from studyvault.records.release import CODE, POOL, SOURCE_ID, CodeKey, Sheet
from studyvault.tables import write_csv

Columns = Mapping[str, Sequence[float | str | None]]


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes
    media_type: str = "text/csv; charset=utf-8"


def export_sealed_file(user: User, study: Study, file: SealedFile) -> Download:
    """A table as CSV, and any other document as its JSON."""
    if file.study_id != study.id:
        raise Forbidden("That file is not in this study.", code="not_in_study")
    if file.kind == "export":
        # Its own route refuses one that predates a withdrawal.
        raise Forbidden("Download a bundle or a report from its own page.", code="export_needs_own_route")
    if file.kind == "code_key" and require_member(user, study).team_id:
        # The whole key would identify a withdrawn subject's code.
        raise Forbidden("That file is not open to you at this stage.", code="file_forbidden")
    content, name = gate.read_file(user, file, "download"), f"{file.kind.replace('_', '-')}-{file.id}"
    if file.kind == "result":
        name += f"-method-{study.results.get(file=file).method_version}"
    if (release := study.releases.filter(file=file).first()) and release.replacement:
        name += "-superseded"
    if file.kind in _COLUMN_PARSERS:
        return _build_csv_download(f"{name}.csv", _COLUMN_PARSERS[file.kind](content))
    return Download(name, content, "application/octet-stream")


def export_code_key(user: User, study: Study, team: Team) -> Download:
    """For labelling a team's tubes. It is in code order, so the order of a shipment reveals no outcome."""
    require_member(user, study, Role.COORDINATOR)
    if team.study_id != study.id or team.key is None or study.manifest is None:
        raise Refusal("A team gets its codes when the first step opens.", code="no_codes")
    key = gate.load_document(CodeKey, user, team.key, "download")
    specimens_by_code = load_released_codes(user, team, "download")
    source_ids = gate.load_document(Identities, user, study.manifest.identities, "download").source_ids
    rows = [
        (code, POOL if code in key.pools else source_ids[name])
        for code, name in specimens_by_code.items()
        if name in source_ids
    ]
    return Download(f"code-key-{team.prefix}.csv", write_csv([CODE, SOURCE_ID], rows))


def export_predictions_template(user: User, study: Study) -> Download:
    """A predictions file that already holds the codes to predict."""
    sheet = gate.load_document(Sheet, user, submissions.get_current_sheet_id(user, study), "download")
    names = ["score", "failed"] if sheet.survival else ["score", "call", "failed"]
    empty_columns = dict.fromkeys(names, [None] * len(sheet.to_predict))
    return _build_csv_download(
        f"predictions-step-{study.open_step}.csv", {CODE: sheet.to_predict, **empty_columns}
    )


def export_locked_predictions(user: User, lock: Lock) -> Download:
    predictions = gate.load_document(Predictions, user, lock.file, "download")
    columns: dict[str, Sequence[float | str | None]] = {CODE: predictions.codes}
    if predictions.scores:
        columns["score"] = predictions.scores.to_cells()
    if predictions.calls:
        columns["call"] = [
            None if call is None else "positive" if call else "negative" for call in predictions.calls
        ]
    columns["failed"] = predictions.failed
    if predictions.origins:
        columns |= {f"origin:{name}": values for name, values in predictions.origins.probabilities.items()}
    markers = {name: values.to_cells() for name, values in predictions.markers.items()}
    return _build_csv_download(
        f"lock-{lock.id}.csv",
        columns | {f"{name} (marker)" if name in columns else name: cells for name, cells in markers.items()},
    )


def export_attachment(user: User, lock: Lock, number: int) -> Download:
    files = lock.entry.header.files
    names = gate.load_document(DraftRequest, user, files["request"].id, "download").attachment_names
    if f"attachment/{number}" not in files:
        raise Refusal("The lock has no such attachment.", code="attachment_not_found")
    name = PurePosixPath(names[number]).name if number < len(names) else "attachment"
    return Download(
        name, gate.read_file(user, files[f"attachment/{number}"].id, "download"), "application/octet-stream"
    )


def export_problems(user: User, study: Study, draft: Draft) -> Download:
    _, report = drafts.read_draft(user, study, draft)
    rows = [(problem.row, problem.column, problem.message) for problem in (report.problems if report else [])]
    return Download("problems.csv", write_csv(["row", "column", "problem"], rows))


def _build_csv_download(name: str, columns: Columns) -> Download:
    return Download(name, write_csv(list(columns), list(zip(*columns.values(), strict=True))))


def _parse_sheet_columns(content: bytes) -> Columns:
    sheet = Sheet.model_validate_json(content)
    return {CODE: sheet.codes, **sheet.columns}


def _parse_manifest_columns(content: bytes) -> Columns:
    manifest = Manifest.model_validate_json(content)
    fixed_columns: Columns = {
        CODE: manifest.specimens,
        "subject": manifest.subjects,
        **get_outcome_columns(manifest),
    }
    mapped_columns = {
        f"{column.name} (column)" if column.name in fixed_columns else column.name: column.to_cells()
        for column in manifest.columns
    }
    return {**fixed_columns, **mapped_columns}


_COLUMN_PARSERS: dict[str, Callable[[bytes], Columns]] = {
    "release": _parse_sheet_columns,
    "disclosure": _parse_sheet_columns,
    "full_data": _parse_sheet_columns,
    "manifest": _parse_manifest_columns,
}
