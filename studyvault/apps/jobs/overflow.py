"""An overflow worker: a temporary process that runs the jobs waiting behind someone else's slow job."""

import logging
import sys

import django

lazy from studyvault.apps.jobs import limits, runner, scheduling


def run_overflow_jobs(queue: str) -> None:
    limits.limit_memory()
    while job := runner.claim_first_job(scheduling.list_overflow_jobs(queue)):
        runner.run_attempt(job, limits.exit_if_interrupted)


if __name__ == "__main__":
    django.setup()
    try:
        run_overflow_jobs(sys.argv[1])
    except Exception:
        # Python's own traceback would print the exception's message, which may quote data.
        logging.getLogger("studyvault.apps.jobs.overflow").exception("an overflow worker failed")
