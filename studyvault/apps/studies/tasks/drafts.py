"""The jobs that check an uploaded manifest and uploaded predictions."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import BaseModel

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate, tranches
from studyvault.apps.studies.actions.uploads import seal_draft_file
from studyvault.apps.studies.models import Draft
from studyvault.apps.studies.permissions import require_signed_plan
from studyvault.apps.studies.selectors.drafts import MAX_PREVIEW_COLUMNS, MAX_PREVIEW_ROWS
from studyvault.apps.vault.actions import save_sealed_files
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.evaluation.requirements import describe_shortfalls
from studyvault.protocol.amendment import check_amendment
from studyvault.protocol.manifest import build_outline, read_manifest
from studyvault.protocol.origins import add_origins
from studyvault.protocol.prediction_columns import describe_columns
from studyvault.protocol.predictions import describe_predictions, read_predictions
from studyvault.protocol.tranches import list_lock_changes
from studyvault.records.drafts import DraftReport, DraftRequest
from studyvault.records.manifest import Manifest
from studyvault.records.model import Predictions
from studyvault.records.release import Sheet
from studyvault.tables import SheetChoiceError, Table, read_table
lazy from studyvault.discovery.reproduction import check_reproduction

# The documents to store by name, each with its file kind, and notes for the author.
ParseResult = tuple[Mapping[str, tuple[str, BaseModel | bytes]], list[str]]
# A report lists the values of each column that has at most this many.
MAX_DISTINCT_VALUES = 30


def check_manifest(job: Job, progress: ProgressCallback) -> CommitCallback:
    draft = Draft.objects.get(id=job.subject_id)

    def parse_table(table: Table, request: DraftRequest) -> ParseResult:
        if request.mapping is None:
            return {}, []
        manifest, identities = read_manifest(
            table, request.mapping, gate.read_file(job, draft.study.secret, "check")
        )
        if draft.basis:
            current = gate.load_document(Manifest, job, draft.basis, "check")
            check_amendment(
                current, manifest, identities, accepts_additions=tranches.accepts_additions(draft.study)
            )
        documents = {
            "parsed": ("manifest", manifest),
            "outline": ("outline", build_outline(manifest)),
            "identities": ("identities", identities),
        }
        return documents, []

    def list_expected_columns(request: DraftRequest) -> list[str]:
        return [request.mapping.source_id, request.mapping.outcome] if request.mapping else []

    return run_check(draft, job, progress, list_expected_columns, parse_table)


def check_predictions(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Opens files as the draft's author, so that it cannot read an outcome that is hidden from them."""
    draft = Draft.objects.get(id=job.subject_id)
    sheet = gate.load_document(Sheet, draft.author, draft.basis, "check")

    def parse_table(table: Table, request: DraftRequest) -> ParseResult:
        predictions, notes = parse_predictions(draft, sheet, table, request)
        return {"parsed": ("team_work", predictions)}, notes

    return run_check(draft, draft.author, progress, lambda request: [request.columns.code], parse_table)


def parse_predictions(
    draft: Draft, sheet: Sheet, table: Table, request: DraftRequest, attachments: Sequence[bytes] = ()
) -> tuple[Predictions, list[str]]:
    """Return the predictions, and notes for their author. Any `attachments` replace those of `draft`."""

    def read_attachment(index: int) -> bytes:
        return (
            attachments[index]
            if attachments
            else gate.read_file(draft.author, draft.files[f"attachment/{index}"], "check")
        )

    assert request.model is not None
    plan = require_signed_plan(draft.study)
    uploaded = read_predictions(table, request.columns, request.model, sheet)
    uploaded = add_origins(uploaded, table, request.columns.code, plan)
    predictions, notes = check_reproduction(uploaded, request.attachment_names, read_attachment)
    if plan.tranche_fractions and draft.step != 3:
        _require_unchanged_tranches(draft, predictions)
    summary = [
        *describe_predictions(uploaded),
        *describe_columns(table, request.columns, uploaded, sheet),
    ]
    return predictions, [
        *summary,
        *notes,
        *describe_shortfalls(plan, predictions),
    ]


def _require_unchanged_tranches(draft: Draft, predictions: Predictions) -> None:
    if lock := draft.study.locks.filter(team=draft.team).last():
        earlier = gate.load_document(Predictions, draft.author, lock.file, "check")
        if changes := list_lock_changes(earlier, predictions):
            raise BadInput(map(Problem, changes))


def run_check(
    draft: Draft,
    reader: gate.Reader,
    progress: ProgressCallback,
    list_expected_columns: Callable[[DraftRequest], list[str]],
    parse_table: Callable[[Table, DraftRequest], ParseResult],
) -> CommitCallback:
    """Parse the draft's upload. A refusal becomes a problem in the report, and does not fail the job."""
    request = gate.load_document(DraftRequest, reader, draft.request, "check")
    upload = gate.read_file(reader, draft.files["upload"], "check")
    report, files = DraftReport(), {}
    try:
        table = read_table(
            upload,
            name=request.file_name,
            options=request.options,
            expect=list_expected_columns(request),
            progress=progress,
        )
        report = _summarize_table(table)
        documents, notes = parse_table(table, request)
        files = {
            name: seal_draft_file(draft, document, draft.request.sources, kind)
            for name, (kind, document) in documents.items()
        }
        report = report.model_copy(update={"notes": table.notes + notes})
    except Refusal as refusal:
        problems = refusal.problems if isinstance(refusal, BadInput) else [Problem(str(refusal))]
        sheets = refusal.sheets if isinstance(refusal, SheetChoiceError) else report.sheets
        report = report.model_copy(update={"problems": problems, "sheets": sheets})
    files["report"] = seal_draft_file(draft, report, draft.request.sources)

    def commit() -> None:
        save_sealed_files(*files.values())
        Draft.objects.filter(id=draft.id).update(files=draft.files | get_file_ids(files))

    return commit


def _summarize_table(table: Table) -> DraftReport:
    columns = table.columns[:MAX_PREVIEW_COLUMNS]
    distinct_values = {
        column: set(table.declarations.apply_labels(column, table.text(column))) - {""}
        for column in columns
        if column
    }
    return DraftReport(
        columns=columns,
        rows=[row[:MAX_PREVIEW_COLUMNS] for row in table.get_first_rows(MAX_PREVIEW_ROWS)],
        row_count=len(table),
        sheets=table.sheets,
        values={
            column: sorted(values)
            for column, values in distinct_values.items()
            if len(values) <= MAX_DISTINCT_VALUES
        },
        notes=table.notes,
    )
