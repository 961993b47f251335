"""Fair scheduling: the order in which waiting jobs run, and when a queue needs an overflow worker."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import JOB_KINDS

# For each queue, on each machine.
MAX_OVERFLOW_WORKERS = 2
# How long every running job of a queue must have run before an overflow worker starts.
OVERFLOW_DELAYS = {
    "quick": timedelta(seconds=5),
    "long": timedelta(seconds=30),
    "packages": timedelta(seconds=30),
}
# An idle worker claims a new job well within this time.
_DELIVERY_TIME = timedelta(seconds=1)


def list_claimable_jobs(queues: Collection[str]) -> QuerySet[Job]:
    return _list_jobs(queues).filter(Job.IS_CLAIMABLE)


def list_jobs_in_fair_order(queues: Collection[str]) -> list[Job]:
    """Round robin: the least recently served study first, then its least recently served owner, then the oldest job."""
    starts = (
        _list_jobs(queues)
        .filter(study_id=OuterRef("study_id"), started_at__isnull=False)
        .order_by("-started_at")
        .values("started_at")
    )
    jobs = list_claimable_jobs(queues).alias(
        study_served_at=Subquery(starts[:1]),
        owner_served_at=Subquery(starts.filter(owner_id=OuterRef("owner_id"))[:1]),
    )
    return list(
        jobs.order_by(
            F("study_served_at").asc(nulls_first=True),
            F("owner_served_at").asc(nulls_first=True),
            "created_at",
            "id",
        )
    )


def list_overflow_jobs(queue: str) -> list[Job]:
    """The waiting jobs that an overflow worker may run, in fair order.

    It runs no second job for one requester, and leaves one of the queue's processes to other studies.
    """
    running_jobs = list(_list_jobs([queue]).filter(state=Job.State.RUNNING))
    busy_requesters = set(map(_get_requester, running_jobs))
    study_counts = Counter(job.study_id for job in running_jobs)
    return [
        job
        for job in list_jobs_in_fair_order([queue])
        if _get_requester(job) not in busy_requesters and study_counts[job.study_id] < MAX_OVERFLOW_WORKERS
    ]


def needs_overflow_worker(queue: str) -> bool:
    """Whether only slow jobs are running in `queue`, while a job of another requester waits."""
    now = timezone.now()
    running_jobs = _list_jobs([queue]).filter(state=Job.State.RUNNING)
    if not running_jobs.exists() or running_jobs.filter(started_at__gt=now - OVERFLOW_DELAYS[queue]).exists():
        return False
    return any(job.created_at < now - _DELIVERY_TIME for job in list_overflow_jobs(queue))


def _list_jobs(queues: Collection[str]) -> QuerySet[Job]:
    return Job.objects.filter(kind__in=[name for name, kind in JOB_KINDS.items() if kind.queue in queues])


def _get_requester(job: Job) -> str:
    """The job's owner. For a job of the whole study, each kind counts as one requester."""
    return job.owner_id or f"{job.study_id} {job.kind}"
