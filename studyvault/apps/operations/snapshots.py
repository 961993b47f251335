"""Database snapshots, and dumps of tables as JSON lines that are portable between databases."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from typing import Any

from django.apps.registry import Apps
from django.db import connection, models, transaction
from django.db.migrations.loader import MigrationLoader

# A restore ends all sessions, and `migrate` repopulates the other two.
EXCLUDED_APPS = {"sessions", "contenttypes", "auth"}
# It stops the database that holds it, and must not stop a restored one.
EXCLUDED_MODELS = {"recovery.move"}
Migration = tuple[str, str]


@contextmanager
def open_snapshot() -> Iterator[None]:
    """Open a read transaction that sees one consistent snapshot and blocks no writer."""
    connection.ensure_connection()
    if connection.vendor == "postgresql":
        with transaction.atomic(durable=True), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    sqlite: Any = connection
    original_mode, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic(durable=True):
            yield
    finally:
        sqlite.transaction_mode = original_mode


def list_applied_migrations() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def build_historical_apps(migrations: Iterable[Migration]) -> Apps:
    """Return the model registry after `migrations`, which may be those of an earlier version."""
    return MigrationLoader(None).project_state(list(migrations)).apps


def get_models_by_label(apps: Apps) -> dict[str, type[models.Model]]:
    all_models = apps.get_models(include_auto_created=True)
    return {
        model._meta.label_lower: model
        for model in all_models
        if model._meta.app_label not in EXCLUDED_APPS and model._meta.label_lower not in EXCLUDED_MODELS
    }


def dump_table(model: type[models.Model]) -> Iterator[bytes]:
    columns = [field.attname for field in model._meta.concrete_fields]
    for row in model._base_manager.order_by("pk").values(*columns).iterator():
        yield json.dumps(row, default=_encode_value).encode() + b"\n"


def load_table(model: type[models.Model], chunks: Iterable[bytes]) -> None:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    # Otherwise saving would stamp them with the time of the restore.
    for field in fields.values():
        if isinstance(field, models.DateField):
            field.auto_now = field.auto_now_add = False
    instances = (
        model(**{name: _decode_value(fields[name], value) for name, value in json.loads(line).items()})
        for line in _split_lines(chunks)
    )
    while batch := list(islice(instances, 1000)):
        model._base_manager.bulk_create(batch)


def _encode_value(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value)


def _decode_value(field: Any, value: Any) -> Any:
    if value is None:
        return None
    return b64decode(value) if isinstance(field, models.BinaryField) else field.to_python(value)


def _split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    remainder = b""
    for chunk in chunks:
        *lines, remainder = (remainder + chunk).split(b"\n")
        yield from lines
