"""Cancelling a job, and dismissing one that has stopped."""

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs import actions as job_actions
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors.jobs import list_visible_jobs
from studyvault.apps.studies.selectors.queue import is_optional_job, list_managed_jobs
from studyvault.errors import Forbidden, Refusal


@action("cancel_job", allow_auditor=True)
def cancel_job(*, user: User, study: Study, job: Job) -> None:
    """Stop a job, as its owner, a member of staff or the site's administrator. A job that has ended is left as it is."""
    with lock_study(study):
        if not list_managed_jobs(Viewer(user, study.id)).contains(job):
            raise Forbidden("That job is not open to you.", code="job_forbidden")
        if not is_optional_job(job):
            raise Refusal(
                "The study's protocol requires this job, so it cannot be cancelled.", code="job_required"
            )
        interruption = (
            Job.Interruption.CANCELLED_BY_OWNER
            if job.owner_id == user.id
            else Job.Interruption.CANCELLED_BY_STAFF
        )
        if job_actions.cancel_job(job, interruption):
            append_ledger_entry(study, "staff", "job.cancelled", user, {"job": job.id})
    job.refresh_from_db()


@action("dismiss_job", allow_auditor=True)
def dismiss_job(*, user: User, study: Study, job: Job) -> None:
    """Remove the notice of a failed or cancelled job. The job can still be retried."""
    with lock_study(study):
        if not list_visible_jobs(Viewer(user, study.id)).contains(job):
            raise Forbidden("That job is not open to you.", code="job_forbidden")
        if job_actions.dismiss_job(job):
            append_ledger_entry(study, "staff", "job.dismissed", user, {"job": job.id})
    job.refresh_from_db()
