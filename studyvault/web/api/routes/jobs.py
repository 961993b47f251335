"""Background jobs: their progress, the queue, and retrying, cancelling and dismissing them."""

from dataclasses import asdict
from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.actions import jobs as job_actions
from studyvault.apps.studies.actions import retries
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors import queue
from studyvault.apps.studies.selectors.jobs import list_stopped_jobs, list_visible_jobs
from studyvault.records.base import Record
from studyvault.web.api.routes.administration import require_admin_token
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import JobOut

router = Router()
site_router = Router()


class QueuedJobOut(Record):
    """A job without its progress or its cause. `owner` is a name, and empty for a job of the whole study."""

    id: str
    title: str
    study: str
    owner: str
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    created_at: datetime
    started_at: datetime | None
    cancellable: bool


def _present_queue_row(row: queue.QueueRow) -> QueuedJobOut:
    return QueuedJobOut(**asdict(row))


def _get_visible_job(request: ApiRequest, job_id: str) -> Job:
    return get_object_or_404(list_visible_jobs(request.viewer), id=job_id)


@router.get("/jobs", operation_id="jobs", response=Paged[JobOut])
@paginate(OffsetPagination, presenter=JobOut.from_job, pass_viewer=True)
def list_jobs(request: ApiRequest) -> QuerySet[Job]:
    """Your jobs that are unfinished, or stopped and not dismissed. Staff also see those of the study as a whole."""
    pending_jobs = list_visible_jobs(request.viewer).filter(state__in=Job.PENDING_STATES)
    return (pending_jobs | list_stopped_jobs(request.viewer)).order_by("created_at", "id")


@router.get("/jobs/{job_id}", operation_id="job", response=JobOut)
def get_job(request: ApiRequest, job_id: str) -> JobOut:
    """A job's progress, or why it failed."""
    return JobOut.from_job(request.viewer, _get_visible_job(request, job_id))


@router.post("/jobs/{job_id}/retry", operation_id="retry_job", response=JobOut)
def retry_job(request: ApiRequest, job_id: str) -> JobOut:
    """Try a failed or cancelled job again."""
    retries.retry_job(**get_action_kwargs(request), job=_get_visible_job(request, job_id))
    return get_job(request, job_id)


@router.post("/jobs/{job_id}/dismiss", operation_id="dismiss_job", response=JobOut)
def dismiss_job(request: ApiRequest, job_id: str) -> JobOut:
    """Take a failed or cancelled job off the list. It can still be tried again."""
    job_actions.dismiss_job(**get_action_kwargs(request), job=_get_visible_job(request, job_id))
    return get_job(request, job_id)


@router.get("/queue", operation_id="queue", response=Paged[QueuedJobOut])
@paginate(OffsetPagination, presenter=_present_queue_row)
def list_queue(request: ApiRequest) -> list[queue.QueueRow]:
    """Your waiting and running jobs. Staff see everyone's."""
    return queue.describe_queue(queue.list_managed_jobs(request.viewer))


@router.post("/jobs/{job_id}/cancel", operation_id="cancel_job", response=QueuedJobOut)
def cancel_job(request: ApiRequest, job_id: str) -> QueuedJobOut:
    """Cancel a job in the queue, unless the protocol requires it. A job that has ended is left as it is."""
    return _cancel_job(request, get_object_or_404(queue.list_managed_jobs(request.viewer), id=job_id))


@site_router.get("/queue", operation_id="site_queue", response=Paged[QueuedJobOut])
@paginate(OffsetPagination, presenter=_present_queue_row)
def list_site_queue(request: ApiRequest) -> list[queue.QueueRow]:
    """For the site's administrator: the waiting and running jobs of every study."""
    return queue.describe_queue(queue.list_administered_jobs(require_admin_token(request)))


@site_router.post("/jobs/{job_id}/cancel", operation_id="cancel_site_job", response=QueuedJobOut)
def cancel_site_job(request: ApiRequest, job_id: str) -> QueuedJobOut:
    """For the site's administrator: cancel a job of any study, unless its protocol requires it."""
    jobs = queue.list_administered_jobs(require_admin_token(request))
    return _cancel_job(request, get_object_or_404(jobs, id=job_id))


def _cancel_job(request: ApiRequest, job: Job) -> QueuedJobOut:
    job_actions.cancel_job(user=request.auth.user, study=Study.objects.get(id=job.study_id), job=job)
    return _present_queue_row(*queue.describe_jobs([job]))
