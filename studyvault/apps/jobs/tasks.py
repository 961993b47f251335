"""Periodic tasks."""

from django.utils import timezone

from studyvault.apps.jobs import actions
from studyvault.apps.jobs.models import Job
from studyvault.apps.vault.availability import is_storage_available


def resend_overdue_jobs() -> None:
    """Resend each job that never reached a worker, or whose worker stopped renewing its lease."""
    now = timezone.now()
    overdue = Job.objects.filter(state__in=Job.PENDING_STATES, due_at__lt=now).exclude(Job.IS_POSTPONED)
    # One row at a time, so that two workers running this concurrently cannot deadlock.
    for job in overdue:
        if not job.attempts_left:
            overdue.filter(id=job.id, attempts_left=0).update(state=Job.State.FAILED)
        elif overdue.filter(id=job.id).update(state=Job.State.WAITING, due_at=actions.compute_lease_expiry()):
            actions.send_job(job)


def resume_postponed_jobs() -> None:
    """Resend the jobs that a storage outage postponed, once it is over."""
    postponed = Job.objects.filter(Job.IS_POSTPONED)
    if postponed.exists() and is_storage_available():
        for job in postponed:
            if postponed.filter(id=job.id).update(interruption="", due_at=actions.compute_lease_expiry()):
                actions.send_job(job)
