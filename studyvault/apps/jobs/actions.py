"""Enqueuing, cancelling, retrying and dismissing jobs."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import JOB_KINDS
lazy from studyvault.apps.jobs.celery import publish_job

logger = logging.getLogger(__name__)


def compute_lease_expiry() -> datetime:
    """Return the time at which a job is resent, unless a worker has claimed it or renewed its lease."""
    return timezone.now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)


def enqueue_job(kind: str, *, study_id: str, subject_id: str, owner_id: str = "") -> Job:
    """Create a job, and publish it when the current transaction commits."""
    job = Job.objects.create(
        kind=kind,
        study_id=study_id,
        subject_id=subject_id,
        owner_id=owner_id,
        due_at=compute_lease_expiry(),
    )
    transaction.on_commit(lambda: send_job(job))
    return job


def send_job(job: Job) -> None:
    try:
        publish_job(job.id, JOB_KINDS[job.kind].queue)
    except Exception:
        # The change has committed, so it must not be reported as failed. `resend_overdue_jobs` retries.
        logger.exception("job %s could not be sent", job.id)


def cancel_job(job: Job, interruption: str = "") -> bool:
    """Cancel `job`, and return whether it was pending. With an `interruption`, it can be retried.

    A running attempt is stopped within seconds, and stores no result.
    """
    pending = Job.objects.filter(id=job.id, state__in=Job.PENDING_STATES)
    return bool(pending.update(state=Job.State.CANCELLED, interruption=interruption))


def retry_job(job: Job) -> None:
    initial_values = {
        "state": Job.State.WAITING,
        "attempts_left": Job().attempts_left,
        "error": None,
        "interruption": "",
        "dismissed": False,
        "progress": 0,
    }
    if Job.objects.filter(Job.IS_RETRYABLE, id=job.id).update(
        **initial_values, due_at=compute_lease_expiry()
    ):
        transaction.on_commit(lambda: send_job(job))


def dismiss_job(job: Job) -> bool:
    """Stop announcing that `job` failed or was cancelled, and return whether that changed it."""
    return bool(Job.objects.filter(Job.IS_RETRYABLE, id=job.id, dismissed=False).update(dismissed=True))
