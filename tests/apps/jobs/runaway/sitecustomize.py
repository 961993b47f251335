"""Registers job kinds that misbehave, in every process that has this directory in PYTHONPATH."""

import resource
import time

from studyvault.apps.jobs.registry import JOB_KINDS, JobKind


def finish_at_once(job, progress):
    assert resource.getrlimit(resource.RLIMIT_DATA)[0] != resource.RLIM_INFINITY
    return lambda: None


def block_forever(job, progress):
    time.sleep(3600)


def exceed_timeout(job, progress):
    from django.conf import settings

    settings.JOB_TIMEOUT_SECONDS = 0
    time.sleep(3600)


def exceed_memory(job, progress):
    data = b"x" * (600 << 20)
    time.sleep(len(data))


for handler in (finish_at_once, block_forever, exceed_timeout, exceed_memory):
    JOB_KINDS[handler.__name__] = JobKind(f"{__name__}.{handler.__name__}", "quick")
