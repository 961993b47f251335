"""Routes that draw a sample from a cohort."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Router, UploadedFile
from ninja.pagination import paginate

from studyvault.apps.jobs.models import Job
from studyvault.apps.preparation.actions import samples
from studyvault.apps.preparation.documents.samples import SampleDesign, SampleSummary
from studyvault.apps.preparation.models import Sample
from studyvault.apps.preparation.report.specimens import describe_sample
from studyvault.apps.preparation.selectors.samples import read_check, read_sample_file, read_summary
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.display import Section
from studyvault.errors import Problem
from studyvault.records.base import Record
from studyvault.records.drafts import Mapping
from studyvault.tables import ReadOptions
from studyvault.web.common import presenters
from studyvault.web.common.api import drafts
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, JobOut
from studyvault.web.common.responses import build_download_response

router = Router()


class SampleIn(Record):
    """Without `design`, the file is only looked at."""

    design: SampleDesign | None = None
    options: ReadOptions = ReadOptions()


class SampleLine(Record):
    id: str
    drawn: bool
    repeats: str | None


class SampleOut(SampleLine):
    """The statistician gets the summary alone, once the plan is signed."""

    job: JobOut | None
    problems: list[Problem]
    summary: SampleSummary | None
    sections: list[Section]


class UseSampleIn(Record):
    """Without `mapping`, no column is released to blind people."""

    mapping: Mapping | None = None


def _present_sample_line(sample: Sample) -> SampleLine:
    return SampleLine(id=sample.id, drawn=sample.drawn, repeats=sample.repeats_id)


@router.post("/samples", operation_id="preparation.draw_sample", response=SampleOut)
def draw_sample(request: ApiRequest, file: File[UploadedFile], settings: SampleIn) -> SampleOut:
    """For the coordinator: upload a cohort, and draw a sample from it with a seed that the system makes."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR) | dict(settings)
    sample = run_idempotently(
        request,
        _list_reusable_samples(request),
        lambda: samples.draw_sample(**action_kwargs, content=file.chunks(), file_name=file.name or ""),
    )
    return get_sample(request, sample.id)


@router.get("/samples", operation_id="preparation.samples", response=Paged[SampleLine])
@paginate(OffsetPagination, presenter=_present_sample_line)
def list_samples(request: ApiRequest) -> QuerySet[Sample]:
    """Every upload and draw, newest first."""
    return get_viewer(request, *STAFF_ROLES).study.samples.reverse()


@router.get("/samples/{sample_id}", operation_id="preparation.sample", response=SampleOut)
def get_sample(request: ApiRequest, sample_id: str) -> SampleOut:
    """The flow, short strata and balance. For a statistician, reading it counts as seeing outcomes."""
    viewer, sample = request.viewer, _get_sample(request, sample_id, *STAFF_ROLES)
    sections, problems = [describe_sample(viewer, sample)] if sample.drawn else [], list[Problem]()
    if not sections:
        sample_request, report = read_check(viewer.user, viewer.study, sample)
        if report:
            sections = [presenters.describe_file_preview(sample_request.file_name, report)]
            problems = report.problems
    return SampleOut(
        id=sample.id,
        drawn=sample.drawn,
        repeats=sample.repeats_id,
        job=JobOut.from_job(viewer, sample.job) if viewer.is_coordinator else None,
        problems=problems,
        summary=read_summary(viewer.user, sample) if sample.drawn else None,
        sections=sections,
    )


@router.post("/samples/{sample_id}/redraw", operation_id="preparation.redraw_sample", response=SampleOut)
def redraw_sample(request: ApiRequest, sample_id: str, payload: SampleIn) -> SampleOut:
    """Draw from the same file under another design, with a new seed."""
    earlier_sample = _get_sample(request, sample_id, Role.COORDINATOR)
    action_kwargs = get_action_kwargs(request) | dict(payload)
    sample = run_idempotently(
        request,
        _list_reusable_samples(request),
        lambda: samples.draw_sample(**action_kwargs, content=earlier_sample),
    )
    return get_sample(request, sample.id)


@router.post("/samples/{sample_id}/repeat", operation_id="preparation.repeat_sample", response=SampleOut)
def repeat_sample(request: ApiRequest, sample_id: str) -> SampleOut:
    """Draw again with the recorded seed. `summary.same` says whether the manifest came out the same."""
    sample = _get_sample(request, sample_id, Role.COORDINATOR)
    repeat = run_idempotently(
        request,
        _list_reusable_samples(request),
        lambda: samples.repeat_sample(**get_action_kwargs(request), sample=sample),
    )
    return get_sample(request, repeat.id)


@router.post("/samples/{sample_id}/use", operation_id="preparation.use_sample", response=drafts.DraftOut)
def use_sample(request: ApiRequest, sample_id: str, payload: UseSampleIn) -> drafts.DraftOut:
    """Make a manifest draft of the sample, to adopt like any other."""
    sample = _get_sample(request, sample_id, Role.COORDINATOR)
    return drafts.create_draft_idempotently(
        request,
        lambda: samples.use_sample(**get_action_kwargs(request), sample=sample, mapping=payload.mapping),
    )


@router.get(
    "/samples/{sample_id}/sample.csv", operation_id="preparation.sample_file", openapi_extra=FILE_RESPONSE
)
def download_sample(request: ApiRequest, sample_id: str) -> HttpResponse:
    """The sampled rows, with source IDs and outcomes."""
    return build_download_response(
        read_sample_file(
            **get_action_kwargs(request), sample=_get_sample(request, sample_id, Role.COORDINATOR)
        )
    )


def _list_reusable_samples(request: ApiRequest) -> QuerySet[Sample]:
    return request.viewer.study.samples.exclude(job__state__in=[Job.State.FAILED, Job.State.CANCELLED])


def _get_sample(request: ApiRequest, sample_id: str, *roles: Role) -> Sample:
    return get_object_or_404(get_viewer(request, *roles).study.samples, id=sample_id)
