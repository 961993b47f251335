"""Runs one attempt at a job: claim it, renew its lease, and commit only if the attempt is still current."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from studyvault.apps.jobs.actions import compute_lease_expiry
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import BEFORE_COMMIT_HOOKS, JOB_KINDS, ProgressCallback
from studyvault.apps.vault import keys
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.availability import require_writable_storage
from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.errors import Refusal

logger = logging.getLogger(__name__)

PROGRESS_INTERVAL_SECONDS = 0.5


class SupersededError(Exception):
    """The job was cancelled, or another attempt has taken it over."""


def claim_first_job(candidates: Iterable[Job]) -> Job | None:
    """Start an attempt at the first of `candidates` that no other worker has claimed."""
    keys.require_current_keys()
    for candidate in candidates:
        with transaction.atomic():
            if Job.objects.filter(Job.IS_CLAIMABLE, id=candidate.id).update(
                state=Job.State.RUNNING,
                attempt=F("attempt") + 1,
                attempts_left=F("attempts_left") - 1,
                started_at=timezone.now(),
                due_at=compute_lease_expiry(),
            ):
                return Job.objects.get(id=candidate.id)
    return None


def run_attempt(
    job: Job, monitor: Callable[[QuerySet[Job]], AbstractContextManager[object]] = nullcontext
) -> None:
    """Run a claimed job. Its handler runs inside `monitor(current_attempt)`."""
    # It matches no row once the job has been stopped, or claimed by a later attempt.
    current_attempt = Job.objects.filter(id=job.id, state=Job.State.RUNNING, attempt=job.attempt)
    try:
        with _renew_lease(current_attempt), monitor(current_attempt):
            commit = import_string(JOB_KINDS[job.kind].handler)(
                job, _build_progress_callback(current_attempt)
            )
        with transaction.atomic():
            for hook in BEFORE_COMMIT_HOOKS:
                hook(job.study_id)
            if current_attempt.update(state=Job.State.DONE, progress=1):
                commit()
    except SupersededError:
        logger.info("job %s attempt %s was superseded", job.id, job.attempt)
    except Exception as error:
        # Free the handler's arrays, since recording a MemoryError needs memory.
        traceback.clear_frames(error.__traceback__)
        logger.exception("job %s attempt %s failed", job.id, job.attempt)
        try:
            _record_failure(job, current_attempt, error)
        except OSError:
            logger.exception("job %s is postponed until the storage is available", job.id)
            current_attempt.update(
                state=Job.State.WAITING,
                interruption=Job.Interruption.STORAGE,
                attempts_left=F("attempts_left") + 1,
            )


def run_job(job_id: str) -> None:
    """Run one job in this process, with no limit on its time or memory."""
    if job := claim_first_job(Job.objects.filter(id=job_id)):
        run_attempt(job)


def run_waiting_jobs() -> None:
    """Run every waiting job in this process. For scripts and tests, which have no worker."""
    while job := Job.objects.filter(Job.IS_CLAIMABLE).order_by("created_at", "id").first():
        run_job(job.id)


def _record_failure(job: Job, current_attempt: QuerySet[Job], error: Exception) -> None:
    """Requeue the job after a transient error. Otherwise fail it and seal the cause, which may quote data.

    Raises OSError during a storage outage, which may have caused an error of any type.
    """
    if isinstance(error, MemoryError):
        current_attempt.update(state=Job.State.FAILED, interruption=Job.Interruption.MEMORY)
        return
    require_writable_storage()
    if isinstance(error, OSError | DatabaseError) and job.attempts_left:
        current_attempt.update(state=Job.State.WAITING, due_at=timezone.now())
        return
    cause = (
        str(error) if isinstance(error, Refusal | CorruptFileError) else f"{type(error).__name__}: {error}"
    )
    file = seal_file(cause.encode(), study_id=job.study_id, kind="job_error")
    with transaction.atomic():
        save_sealed_files(file)
        current_attempt.update(state=Job.State.FAILED, error=file)


def _build_progress_callback(current_attempt: QuerySet[Job]) -> ProgressCallback:
    last_report_time = time.monotonic()

    def report_progress(fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
            last_report_time = time.monotonic()
            if not current_attempt.update(progress=fraction):
                raise SupersededError

    return report_progress


@contextmanager
def _renew_lease(current_attempt: QuerySet[Job]) -> Iterator[None]:
    stop_event = threading.Event()

    def renew_until_stopped() -> None:
        while not stop_event.wait(settings.JOB_LEASE_SECONDS / 4):
            try:
                current_attempt.update(due_at=compute_lease_expiry())
            except DatabaseError:
                logger.exception("a lease could not be renewed")
            finally:
                connection.close()

    threading.Thread(target=renew_until_stopped, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
