"""The Celery application and the broker connection."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from celery import Celery
from django.conf import settings
from kombu import Connection

RUN_JOB_TASK = "studyvault.run"
USES_SQL_BROKER = (os.environ.get("STUDYVAULT_BROKER_URL") or "sqla").startswith("sqla")

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyvault.settings")
# Celery prepends the working directory to `sys.path`, where a user's scripts would shadow libraries.
_original_sys_path = sys.path[:]
app = Celery("studyvault", include=["studyvault.apps.jobs.worker"])
sys.path[:] = _original_sys_path
app.config_from_object("django.conf:settings", namespace="CELERY")

if USES_SQL_BROKER:
    from kombu.transport import sqlalchemy

    # The default of 1 s is too slow for interactive checks. It cannot be set as a transport option,
    # because kombu passes those on to SQLAlchemy, which rejects it.
    sqlalchemy.Transport.polling_interval = 0.1


@contextmanager
def _connect_to_broker() -> Iterator[Connection]:
    """Open a new connection without retries, so a request neither blocks nor reuses a broken connection."""
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        yield broker


def publish_job(job_id: str, queue: str) -> None:
    with _connect_to_broker() as broker:
        app.send_task(RUN_JOB_TASK, [job_id], queue=queue, connection=broker, retry=False)


def check_broker() -> bool:
    """Declare the queues and return True. Raises if the broker is unreachable."""
    with _connect_to_broker() as broker:
        for name in settings.JOB_QUEUES:
            app.amqp.queues[name](broker).declare()
    return True


def declare_queues() -> None:
    """Call this before starting workers, which would otherwise race to create the SQL broker's tables."""
    with suppress(Exception):
        check_broker()


def purge_delivered_messages() -> None:
    """Delete delivered messages, which the SQL broker would otherwise keep and scan at each poll."""
    if USES_SQL_BROKER:
        with _connect_to_broker() as broker:
            channel: Any = broker.default_channel
            channel.session.query(channel.message_cls).filter_by(visible=False).delete()
            channel.session.commit()
