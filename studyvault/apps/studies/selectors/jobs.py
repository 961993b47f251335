"""Who may see a job, and the cause of its failure."""

from django.db.models import QuerySet

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer


def list_visible_jobs(viewer: Viewer) -> QuerySet[Job]:
    """The jobs whose own page or route the viewer may request, and which they may retry."""
    return Job.objects.filter(study_id=viewer.study.id, owner_id__in=_list_visible_owner_ids(viewer))


def list_stopped_jobs(viewer: Viewer, *, include_dismissed: bool = False) -> QuerySet[Job]:
    """The visible jobs that failed or that a person cancelled, oldest first."""
    jobs = list_visible_jobs(viewer).filter(Job.IS_RETRYABLE).order_by("created_at", "id")
    return jobs if include_dismissed else jobs.filter(dismissed=False)


def can_follow_job(viewer: Viewer, job: Job) -> bool:
    """Whether a page or response about `job`'s subject may include the job's progress or its failure."""
    return job.study_id == viewer.study.id and job.owner_id in _list_visible_owner_ids(viewer)


def is_cause_withheld(viewer: Viewer, job: Job) -> bool:
    """Whether `job` failed with a cause that `viewer` can read only after accepting the exposure."""
    error = job.error if job.state == Job.State.FAILED else None
    return error is not None and viewer.can_open(error) and gate.needs_consent(viewer, error)


def read_failure_cause(viewer: Viewer, job: Job) -> str:
    """Why `job` has stopped or is postponed, or else "". It never causes a first exposure, so any page may include it."""
    if job.interruption:
        return _describe_interruption(job.interruption)
    if job.state != Job.State.FAILED:
        return ""
    if job.error is None:
        return "Its worker stopped before it finished, each time that it was tried. It may have run out of memory."
    if not viewer.can_open(job.error):
        return "The cause is shown to its owner, or else to the statistician."
    if is_cause_withheld(viewer, job):
        return "The cause may quote outcomes, so it is shown only if you accept the exposure."
    return gate.read_file(viewer.user, job.error, "view").decode()


def _describe_interruption(interruption: str) -> str:
    advice = "Use fewer features, resamples or repeats, or ask the site's administrator to raise the limit."
    descriptions: dict[str, str] = {
        Job.Interruption.STORAGE: "The site's storage is unavailable. The job will run when it is back.",
        Job.Interruption.TIMEOUT: f"It ran for longer than this site allows a job. {advice}",
        Job.Interruption.MEMORY: f"It needed more memory than this site allows a job. {advice}",
        Job.Interruption.CANCELLED_BY_OWNER: "You cancelled it.",
        Job.Interruption.CANCELLED_BY_STAFF: "The study's staff or the site's administrator cancelled it.",
    }
    return descriptions[interruption]


def _list_visible_owner_ids(viewer: Viewer) -> list[str]:
    """A member sees their own jobs. Staff also see the study's, whose `owner_id` is empty."""
    if viewer.member is None:
        return []
    return [viewer.user.id, ""] if viewer.is_staff else [viewer.user.id]
