"""A worker process: its one Celery task, its signal receivers and its background threads."""

import gc
import logging
import os
import threading
import time
from importlib import import_module
from typing import Any

from celery import signals
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from studyvault.apps.jobs import limits, runner, scheduling
from studyvault.apps.jobs.celery import RUN_JOB_TASK, app
from studyvault.apps.jobs.registry import JOB_KINDS, PERIODIC_TASKS
from studyvault.apps.jobs.watchdog import Watchdog

logger = logging.getLogger(__name__)
watchdog = Watchdog()


@app.task(name=RUN_JOB_TASK)
def run_job(job_id: str) -> None:
    """Each waiting job has a message, but the message runs whichever job is next in fair order."""
    with watchdog.track_job():
        if job := runner.claim_first_job(scheduling.list_jobs_in_fair_order(app.amqp.queues.consume_from)):
            runner.run_attempt(job, limits.exit_if_interrupted)


@signals.celeryd_after_setup.connect
def limit_memory(**_: Any) -> None:
    limits.limit_memory()


@signals.setup_logging.connect
def preserve_logging_config(**_: Any) -> None:
    """Any receiver of this signal stops Celery from replacing the formatter that keeps values out of logs."""


@signals.celeryd_after_setup.connect
def preload_quick_handlers(**_: Any) -> None:
    """Import the quick queue's handlers, so that the first job does not wait for imports."""
    if "quick" in app.amqp.queues.consume_from:
        for kind in JOB_KINDS.values():
            if kind.queue == "quick":
                import_string(kind.handler)
                for module_name in kind.preload_modules:
                    import_module(module_name)
    # Exclude the imported modules from garbage collection, which would otherwise traverse them during jobs.
    gc.freeze()


@signals.worker_ready.connect
def start_background_threads(**_: Any) -> None:
    """Every worker runs the periodic tasks. They are idempotent, so a site needs no scheduler."""
    threading.Thread(target=_run_periodic_tasks, daemon=True).start()
    threading.Thread(target=_exit_if_stalled, daemon=True).start()


def _exit_if_stalled() -> None:
    while True:
        time.sleep(2 * settings.JOB_LEASE_SECONDS)
        try:
            if watchdog.is_stalled(app.amqp.queues.consume_from):
                logger.error("jobs are waiting and none arrives, so this worker exits to be restarted")
                os._exit(1)
        except Exception:
            logger.exception("the waiting jobs could not be read")
        finally:
            connection.close()


def _run_periodic_tasks() -> None:
    while True:
        for task_path in PERIODIC_TASKS:
            try:
                import_string(task_path)()
            except Exception:
                logger.exception("periodic task %s failed", task_path)
            finally:
                connection.close()
        time.sleep(settings.JOB_LEASE_SECONDS / 4)
