"""Results, the blind-safe summary, and unplanned analyses."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions import scoring
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Result, Role
from studyvault.apps.studies.presenters import method_notices
from studyvault.apps.studies.selectors import rescoring, results
from studyvault.display import Section
from studyvault.evaluation import describe
from studyvault.evaluation.results import METHOD_VERSION
from studyvault.records.base import Record
from studyvault.records.plan import Plan
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import JobOut

router = Router()


class ResultLine(Record):
    """`main` marks each step's current run, under the confirmatory plan where there is one.

    `method_version` is null until the job is done. `rescores` is the ID of the result from an earlier method
    version that this run scores again, and `rescored_as` that of the stored result that supersedes this one.
    """

    id: str
    step: int
    title: str
    standing: str
    main: bool
    manifest_version: int
    method_version: int | None
    rescores: str | None
    rescored_as: str | None
    job: JobOut


class Figures(Record):
    """`figures` is the stored document, and `sections` the same in words and tables."""

    figures: dict[str, Any] | None
    sections: list[Section]


class ResultOut(ResultLine, Figures):
    """`figures` is null until the job is done."""


class OutdatedResultOut(ResultLine):
    """`changes` names each verdict or primary figure that would differ. It is null until a worker has compared."""

    changes: list[str] | None


class RescoringPreviewOut(Record):
    """`method_version` is the current one, and `sections` gives `results` in words and tables."""

    method_version: int
    results: list[OutdatedResultOut]
    sections: list[Section]


class ExplorationIn(Record):
    step: int = Field(ge=1, le=3)
    plan: Plan


def _present_result_line(viewer: Viewer, result: Result) -> ResultLine:
    rescored = result.get_rescored()
    return ResultLine(
        id=result.id,
        step=result.step,
        title=result.title,
        standing=result.standing,
        main=result in analyses.list_main_results(viewer.study),
        manifest_version=result.manifest.number,
        method_version=result.method_version,
        rescores=result.original_id,
        rescored_as=rescored.id if rescored else None,
        job=JobOut.from_job(viewer, result.job),
    )


@router.get("/results", operation_id="results", response=Paged[ResultLine])
@paginate(OffsetPagination, presenter=_present_result_line, pass_viewer=True)
def list_results(request: ApiRequest) -> list[Result]:
    """The scoring runs that are open to you."""
    return results.list_visible_results(request.viewer)


@router.get("/results/{result_id}", operation_id="result", response=ResultOut)
def get_result(request: ApiRequest, result_id: str) -> ResultOut:
    """Every figure of one run. Reading it is recorded."""
    viewer = request.viewer
    results.require_visible_results(viewer)
    result = get_object_or_404(viewer.study.results, id=result_id)
    document = results.read_result(viewer.user, result) if result.file_id else None
    sections = method_notices.get_method_sections(viewer.user, result)
    return ResultOut(
        **dict(_present_result_line(viewer, result)),
        figures=document.model_dump(mode="json") if document else None,
        sections=sections + (describe(document) if document else []),
    )


@router.post("/results", operation_id="explore", response=ResultLine)
def explore_step(request: ApiRequest, payload: ExplorationIn) -> ResultLine:
    """Score a closed step under other settings. The run is recorded, and labelled exploratory."""
    action_kwargs = get_action_kwargs(request, Role.STATISTICIAN)
    result = scoring.explore_step(**action_kwargs, step=payload.step, plan=payload.plan)
    return _present_result_line(request.viewer, result)


@router.get("/rescoring", operation_id="preview_rescoring", response=RescoringPreviewOut)
def preview_rescoring(request: ApiRequest) -> RescoringPreviewOut:
    """The results from an earlier scoring method, and what the current one would change. Reading it is recorded."""
    viewer = get_viewer(request, Role.STATISTICIAN)
    outdated = [
        OutdatedResultOut(
            **dict(_present_result_line(viewer, result)), changes=rescoring.read_changes(viewer.user, result)
        )
        for result in rescoring.list_outdated_results(viewer.study)
    ]
    sections = method_notices.describe_outdated_results(**get_action_kwargs(request))
    return RescoringPreviewOut(method_version=METHOD_VERSION, results=outdated, sections=sections)


@router.post("/rescoring", operation_id="rescore_results", response=list[ResultLine])
def rescore_results(request: ApiRequest) -> list[ResultLine]:
    """Score all those results again with the current method, in a closed study too. The old ones stay."""
    new_results = scoring.rescore_results(**get_action_kwargs(request, Role.STATISTICIAN))
    return [_present_result_line(request.viewer, result) for result in new_results]


@router.get("/summary", operation_id="summary", response=Figures)
def get_summary(request: ApiRequest) -> Figures:
    """The blind-safe summary, once results are released. Reading it is recorded.

    If the manifest has been amended since, `figures.superseded` is true and no row is `confirmatory`.
    """
    summary = results.read_summary(**get_action_kwargs(request))
    sections = method_notices.describe_released_summary(**get_action_kwargs(request))
    figures: dict[str, Any] = summary.model_dump(mode="json") | {
        "superseded": results.is_summary_superseded(request.viewer.study)
    }
    for row in (row for step in figures["steps"] for row in step["rows"] if figures["superseded"]):
        row["confirmatory"] = False
    return Figures(figures=figures, sections=sections)
