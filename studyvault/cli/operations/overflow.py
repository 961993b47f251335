"""Starts overflow workers, so that a slow job does not hold up other people's."""

import logging
import subprocess
import time
from collections.abc import Callable

lazy from django.db import Error as DatabaseError
lazy from django.db import connection

lazy from studyvault.apps.jobs import scheduling

logger = logging.getLogger(__name__)

# The time that a new process is given to claim its job, before another is started.
STARTUP_SECONDS = 10


class OverflowPool:
    """The overflow workers of one queue. Each exits when it has no job left."""

    def __init__(self, queue: str, start_process: Callable[[list[str]], subprocess.Popen[bytes]]) -> None:
        """`start_process` takes a module's name and its arguments."""
        self._queue, self._start_process = queue, start_process
        self._next_start_time = 0.0
        self.processes: list[subprocess.Popen[bytes]] = []

    def start_worker_if_needed(self) -> None:
        self.processes = [process for process in self.processes if process.poll() is None]
        is_starting = self.processes and time.monotonic() < self._next_start_time
        if is_starting or len(self.processes) >= scheduling.MAX_OVERFLOW_WORKERS:
            return
        try:
            if scheduling.needs_overflow_worker(self._queue):
                self.processes.append(self._start_process(["studyvault.apps.jobs.overflow", self._queue]))
                self._next_start_time = time.monotonic() + STARTUP_SECONDS
        except DatabaseError:
            logger.info("the waiting jobs could not be read")
            connection.close()
