"""Detects a Celery worker that is connected but receives no tasks, as can happen after Redis restarts."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from studyvault.apps.jobs.scheduling import list_claimable_jobs


class Watchdog:
    def __init__(self) -> None:
        self._is_busy = False
        self._waiting_ids: set[str] = set()

    @contextmanager
    def track_job(self) -> Iterator[None]:
        self._is_busy = True
        try:
            yield
        finally:
            self._is_busy, self._waiting_ids = False, set()

    def is_stalled(self, queues: Collection[str]) -> bool:
        """Return whether a job in `queues` has been waiting since the previous call while this worker was idle.

        The interval between calls must be long enough for `resend_overdue_jobs` to resend the job.
        """
        waiting_ids = set(list_claimable_jobs(queues).values_list("id", flat=True))
        previous_ids, self._waiting_ids = self._waiting_ids, waiting_ids
        return not self._is_busy and bool(previous_ids & waiting_ids)
