"""Retrying a failed job."""

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs import actions as job_actions
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.permissions import require_not_closed
from studyvault.apps.studies.selectors.jobs import list_visible_jobs
from studyvault.errors import Forbidden


@action("retry_job", allow_auditor=True)
def retry_job(*, user: User, study: Study, job: Job) -> None:
    with lock_study(study):
        if not list_visible_jobs(Viewer(user, study.id)).filter(id=job.id).exists():
            raise Forbidden("That job is not open to you.", code="job_forbidden")
        if not job.owner_id and not _is_method_upgrade(study, job):
            require_not_closed(study)
        job_actions.retry_job(job)
        append_ledger_entry(study, "staff", "job.retried", user, {"job": job.id})


def _is_method_upgrade(study: Study, job: Job) -> bool:
    """Results are compared with a new scoring method, and scored again, in closed studies too."""
    return job.kind == "compare_methods" or study.results.filter(job=job, original__isnull=False).exists()
