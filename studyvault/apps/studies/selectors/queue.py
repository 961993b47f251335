"""The unfinished jobs that a person may cancel, described without their progress, input or result."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Member, Result, Study
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors.jobs import list_visible_jobs


@dataclass(frozen=True)
class QueueRow:
    """`owner` is a name, and empty for a job of the whole study. `started_at` is None unless it is running."""

    id: str
    title: str
    study: str
    owner: str
    state: str
    created_at: datetime
    started_at: datetime | None
    cancellable: bool


def list_managed_jobs(viewer: Viewer) -> QuerySet[Job]:
    """The study's jobs that `viewer` may see in the queue. The staff chain already records who requested each."""
    if viewer.is_staff:
        return Job.objects.filter(study_id=viewer.study.id)
    if viewer.member is None:
        return list_administered_jobs(viewer.user).filter(study_id=viewer.study.id)
    return list_visible_jobs(viewer)


def list_administered_jobs(user: User) -> QuerySet[Job]:
    """For a site administrator, the jobs of every study but those in which they could be a team's rival."""
    if not user.is_site_admin:
        return Job.objects.none()
    memberships = Member.objects.filter(user=user, left_at=None).exclude(role__in=STAFF_ROLES)
    return Job.objects.exclude(study_id__in=memberships.values("study"))


def is_optional_job(job: Job) -> bool:
    """Whether a person chose to start `job`. Cancelling a planned scan or scoring could suppress its result."""
    return bool(job.owner_id) or Result.objects.filter(job=job, basis=Result.Basis.UNPLANNED).exists()


def describe_queue(jobs: QuerySet[Job]) -> list[QueueRow]:
    """Describe those of `jobs` that are waiting or running, oldest first."""
    return describe_jobs(jobs.filter(state__in=Job.PENDING_STATES).order_by("created_at", "id"))


def describe_jobs(jobs: Iterable[Job]) -> list[QueueRow]:
    jobs = list(jobs)
    users = User.objects.in_bulk({job.owner_id for job in jobs})
    studies = Study.objects.in_bulk({job.study_id for job in jobs})
    return [
        QueueRow(
            id=job.id,
            title=job.title,
            study=studies[job.study_id].name,
            owner=users[job.owner_id].name if job.owner_id else "",
            state=str(job.state),
            created_at=job.created_at,
            started_at=job.started_at if job.state == Job.State.RUNNING else None,
            cancellable=job.pending and is_optional_job(job),
        )
        for job in jobs
    ]
