"""The job that turns a run's frozen model into a draft lock, through the ordinary upload and its check."""

from dataclasses import replace

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.workbench import selectors, sheets
from studyvault.apps.workbench.documents import Headline, RunRequest
from studyvault.apps.workbench.models import Application
from studyvault.discovery import reproduction
from studyvault.discovery.applying import apply
from studyvault.discovery.features import select_specimens
from studyvault.discovery.frozen_model import FrozenModel
from studyvault.discovery.presenters.binary import describe_specificity_bound
from studyvault.display.numbers import format_decimal
from studyvault.errors import Refusal
from studyvault.records.drafts import DraftRequest, PredictionColumns
from studyvault.records.measurements import Measurements
from studyvault.records.model import Model, Predictions
from studyvault.records.release import Sheet
from studyvault.tables import ReadOptions, write_csv
from studyvault.tables.normalization import normalize_text


def create_draft(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Read and act as the application's author. A retry can at worst create a second draft."""
    application = Application.objects.get(id=job.subject_id)
    user, run = application.author, application.run
    viewer = Viewer(user, run.study_id)
    sheet = gate.load_document(Sheet, user, selectors.get_prediction_sheet_id(viewer, run), "analyse")
    frozen = selectors.read_model(user, run)
    run_request = selectors.read_request(user, run)
    headline = selectors.read_headline(user, run)
    assert headline is not None
    measurements = _select_model_features(
        frozen, select_specimens(selectors.load_source(viewer, sheet, application.source), set(sheet.codes))
    )
    covariates = sheets.get_covariates(sheet, [covariate.name for covariate in frozen.covariates])
    predictions = apply(frozen, measurements, covariates, keys=sheet.codes, histories=sheet.histories)
    failed = dict(zip(predictions.codes, predictions.failed, strict=True))
    if all(failed[code] for code in sheet.to_predict):
        code = sheet.to_predict[0]
        raise Refusal(
            f"The model can score none of the specimens to predict. {code} fails because {failed[code]}.",
            code="no_scorable_specimens",
            specimen_code=code,
            reason=failed[code],
        )
    progress(0.5)
    columns, content = _write_predictions(predictions)
    attachments = reproduction.build_attachments(frozen, measurements, covariates)
    request = DraftRequest(
        file_name="workbench-predictions.csv",
        options=ReadOptions(decimal="."),
        model=_build_lock_model(predictions.model, run_request, headline),
        columns=columns,
        attachment_names=list(attachments),
    )
    draft = locks.upload_predictions(
        user=user,
        study=viewer.study,
        request=request,
        content=content,
        attachments=list(attachments.values()),
    )

    def commit() -> None:
        Application.objects.filter(id=application.id).update(draft=draft)

    return commit


def _select_model_features(frozen: FrozenModel, measurements: Measurements) -> Measurements:
    """Drop the features that the model does not use, since staff can open a lock's attachments."""
    if measurements.spectra:
        return measurements
    model_features = {normalize_text(feature.name) for feature in frozen.features}
    columns = [
        column for column, name in enumerate(measurements.features) if normalize_text(name) in model_features
    ]
    return replace(measurements.take_features(columns), mz=None, retention_time=None)


def _write_predictions(predictions: Predictions) -> tuple[PredictionColumns, bytes]:
    """Return the column names and the CSV. Training codes are included, for the apparent figure in the results."""
    marker_names, names = set(map(normalize_text, predictions.markers)), {}
    for role, name in PredictionColumns():
        while normalize_text(name) in marker_names:
            name = f"model {name}"
        names[role] = name
    columns = PredictionColumns(**names)
    assert predictions.scores is not None
    markers = (marker.to_cells() for marker in predictions.markers.values())
    rows = zip(predictions.codes, predictions.scores.values, predictions.failed, *markers, strict=True)
    return columns, write_csv([columns.code, columns.score, columns.failed, *predictions.markers], rows)


def _build_lock_model(model: Model, run_request: RunRequest, headline: Headline) -> Model:
    description = (
        f"{model.description} Features: {run_request.source_title}. "
        f"{headline.method}: {format_decimal(headline.estimate)}. Apparent: {format_decimal(headline.apparent)}."
    )
    if headline.specificity_bound is not None:
        description += f" {describe_specificity_bound(headline.specificity_bound)}"
    overrides = {
        "name": run_request.setup.name,
        "description": description,
        "internal_estimate": headline.estimate,
    }
    return model.model_copy(update=overrides)
