"""Database triggers that make tables append-only.

They are installed after every `migrate`, not by a migration, because SQLite drops a table's
triggers whenever a later migration rebuilds it.
"""

from collections.abc import Iterator
from typing import Any

from django.apps import AppConfig
from django.db import connections, transaction


def install_triggers(sender: AppConfig, using: str, **_: Any) -> None:
    """Install triggers for each model of `sender` that sets `append_only`. Receives `post_migrate`."""
    connection = connections[using]
    tables = set(connection.introspection.table_names())
    build_statements = (
        _build_postgresql_statements if connection.vendor == "postgresql" else _build_sqlite_statements
    )
    with connection.cursor() as cursor:
        for model in sender.get_models():
            if getattr(model, "append_only", False) and model._meta.db_table in tables:
                # Atomic, so that a running site never sees the table without a trigger.
                with transaction.atomic(using):
                    for statement in build_statements(model._meta.db_table, _list_unique_keys(model)):
                        cursor.execute(statement)


def _list_unique_keys(model: Any) -> list[list[str]]:
    unique_keys = [[field.column] for field in model._meta.fields if field.unique]
    for constraint in model._meta.total_unique_constraints:
        unique_keys.append([model._meta.get_field(name).column for name in constraint.fields])
    return unique_keys


def _build_sqlite_statements(table: str, unique_keys: list[list[str]]) -> Iterator[str]:
    # INSERT OR REPLACE deletes a conflicting row without firing the delete trigger.
    conflict = " OR ".join(
        " AND ".join(f'"{column}" = NEW."{column}"' for column in key) for key in unique_keys
    )
    conditions = {
        "UPDATE": "",
        "DELETE": "",
        "INSERT": f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {conflict})",
    }
    for operation, condition in conditions.items():
        yield f"DROP TRIGGER IF EXISTS {table}_guard_{operation}"
        yield (
            f"CREATE TRIGGER {table}_guard_{operation} BEFORE {operation} ON {table} {condition} "
            f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        )


def _build_postgresql_statements(table: str, unique_keys: list[list[str]]) -> Iterator[str]:
    yield (
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE EXCEPTION USING ERRCODE = 'integrity_constraint_violation', "
        "MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
    )
    yield (
        f"CREATE OR REPLACE TRIGGER {table}_guard BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
    )
