"""PostgreSQL settings and locks, scoped to a transaction so that they also hold behind PgBouncer.

PgBouncer rejects or drops start-up options, and may run each transaction in a different session.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
lazy from psycopg.pq import TransactionStatus

_TRANSACTION_SETTINGS = (
    # Actions re-read rows after locking the study's row, and must see the latest committed values.
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
    # A commit must be durable before it is acknowledged, and a dead client must not hold row locks.
    "SET LOCAL synchronous_commit = on; SET LOCAL idle_in_transaction_session_timeout = '5min'"
)
_LOCK_RETRY_SECONDS = 0.1


def install_transaction_settings(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives `connection_created`, which is sent again after each reconnection."""
    if connection.vendor == "postgresql" and _execute_with_settings not in connection.execute_wrappers:
        # At index 0, since `connection.execute_wrapper` pops the last one on exit.
        connection.execute_wrappers.insert(0, _execute_with_settings)


def _execute_with_settings(
    execute: Callable[..., Any], sql: str, parameters: Any, many: bool, context: dict[str, Any]
) -> Any:
    session = context["connection"].connection
    with context["connection"].wrap_database_errors:
        if session.info.transaction_status == TransactionStatus.IDLE:
            if not session.autocommit:
                session.execute(_TRANSACTION_SETTINGS)
            elif sql.startswith(("INSERT", "UPDATE", "DELETE")):
                with session.transaction():
                    session.execute(_TRANSACTION_SETTINGS)
                    return execute(sql, parameters, many, context)
    return execute(sql, parameters, many, context)


@contextmanager
def hold_advisory_lock(lock_id: int) -> Iterator[None]:
    """Hold the lock in a transaction on a second connection, so that the caller's transactions are its own."""
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
        lock_connection.set_autocommit(False)
        with lock_connection.cursor() as cursor:
            while True:
                cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [lock_id])
                if cursor.fetchone() == (True,):
                    break
                # A blocked waiter would occupy a pooled session that the lock's holder may need.
                lock_connection.rollback()
                time.sleep(_LOCK_RETRY_SECONDS)
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
