"""The job that parses and checks an upload."""

from dataclasses import replace

from pydantic import BaseModel

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.measurements.actions import Content, seal_upload_file
from studyvault.apps.measurements.documents import Label, RunLayout, UploadCheck, UploadRequest
from studyvault.apps.measurements.models import Upload
from studyvault.apps.measurements.parsers import parse_upload
from studyvault.apps.studies import gate
from studyvault.apps.vault.actions import save_sealed_files
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.errors import BadInput, Forbidden, Problem, Refusal
from studyvault.records.drafts import DraftRequest
from studyvault.records.manifest import Identities
from studyvault.records.release import CODE, EVENT, OUTCOME, PART, TIME, Sheet


def check_upload(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Parse the files as their author. A problem in them is a result of the check, not a job failure."""
    upload = Upload.objects.get(id=job.subject_id)
    user, files = upload.author, upload.files
    request = gate.load_document(UploadRequest, user, upload.request, "check")
    stored_keys, id_column, reserved_columns = _load_known_ids(upload)
    sheet = gate.read_file(user, files["sheet"], "check") if "sheet" in files else None
    contents: dict[str, Content | BaseModel]
    try:
        with gate.stream_file(user, files["upload"], "check") as content:
            measurements, layout, readings = parse_upload(
                request, content, sheet, stored_keys, id_column, reserved_columns, progress
            )
    except Forbidden:
        raise
    except Refusal as refusal:
        problems = refusal.problems if isinstance(refusal, BadInput) else [Problem(str(refusal))]
        contents = {"check": UploadCheck(problems=problems)}
    else:
        contents = {
            "check": UploadCheck(readings=readings, notes=readings[0].notes),
            "parsed": replace(measurements, keys=[stored_keys[key] for key in measurements.keys]).chunks(),
            "label": Label.from_measurements(request.reading.title, measurements),
            "layout": RunLayout(
                batch=_rekey(layout.batch, stored_keys), run_order=_rekey(layout.run_order, stored_keys)
            ),
        }
    sealed_files = {
        name: seal_upload_file(upload, document, upload.request.sources)
        for name, document in contents.items()
    }

    def commit() -> None:
        save_sealed_files(*sealed_files.values())
        Upload.objects.filter(id=upload.id).update(files=files | get_file_ids(sealed_files))

    return commit


def _load_known_ids(upload: Upload) -> tuple[dict[str, str], str, list[str]]:
    """Return the stored key of each accepted ID, the default ID column, and the reserved columns."""
    user, basis_file_id = upload.author, upload.files["basis"]
    if upload.team_id:
        codes = gate.load_document(Sheet, user, basis_file_id, "check").codes
        return {code: code for code in codes}, CODE, [PART, OUTCOME, TIME, EVENT]
    draft = upload.study.drafts.get(files__identities=basis_file_id)
    mapping = gate.load_document(DraftRequest, user, draft.request, "check").mapping
    assert mapping is not None
    source_ids = gate.load_document(Identities, user, basis_file_id, "check").source_ids
    # The manifest's columns have their own release classes, which sharing a table must not bypass.
    reserved_columns = [
        mapping.source_id,
        mapping.subject,
        mapping.outcome,
        mapping.time,
        *(column.name for column in mapping.columns),
    ]
    stored_keys = {source_id: specimen for specimen, source_id in source_ids.items()}
    return stored_keys, mapping.source_id, [name for name in reserved_columns if name]


def _rekey[Value](values: dict[str, Value] | None, stored_keys: dict[str, str]) -> dict[str, Value] | None:
    return values and {stored_keys[key]: value for key, value in values.items()}
