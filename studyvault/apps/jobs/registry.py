"""Job kinds, periodic tasks and hooks. Apps register theirs in `AppConfig.ready`."""

from collections.abc import Callable
from typing import Literal, NamedTuple

# Receives the fraction completed, in [0, 1].
ProgressCallback = Callable[[float], None]
# A handler computes outside any transaction, and returns this function to store its result.
CommitCallback = Callable[[], None]


class JobKind(NamedTuple):
    """How to run one kind of job.

    `handler` is a dotted path, so that the web server never imports what only a worker needs.
    `queue` is "quick" for scoring and interactive checks, so that long jobs cannot starve them.
    Only jobs on "packages" run a team's code.
    `preload_modules` are the modules that a quick handler imports lazily. Workers import them at start-up.
    `title` names the job to its owner, to staff and to the site's administrator.
    """

    handler: str
    queue: Literal["quick", "long", "packages"]
    preload_modules: tuple[str, ...] = ()
    title: str = "Background job"


JOB_KINDS: dict[str, JobKind] = {}
# Dotted paths of idempotent functions that every worker calls periodically.
PERIODIC_TASKS = [
    "studyvault.apps.jobs.tasks.resend_overdue_jobs",
    "studyvault.apps.jobs.tasks.resume_postponed_jobs",
    "studyvault.apps.jobs.celery.purge_delivered_messages",
]
# Called with the study's ID before the job's row is locked. Actions lock the study's row and then the
# job's, so the opposite order would deadlock.
BEFORE_COMMIT_HOOKS: list[Callable[[str], None]] = []
