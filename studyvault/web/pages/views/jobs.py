"""A study's jobs, and the site administrator's queue."""

from typing import cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.actions import jobs as job_actions
from studyvault.apps.studies.actions import retries
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors import jobs, queue
from studyvault.errors import Refusal
from studyvault.web.common.pages import Page, study_page


@study_page("jobs")
def list_jobs(page: Page) -> HttpResponse:
    return page.render(
        "studies/jobs.html",
        queue=queue.describe_queue(queue.list_managed_jobs(page.viewer)),
        stopped_jobs=jobs.list_stopped_jobs(page.viewer, include_dismissed=True),
    )


@study_page("job")
def show_job(page: Page, job_id: str) -> HttpResponse:
    job = _get_visible_job(page, job_id)
    # site.js polls with this header.
    if "HX-Request" in page.request.headers:
        return JsonResponse({"pending": job.pending, "progress": job.progress})
    return page.render(
        "studies/job.html",
        job=job,
        cause=jobs.read_failure_cause(page.viewer, job),
        is_cause_withheld=jobs.is_cause_withheld(page.viewer, job),
        is_optional=queue.is_optional_job(job),
    )


@require_POST
@study_page("retry_job")
def retry_job(page: Page, job_id: str) -> HttpResponse:
    retries.retry_job(**page.action_kwargs, job=_get_visible_job(page, job_id))
    return page.redirect("job", job_id)


@require_POST
@study_page("dismiss_job")
def dismiss_job(page: Page, job_id: str) -> HttpResponse:
    job_actions.dismiss_job(**page.action_kwargs, job=_get_visible_job(page, job_id))
    return page.redirect("overview")


@require_POST
@study_page("cancel_job")
def cancel_job(page: Page, job_id: str) -> HttpResponse:
    job = get_object_or_404(queue.list_managed_jobs(page.viewer), id=job_id)
    job_actions.cancel_job(**page.action_kwargs, job=job)
    _report_cancellation(page.request, job)
    return page.redirect("jobs")


def show_site_queue(request: HttpRequest) -> HttpResponse:
    rows = queue.describe_queue(queue.list_administered_jobs(_require_site_admin(request)))
    return render(request, "site_queue.html", {"queue": rows})


@require_POST
def cancel_site_job(request: HttpRequest, job_id: str) -> HttpResponse:
    user = _require_site_admin(request)
    job = get_object_or_404(queue.list_administered_jobs(user), id=job_id)
    try:
        job_actions.cancel_job(user=user, study=Study.objects.get(id=job.study_id), job=job)
        _report_cancellation(request, job)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("site_queue")


def _report_cancellation(request: HttpRequest, job: Job) -> None:
    outcome = "is cancelled" if job.state == Job.State.CANCELLED else "had already ended"
    messages.success(request, f"The job “{job.title}” {outcome}.")


def _require_site_admin(request: HttpRequest) -> User:
    user = cast(User, request.user)
    if not user.is_site_admin:
        raise PermissionDenied
    return user


def _get_visible_job(page: Page, job_id: str) -> Job:
    return get_object_or_404(jobs.list_visible_jobs(page.viewer), id=job_id)
