"""Start-up checks, which ensure that all processes share one schema, one set of keys and one storage."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from studyvault.apps.operations.postgresql import hold_advisory_lock
from studyvault.apps.vault import keys
from studyvault.apps.vault.availability import get_storage_marker_name
from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.apps.vault.models import Key, SealedFile
from studyvault.datadir import keyfiles
from studyvault.errors import Refusal

# Arbitrary, but the same in every process.
_ADVISORY_LOCK_ID = 0x53565631


def prepare_site(*, migrate: bool = False) -> None:
    connect_to_database()
    with acquire_site_mutex():
        if migrate:
            call_command("migrate", verbosity=0)
        else:
            require_migrated()
        with _translate_storage_errors():
            record_key_fingerprints()
            require_site_keys()
            if not default_storage.exists(get_storage_marker_name()):
                raise Refusal(
                    f"{settings.SEALED_STORAGE_DESCRIPTION} does not hold this site's sealed files. "
                    "Every machine needs the same STUDYVAULT_SEALED_DIR, on a shared disk, "
                    "or the same STUDYVAULT_S3_BUCKET.",
                    code="storage_mismatch",
                )


def connect_to_database() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise Refusal(
            f"Cannot open the database: {str(error).splitlines()[0]}", code="database_unreachable"
        ) from None
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SHOW fsync")
            if cursor.fetchone() != ("on",):
                raise Refusal(
                    "PostgreSQL runs with fsync off, so a power cut could lose a signed lock.",
                    code="fsync_disabled",
                )


@contextmanager
def acquire_site_mutex() -> Iterator[None]:
    """Serialise start-up, restores and rotations across machines. It does nothing on SQLite."""
    if connection.vendor != "postgresql":
        yield
        return
    with hold_advisory_lock(_ADVISORY_LOCK_ID):
        yield


def require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refusal(
            "The database is not set up for this version. Run `studyvault serve` first.",
            code="database_not_migrated",
        )


def require_site_keys() -> None:
    if missing_keys := keys.get_missing_keys():
        message = "\n".join(describe_key_mismatch(key.name, key.fingerprint) for key in missing_keys)
        raise Refusal(message, code="key_mismatch", names=[key.name for key in missing_keys])


def describe_key_mismatch(name: str, expected_fingerprint: str) -> str:
    next_key = keyfiles.read_key_file(settings.KEY_DIR / f"{name}.key.next")
    if next_key and keyfiles.compute_fingerprint(name, next_key) == expected_fingerprint:
        return (
            f"A rotation of the {name} key was interrupted. Run `studyvault rotate-keys {name}` to finish it."
        )
    return (
        f"The {name} key is not this site's: its fingerprint starts {keys.get_fingerprints()[name][:12]}, "
        f"and the site's {expected_fingerprint[:12]}. Put the right one in {settings.KEY_DIR / name}.key "
        f"or {keyfiles.get_variable_name(name)}."
    )


def write_storage_marker(name: str) -> None:
    if not default_storage.exists(name):
        default_storage.save(name, ContentFile(b"StudyVault looks for this file as it starts.\n"))


def record_key_fingerprints() -> None:
    """Record the loaded keys as the site's keys, unless the site already has some."""
    with transaction.atomic():
        if Key.objects.exists():
            return
        if file := SealedFile.objects.first():
            try:
                keys.unwrap_key(file.id, bytes(file.wrapped_key))
            except CorruptFileError:
                raise Refusal(
                    "The site key is not the one that sealed this site's files.",
                    code="key_mismatch",
                    names=["site"],
                ) from None
        Key.objects.bulk_create(
            Key(name=name, fingerprint=fingerprint) for name, fingerprint in keys.get_fingerprints().items()
        )
        write_storage_marker(get_storage_marker_name())


@contextmanager
def _translate_storage_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"Cannot use {settings.SEALED_STORAGE_DESCRIPTION} for sealed files: {error}",
            code="storage_unreachable",
        ) from None
