"""A worker's limits on time and memory. They apply to the whole process, so only workers use this module."""

import logging
import math
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import QuerySet

from studyvault.apps.jobs.models import Job

logger = logging.getLogger(__name__)

CHECK_INTERVAL_SECONDS = 1
# A handler that reports progress stops by itself within this time, which saves a restart.
GRACE_SECONDS = 2
_ALARM_MARGIN_SECONDS = 60
# RLIMIT_DATA counts what libraries map and never touch: 1 GiB for Arrow, 0.5 GiB for V8, and buffers for each core.
_UNTOUCHED_MAPPING_BYTES = (3 << 30) + (os.cpu_count() or 1) * (128 << 20)


def limit_memory() -> None:
    """Make an allocation far beyond `JOB_MEMORY_GIB` raise MemoryError, since it could fill memory between two checks.

    Only Linux applies RLIMIT_DATA to mmap. RLIMIT_AS would also count the 64 GiB that the chart renderer reserves.
    """
    if sys.platform == "linux":
        limit = int(settings.JOB_MEMORY_GIB * 2**30) + _UNTOUCHED_MAPPING_BYTES
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if soft_limit == resource.RLIM_INFINITY or limit < soft_limit:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard_limit))


@contextmanager
def exit_if_interrupted(current_attempt: QuerySet[Job]) -> Iterator[None]:
    """Exit the process if the attempt exceeds a limit, is cancelled or is superseded. The supervisor restarts it.

    Compiled code cannot be interrupted in any other way.
    """
    start_time = time.monotonic()
    finished = threading.Event()

    def monitor_attempt() -> None:
        while not finished.wait(CHECK_INTERVAL_SECONDS):
            if _is_interrupted(current_attempt, start_time) and not finished.wait(GRACE_SECONDS):
                logger.warning("a job was stopped, so its worker exits to be restarted")
                os._exit(1)
        connection.close()

    monitor = threading.Thread(target=monitor_attempt, daemon=True)
    monitor.start()
    # SIGALRM ends the process even if the handler never releases the GIL.
    signal.alarm(math.ceil(settings.JOB_TIMEOUT_SECONDS) + _ALARM_MARGIN_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        finished.set()
        monitor.join()


def _is_interrupted(current_attempt: QuerySet[Job], start_time: float) -> bool:
    try:
        if time.monotonic() - start_time > settings.JOB_TIMEOUT_SECONDS:
            current_attempt.update(state=Job.State.FAILED, interruption=Job.Interruption.TIMEOUT)
        elif _get_resident_bytes() > settings.JOB_MEMORY_GIB * 2**30:
            current_attempt.update(state=Job.State.FAILED, interruption=Job.Interruption.MEMORY)
        return not current_attempt.exists()
    except DatabaseError:
        connection.close()
        return False


def _get_resident_bytes() -> int:
    """Return this process's resident memory on Linux, and 0 elsewhere."""
    if sys.platform != "linux":
        return 0
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
