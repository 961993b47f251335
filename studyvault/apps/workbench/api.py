"""The workbench's API routes."""

from collections.abc import Iterable
from typing import Literal

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from ninja.pagination import paginate

from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.apps.workbench import actions, presenters, selectors
from studyvault.apps.workbench.documents import Headline, Setup, Source, Wanted
from studyvault.apps.workbench.models import Application, Run
from studyvault.discovery.presenters.runs import describe_run
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import AnyReport
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, JobOut
from studyvault.web.common.responses import build_download_response

router = Router()


class WorkbenchOut(Record):
    """What a run may now be fitted on. `columns` may be covariates, or the batch."""

    step: int
    outcome: Literal["binary", "survival"]
    sources: list[Source]
    columns: list[str]


class RunIn(Record):
    setup: Setup
    recipe: Recipe = Recipe()


class RunOut(Record):
    """Only its author gets `job`. `corrected` says that an amendment has replaced the release that it used."""

    id: str
    author: str
    step: int
    state: str
    setup: Setup
    source_title: str
    corrected: bool
    headline: Headline | None
    job: JobOut | None


class RunReportOut(Record):
    run: RunOut
    recipe: Recipe
    report: AnyReport | None
    sections: list[Section]


class RunsIn(Record):
    run: list[str] = []


class ApplicationIn(Record):
    source: str | None = None


class ApplicationOut(Record):
    """`draft` is there once the job is done. That draft is then checked like any other."""

    id: str
    draft: str | None
    job: JobOut


def _get_investigator(request: ApiRequest) -> Viewer:
    return get_viewer(request, Role.INVESTIGATOR)


def _get_visible_run(request: ApiRequest, run_id: str) -> Run:
    return selectors.get_visible_run(_get_investigator(request), run_id)


def _present_run(viewer: Viewer, run: Run) -> RunOut:
    run_request = selectors.read_request(viewer.user, run)
    return RunOut(
        id=run.id,
        author=run.author.name,
        step=run.step,
        state=run.job.state,
        setup=run_request.setup,
        source_title=run_request.source_title,
        corrected=selectors.is_release_amended(run),
        headline=selectors.read_headline(viewer.user, run),
        job=JobOut.from_job(viewer, run.job) if can_follow_job(viewer, run.job) else None,
    )


def _present_application(viewer: Viewer, application: Application) -> ApplicationOut:
    return ApplicationOut(
        id=application.id, draft=application.draft_id, job=JobOut.from_job(viewer, application.job)
    )


@router.get("/workbench", operation_id="workbench.workbench", response=WorkbenchOut)
def get_workbench(request: ApiRequest) -> WorkbenchOut:
    """The features and columns that you may fit on."""
    viewer = _get_investigator(request)
    release = selectors.get_training_release(viewer)
    sheet_summary, step = selectors.read_sheet_summary(viewer.user, release.file, "view"), release.step or 0
    return WorkbenchOut(
        step=step,
        outcome=sheet_summary.outcome,
        sources=selectors.list_sources(viewer, step, sheet_summary),
        columns=list(sheet_summary.columns),
    )


@router.post("/workbench/runs", operation_id="workbench.start_run", response=RunOut)
def start_run(request: ApiRequest, payload: RunIn) -> RunOut:
    """Start a run on the outcomes that you may see. The same request, while that run is unfinished, returns it."""
    action_kwargs = get_action_kwargs(request, Role.INVESTIGATOR)
    pending_runs = selectors.list_pending_runs(request.viewer.study)
    run = run_idempotently(
        request,
        pending_runs,
        lambda: actions.start_run(**action_kwargs, setup=payload.setup, recipe=payload.recipe),
    )
    return _present_run(request.viewer, run)


@router.get("/workbench/runs", operation_id="workbench.list_runs", response=Paged[RunOut])
@paginate(OffsetPagination, presenter=_present_run, pass_viewer=True)
def list_runs(request: ApiRequest) -> Iterable[Run]:
    """Those of your team's runs that are open to you, newest first."""
    return selectors.list_visible_runs(_get_investigator(request))


@router.get("/workbench/runs/{run_id}", operation_id="workbench.run", response=RunReportOut)
def get_run(request: ApiRequest, run_id: str) -> RunReportOut:
    """A run, with its report once it has one."""
    run, viewer = _get_visible_run(request, run_id), request.viewer
    report = selectors.read_report(viewer.user, run)
    return RunReportOut(
        run=_present_run(viewer, run),
        recipe=selectors.read_request(viewer.user, run).recipe,
        report=report,
        sections=describe_run(report) if report else [],
    )


@router.post("/workbench/runs/{run_id}/cancel", operation_id="workbench.cancel_run", response=RunOut)
def cancel_run(request: ApiRequest, run_id: str) -> RunOut:
    """Stop a run of your own."""
    actions.cancel_run(**get_action_kwargs(request), run=_get_visible_run(request, run_id))
    return _present_run(request.viewer, _get_visible_run(request, run_id))


@router.get("/workbench/runs/{run_id}/model", operation_id="workbench.run_model", openapi_extra=FILE_RESPONSE)
def download_model(request: ApiRequest, run_id: str) -> HttpResponse:
    """The frozen model, as `studyvault predict` takes it."""
    return build_download_response(
        selectors.read_model_file(request.viewer.user, _get_visible_run(request, run_id))
    )


@router.get("/workbench/runs/{run_id}/spectra", operation_id="workbench.run_spectra", response=list[Section])
def get_spectra(request: ApiRequest, run_id: str, query: Query[Wanted]) -> list[Section]:
    """One specimen's spectra, before and after each stage of the run's preprocessing."""
    return presenters.describe_spectrum_stages(request.viewer, _get_visible_run(request, run_id), query)[0]


@router.get("/workbench/comparison", operation_id="workbench.compare_runs", response=list[Section])
def compare_runs(request: ApiRequest, query: Query[RunsIn]) -> list[Section]:
    """Runs side by side. Give `run` once for each, or leave it out for the latest."""
    return presenters.describe_comparison(_get_investigator(request), query.run)


@router.post("/workbench/runs/{run_id}/apply", operation_id="workbench.apply_run", response=ApplicationOut)
def apply_run(request: ApiRequest, run_id: str, payload: ApplicationIn) -> ApplicationOut:
    """Apply the frozen model to the specimens to predict, and make a draft lock of the result."""
    run, viewer = _get_visible_run(request, run_id), request.viewer
    application = run_idempotently(
        request,
        selectors.list_pending_applications(viewer),
        lambda: actions.apply_run(**get_action_kwargs(request), run=run, source=payload.source),
    )
    return _present_application(viewer, application)


@router.get(
    "/workbench/applications/{application_id}", operation_id="workbench.application", response=ApplicationOut
)
def get_application(request: ApiRequest, application_id: str) -> ApplicationOut:
    """An application of your own, and its draft."""
    viewer = _get_investigator(request)
    return _present_application(
        viewer, get_object_or_404(selectors.list_own_applications(viewer), id=application_id)
    )
