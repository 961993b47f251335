"""Database snapshots of a `World` at each stage, built once a process and restored for each test."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Any, Self
from unittest import mock

from django.db import connection, transaction

from studyvault import entropy
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage, Study
from tests.support.world import World, simulate_specimens

# Rows by table name.
type Snapshot = dict[str, list[tuple[Any, ...]]]

_snapshots: dict[str, Snapshot] = {}


class SnapshotWorld(World):
    """For use inside a test's transaction. Sealed files never change, so every copy shares them."""

    @classmethod
    def load(cls) -> Self:
        savepoint = transaction.savepoint_create()
        _insert_rows(_get_snapshot())
        world = cls(Study.objects.get())
        world.rows, world._empty_savepoint, world._entry_count = (
            simulate_specimens(),
            savepoint,
            Entry.objects.count(),
        )
        return world.load_members()

    def skip_to(self, stage: Stage, **plan: Any) -> Self:
        """Like `advance_to`, but restores a snapshot. The world must be unchanged, and the test's patches do not apply."""
        assert Entry.objects.count() == self._entry_count, "the ledger has new entries: use advance_to"
        transaction.savepoint_rollback(self._empty_savepoint)
        _insert_rows(_get_snapshot(stage, plan))
        self.study.refresh_from_db()
        return self


def _get_snapshot(stage: Stage | None = None, plan: dict[str, Any] | None = None) -> Snapshot:
    """Return the rows of a world at `stage`. The database must be empty, and is left empty."""
    key = repr((stage, plan))
    if key not in _snapshots:
        # A custom plan can skip stages, so only the default plan builds on the previous stage.
        base_snapshot = stage is not None and (
            _get_snapshot(Stage(stage - 1), plan) if stage and not plan else _get_snapshot()
        )
        with _record_snapshot(key):
            if base_snapshot:
                _insert_rows(base_snapshot)
                world = World(Study.objects.get())
                world.rows = simulate_specimens()
                world.advance_to(stage, **plan)
            else:
                World.build()
    return _snapshots[key]


@contextmanager
def _record_snapshot(key: str) -> Iterator[None]:
    """Store the rows that the block adds, then roll back. Seeded by `key`, so that test order has no effect."""
    savepoint, before = transaction.savepoint_create(), _read_tables()
    with mock.patch.object(entropy, "random_bytes", Random(key).randbytes):
        yield
    _snapshots[key] = {table: rows for table, rows in _read_tables().items() if rows and not before[table]}
    transaction.savepoint_rollback(savepoint)


def _read_tables() -> Snapshot:
    with connection.cursor() as cursor:
        names = connection.introspection.table_names(cursor)
        return {name: cursor.execute(f'SELECT * FROM "{name}"').fetchall() for name in names}


def _insert_rows(tables: Snapshot) -> None:
    with connection.cursor() as cursor:
        for name, rows in tables.items():
            placeholders = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
            cursor.execute(
                f'INSERT INTO "{name}" VALUES {placeholders}', [cell for row in rows for cell in row]
            )
