"""The job that fits a run. It reads files as the run's author, so it cannot open a hidden outcome."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.apps.workbench import selectors, sheets
from studyvault.apps.workbench.documents import FILE_KIND, POOLED, Headline, RunRequest
from studyvault.apps.workbench.models import Run
from studyvault.discovery.fitting import fit
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.discovery.report import AnyReport, RunReport
from studyvault.discovery.serial import fit_serial
from studyvault.discovery.survival import fit_survival
from studyvault.errors import Forbidden, Refusal
from studyvault.records.release import Sheet

POOLED_MARKERS_WARNING = (
    "Teams may have chosen the pooled markers on the training outcomes. "
    "No estimate here repeats that choice, so each may be too good."
)


def fit_run(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Fit and seal the run's model. A refusal by the fit is stored as the run's result, and does not fail the job."""
    run = Run.objects.get(id=job.subject_id)
    request = gate.load_document(RunRequest, run.author, run.request, "analyse")
    sheet = gate.load_document(Sheet, run.author, run.basis, "analyse")
    try:
        frozen, report = _fit_model(Viewer(run.author, run.study_id), request, sheet, progress)
        headline = _build_headline(report)
    except Forbidden:
        raise
    except Refusal as refusal:
        frozen, report, headline = None, None, Headline(refusal=str(refusal))
    uses_pooled_markers = request.setup.source == POOLED or set(request.recipe.covariates) & set(sheet.pooled)
    if report and uses_pooled_markers:
        report = report.model_copy(update={"warnings": [*report.warnings, POOLED_MARKERS_WARNING]})
    files = {
        name: seal_file(
            document or b"",
            study_id=run.study_id,
            kind=FILE_KIND,
            team_id=run.team_id,
            sources=run.request.sources,
        )
        for name, document in (("headline", headline), ("report", report), ("model", frozen))
    }

    def commit() -> None:
        save_sealed_files(*files.values())
        Run.objects.filter(id=run.id).update(files=get_file_ids(files))

    return commit


def _fit_model(
    viewer: Viewer, request: RunRequest, sheet: Sheet, progress: ProgressCallback
) -> tuple[FrozenModel | None, AnyReport]:
    setup, recipe, subjects = request.setup, request.recipe, sheets.get_subjects(sheet)
    measurements = selectors.load_source(viewer, sheet, setup.source, [*recipe.covariates, setup.batch])
    covariates = sheets.get_covariates(sheet, recipe.covariates)
    matched_sets = sheets.get_matched_sets(sheet)
    if sheet.survival:
        follow_up = sheets.get_follow_up(sheet)
        return fit_survival(
            recipe,
            measurements,
            covariates,
            follow_up,
            subjects,
            setup.seed,
            progress,
            matched_sets=matched_sets,
            consume=True,
        )
    outcomes = sheets.get_outcomes(sheet)
    if recipe.model == "peb":
        return fit_serial(
            recipe,
            measurements,
            outcomes,
            sheet.codes,
            sheet.histories,
            setup.seed,
            progress,
            matched_sets=matched_sets,
        )
    batches = (
        sheets.get_batches(sheet, setup.batch)
        if setup.batch
        else selectors.read_uploaded_batches(viewer, sheet, setup.source)
    )
    return fit(
        recipe,
        measurements,
        covariates,
        outcomes,
        subjects,
        batches,
        setup.seed,
        progress,
        matched_sets=matched_sets,
        consume=True,
    )


def _build_headline(report: AnyReport) -> Headline:
    bound = None
    if isinstance(report, RunReport):
        apparent, estimate = report.estimates.apparent.auc, report.estimates.cross_validated.auc
        method, bound = "AUC by nested cross-validation", report.specificity_bound
    elif not report.input_count:
        return Headline(refusal="No model: no feature passed the screen.")
    elif report.point632_plus is None:
        apparent, estimate, method = report.apparent, report.k_fold.c, "C by cross-validation"
    else:
        apparent, estimate, method = report.apparent, report.point632_plus, "C by .632+"
    return Headline(
        inputs=report.input_count,
        apparent=apparent,
        estimate=estimate,
        method=method,
        specificity_bound=bound,
    )
