"""Backing up a running site.

Sealed files are immutable and are stored before their rows, so one database snapshot gives a consistent backup.
"""

import secrets
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from django.core.files.storage import default_storage
from django.utils import timezone

from studyvault.apps.ledger.formatting import format_timestamp
from studyvault.apps.operations import archive, integrity, snapshots, startup
from studyvault.apps.recovery.actions.moves import start_move
from studyvault.apps.vault import cipher, keys
from studyvault.apps.vault.integrity import find_corruption
from studyvault.datadir.disk import create_atomically
from studyvault.errors import Refusal


@dataclass(frozen=True)
class BackupSummary:
    index: archive.Index
    problems: list[str]

    def __str__(self) -> str:
        study_count, entry_count, file_count = map(
            self.index.tables.get, ("studies.study", "ledger.entry", "vault.sealedfile")
        )
        counts = f"studies: {study_count:,}; ledger entries: {entry_count:,}; sealed files: {file_count:,}"
        return f"{counts}; as of {self.index.time}"


def create_backup(target: Path, *, move_code: str | None = None) -> BackupSummary:
    """Write `target` atomically. A corrupt site is still backed up, and its problems are in the summary.

    With `move_code` it first stops the site for good, so that nothing can happen after the backup.
    """
    if target.exists():
        raise Refusal(
            f"{target} exists already, and a backup replaces nothing. Choose another name.",
            code="backup_exists",
            path=target,
        )
    with create_atomically(target) as file, ZipFile(file, "w") as zip_file:
        if move_code:
            startup.require_migrated()
            startup.require_site_keys()
            start_move(move_code)
        return _write_archive(zip_file)


def _write_archive(zip_file: ZipFile) -> BackupSummary:
    with snapshots.open_snapshot():
        migrations = snapshots.list_applied_migrations()
        if not migrations:
            raise Refusal("The database holds no site.", code="database_empty")
        startup.require_site_keys()
        apps = snapshots.build_historical_apps(migrations)
        index = archive.Index(
            id=secrets.token_hex(16),
            software=version("studyvault"),
            time=format_timestamp(timezone.now()),
            keys=keys.get_fingerprints(),
            migrations=migrations,
        )
        for table, model in snapshots.get_models_by_label(apps).items():
            index.tables[table] = model._base_manager.count()
            with zip_file.open(archive.get_table_path(table), "w", force_zip64=True) as member:
                cipher.encrypt_stream(
                    index.derive_table_key(table),
                    archive.compress_chunks(snapshots.dump_table(model)),
                    member,
                )
        problems, files = list(integrity.find_record_problems(apps)), integrity.list_sealed_files(apps)
    problems += [
        integrity.describe_file_problem(file, cause)
        for file in files
        if (cause := _copy_sealed_file(zip_file, file))
    ]
    archive.write_index(zip_file, index)
    return BackupSummary(index, problems)


def _copy_sealed_file(zip_file: ZipFile, file: integrity.Row) -> str | None:
    path = integrity.get_storage_path(file)
    try:
        source = default_storage.open(path)
    except FileNotFoundError:
        return "it is missing from storage"
    with source, zip_file.open(archive.get_sealed_file_path(path), "w", force_zip64=True) as member:
        shutil.copyfileobj(source, member, cipher.CHUNK_SIZE)
        source.seek(0)
        return find_corruption(file["id"], file["wrapped_key"], file["commitment"], source)
