"""Restoring a backup into an empty site, on any supported database and storage backend."""

import shutil
import tempfile
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.apps.registry import Apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from studyvault.apps.operations import archive, integrity, snapshots, startup
from studyvault.apps.operations.backup import BackupSummary
from studyvault.apps.recovery.actions.restores import record_restore
from studyvault.apps.vault import cipher, keys
from studyvault.errors import Refusal

MAX_PROBLEMS_SHOWN = 20


def open_backup(source: Path) -> tuple[ZipFile, archive.Index]:
    """Open the backup and read its index. This refuses a wrong site key before anything is written."""
    try:
        zip_file = ZipFile(source)
    except BadZipFile:
        raise Refusal(
            f"{source} is not a backup, or has been cut short.", code="not_a_backup", path=source
        ) from None
    return zip_file, archive.read_index(zip_file, keys.get_fingerprints()["site"])


def restore_backup(zip_file: ZipFile, index: archive.Index, *, despite_damage: bool = False) -> BackupSummary:
    """Restore and verify the site. Rows commit only after verification, so a failed restore can be retried.

    Each study's ledger records the restore in the same transaction, so no site can hold the rows without that.
    """
    startup.connect_to_database()
    with startup.acquire_site_mutex():
        apps = _create_tables(index)
        with transaction.atomic(durable=True):
            _load_tables(zip_file, index, apps)
            problems = list(integrity.find_record_problems(apps))
            for file in integrity.list_sealed_files(apps):
                if cause := _restore_sealed_file(zip_file, file):
                    problems.append(integrity.describe_file_problem(file, cause))
            if problems and not despite_damage:
                omitted_count = len(problems) - MAX_PROBLEMS_SHOWN
                remainder = [f"And {omitted_count:,} more."] if omitted_count > 0 else []
                advice = "Nothing was restored. Use another backup, or --despite-damage to restore the rest."
                raise Refusal(
                    "\n".join([*problems[:MAX_PROBLEMS_SHOWN], *remainder, advice]),
                    code="backup_has_problems",
                    causes=problems,
                )
            if index.tables["vault.key"]:
                startup.write_storage_marker(startup.get_storage_marker_name())
            record_restore(apps, index.time)
        call_command("migrate", verbosity=0)
    return BackupSummary(index, problems)


def _create_tables(index: archive.Index) -> Apps:
    executor = MigrationExecutor(connection)
    if set(index.migrations) - set(executor.loader.disk_migrations):
        raise Refusal(
            f"A later version of StudyVault ({index.software}) made this backup. Upgrade, and try again.",
            code="backup_too_new",
            software=index.software,
        )
    applied_migrations = snapshots.list_applied_migrations()
    models = snapshots.get_models_by_label(snapshots.build_historical_apps(applied_migrations))
    has_rows = any(model._base_manager.exists() for model in models.values())
    if has_rows or set(applied_migrations) - set(index.migrations):
        raise Refusal(
            "The database already holds a site, and a restore replaces nothing. Name an empty one.",
            code="database_not_empty",
        )
    latest_by_app = dict(sorted(index.migrations))
    executor.migrate(list(latest_by_app.items()))
    return snapshots.build_historical_apps(index.migrations)


def _load_tables(zip_file: ZipFile, index: archive.Index, apps: Apps) -> None:
    tables = snapshots.get_models_by_label(apps)
    for table, model in tables.items():
        with (
            archive.translate_read_errors(f"table {table}"),
            zip_file.open(archive.get_table_path(table)) as member,
        ):
            snapshots.load_table(
                model, archive.decompress_chunks(cipher.decrypt_stream(index.derive_table_key(table), member))
            )
            if model._base_manager.count() != index.tables[table]:
                raise cipher.CorruptFileError
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # Copying the files may take hours.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    connection.check_constraints()


def _restore_sealed_file(zip_file: ZipFile, file: integrity.Row) -> str | None:
    """Copy `file` to storage unless an intact copy is there. Return why the stored copy is corrupt, or None."""
    path = integrity.get_storage_path(file)
    if integrity.find_stored_corruption(file) is None:
        return None
    with tempfile.SpooledTemporaryFile(8 * cipher.CHUNK_SIZE) as spool:
        try:
            with zip_file.open(archive.get_sealed_file_path(path)) as member:
                shutil.copyfileobj(member, spool, cipher.CHUNK_SIZE)
        except KeyError:
            return "it is missing from the backup"
        except BadZipFile, EOFError, NotImplementedError:
            return "it has been altered or cut short"
        if default_storage.exists(path):
            default_storage.delete(path)
        spool.seek(0)
        default_storage.save(path, File(spool))
    return integrity.find_stored_corruption(file)
