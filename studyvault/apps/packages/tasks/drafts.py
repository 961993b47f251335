"""The job that checks a draft with a package or a re-entered model. It opens files as the draft's author."""

from functools import partial

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.packages.runtimes import load_site_runtimes
from studyvault.apps.packages.selectors import read_feature_names
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft
from studyvault.apps.studies.permissions import is_model_to_data, require_signed_plan
from studyvault.apps.studies.tasks.drafts import ParseResult, parse_predictions, run_check
from studyvault.errors import Refusal
from studyvault.evaluation.requirements import describe_shortfalls
from studyvault.records.drafts import DraftRequest
from studyvault.records.packages import PackageRecord
from studyvault.records.release import Sheet
from studyvault.tables import Table
from studyvault.tables.formatting import format_list
lazy from studyvault.packages import drafts, reentry
lazy from studyvault.packages.package import read_package
lazy from studyvault.packages.predictions import add_scores
lazy from studyvault.packages.running import PackageRunner


def check_model(job: Job, progress: ProgressCallback) -> CommitCallback:
    draft = Draft.objects.get(id=job.subject_id)
    sheet = gate.load_document(Sheet, draft.author, draft.basis, "check")

    def parse_table(table: Table, request: DraftRequest) -> ParseResult:
        assert request.model is not None
        provenance = request.provenance
        if provenance and provenance.model_digest != reentry.compute_model_digest(request.model):
            raise Refusal(
                "A model from an earlier study is entered unchanged. To change it, upload it as a new model.",
                code="reentered_model_changed",
            )
        documents, notes = (_check_package if request.has_package else _check_reentry)(
            draft, sheet, table, request
        )
        if provenance is None:
            return documents, notes
        return {**documents, "provenance": ("team_work", provenance)}, [provenance.describe(), *notes]

    def list_expected_columns(request: DraftRequest) -> list[str]:
        return [] if is_model_to_data(draft.study, draft.step) else [request.columns.code]

    return run_check(draft, draft.author, progress, list_expected_columns, parse_table)


def _check_package(draft: Draft, sheet: Sheet, table: Table, request: DraftRequest) -> ParseResult:
    package, runtimes = read_package(_read_first_attachment(draft)), load_site_runtimes()
    versions = runtimes.read_versions(package.spec.runtime)
    runner = PackageRunner(package, runtimes)
    if is_model_to_data(draft.study, draft.step):
        features = read_feature_names(Viewer(draft.author, draft.study_id))
        check = drafts.check_on_trial_data(runner, table, request, sheet, features)
        # Once applied, the lock has calls if its model has a cut-off.
        applied = add_scores(check.predictions, {}, has_error=False)
        check.notes.extend(describe_shortfalls(require_signed_plan(draft.study), applied))
    else:
        check = drafts.check_with_predictions(
            runner, table, request, partial(parse_predictions, draft, sheet)
        )
    record = PackageRecord(digest=package.digest, runtime=versions, instabilities=check.instabilities)
    documents = {"parsed": ("team_work", check.predictions), "package_record": ("team_work", record)}
    return documents, [
        *check.notes,
        f"The package's markers are {format_list(check.predictions.model.markers, 50)}.",
        f"The package ran in {versions.language}. Its digest is {package.digest}.",
    ]


def _check_reentry(draft: Draft, sheet: Sheet, table: Table, request: DraftRequest) -> ParseResult:
    """Predictions in `table` are kept and checked. If it has none, the model's are taken."""
    assert request.model is not None
    if sheet.histories and not (request.model.formula and drafts.has_predictions(table, request.columns)):
        raise Refusal(
            "In a study of serial draws, an earlier model must be a package, or a formula with its scores in the file.",
            code="serial_reentry_unsupported",
        )
    attachments: list[bytes] = []
    if request.model.formula:
        scored_table = reentry.apply_formula(table, request.columns, request.model)
    else:
        scored_table, attachments = reentry.apply_frozen_model(
            table, request.columns, request.model, _read_first_attachment(draft), sheet.codes
        )
    table = table if drafts.has_predictions(table, request.columns) else scored_table
    predictions, notes = parse_predictions(draft, sheet, table, request, attachments)
    data_files = {
        f"attachment/{index}": ("team_work", data) for index, data in enumerate(attachments) if index
    }
    return {"parsed": ("team_work", predictions), **data_files}, notes


def _read_first_attachment(draft: Draft) -> bytes:
    return gate.read_file(draft.author, draft.files["attachment/0"], "check")
