"""Key rotation in three idempotent steps: store the new key, commit the database, swap the key files."""

import os
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.utils import timezone

from studyvault.apps.accounts import encryption
from studyvault.apps.operations import startup
from studyvault.apps.vault import keys
from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.apps.vault.models import Key, SealedFile
from studyvault.datadir import keyfiles
from studyvault.datadir.disk import fsync_paths
from studyvault.errors import Refusal


@dataclass(frozen=True)
class RotationResult:
    """`retired_path` is the old key's file, or None if the key came from the environment."""

    fingerprint: str
    retired_path: Path | None


def rotate_key(name: str) -> RotationResult:
    if settings.DEMO:
        raise Refusal("The demo's keys are public, so there is nothing to rotate.", code="demo_keys_public")
    variable, old_key = keyfiles.get_variable_name(name), keys.get_loaded_keys()[name]
    path, next_path = settings.KEY_DIR / f"{name}.key", settings.KEY_DIR / f"{name}.key.next"
    in_environment = bool(os.environ.get(variable))
    with startup.acquire_site_mutex():
        startup.record_key_fingerprints()
        if not in_environment:
            new_key = keyfiles.get_or_create_key(next_path)
        elif next_value := os.environ.get(f"{variable}_NEXT"):
            new_key = keyfiles.parse_key(next_value, f"{variable}_NEXT")
        else:
            raise Refusal(
                f"{variable} holds the key. Store a new one safely, and give it as {variable}_NEXT.",
                code="next_key_missing",
                variable=variable,
            )
        _commit_rotation(name, old_key, new_key)
        if in_environment:
            return RotationResult(keyfiles.compute_fingerprint(name, new_key), None)
        retired_path = (
            settings.KEY_DIR / "retired" / f"{name}-{keyfiles.compute_fingerprint(name, old_key)[:12]}.key"
        )
        keyfiles.get_or_create_key(retired_path, old_key)
        next_path.replace(path)
        fsync_paths(settings.KEY_DIR)
        return RotationResult(keyfiles.compute_fingerprint(name, new_key), retired_path)


@transaction.atomic(durable=True)
def _commit_rotation(name: str, old_key: str, new_key: str) -> None:
    fingerprint, now = keyfiles.compute_fingerprint(name, new_key), timezone.now()
    if Key.objects.filter(fingerprint=fingerprint, name=name, until=None).exists():
        return
    if new_key in keys.get_loaded_keys().values() or Key.objects.filter(fingerprint=fingerprint).exists():
        raise Refusal("The new key is one that the site has, or has had.", code="key_reused")
    # The site key is the proof of authority, so a lost signing or session key can be replaced.
    for key in keys.get_missing_keys():
        if key.name == "site":
            raise Refusal(
                startup.describe_key_mismatch("site", key.fingerprint), code="key_mismatch", names=["site"]
            )
    if name == "site":
        _rewrap_files(old_key, new_key)
        encryption.reencrypt_secrets(old_key, new_key)
    elif name == "session":
        Session.objects.all().delete()
    Key.objects.filter(name=name, until=None).update(until=now)
    Key.objects.create(name=name, fingerprint=fingerprint, since=now)


def _rewrap_files(old_key: str, new_key: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {SealedFile._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
    files = list(SealedFile.objects.only("wrapped_key"))
    for file in files:
        try:
            file.wrapped_key = keys.wrap_key(
                file.id, keys.unwrap_key(file.id, bytes(file.wrapped_key), old_key), new_key
            )
        except CorruptFileError:
            raise Refusal(
                f"The key of sealed file {file.id} is damaged, so nothing was rotated.",
                code="file_key_corrupt",
                file_id=file.id,
            ) from None
    SealedFile.objects.bulk_update(files, ["wrapped_key"], batch_size=200)
