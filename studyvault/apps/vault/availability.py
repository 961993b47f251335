"""Whether the storage of sealed files is attached and accepts writes."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from studyvault.apps.vault.models import Key

_PROBE_BYTES = 256 << 10


class StorageUnavailableError(OSError):
    """The storage is unreachable, unmounted, read-only or full. No file is known to be damaged."""


@contextmanager
def translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageUnavailableError(*error.args) from error


def get_storage_marker_name() -> str:
    """Return the name of the file that identifies this site's storage."""
    return f"site-{Key.objects.filter(name='site').earliest('since').fingerprint[:20]}"


def require_storage_marker() -> None:
    """An unmounted directory is empty and writable, so only the marker distinguishes it from the site's."""
    # The marker is written when the keys are first recorded.
    with translate_os_errors():
        if Key.objects.exists() and not default_storage.exists(get_storage_marker_name()):
            raise FileNotFoundError("the storage does not have this site's marker file")


def require_writable_storage() -> None:
    """Raise `StorageUnavailableError` unless a file could be sealed now."""
    require_storage_marker()
    require_writable_directory(Path(tempfile.gettempdir()))
    if isinstance(default_storage, FileSystemStorage):
        require_writable_directory(Path(default_storage.location))
    else:
        with translate_os_errors():
            default_storage.save("health-check", ContentFile(b"StudyVault overwrites this file.\n"))


def require_writable_directory(directory: Path) -> None:
    """Write to `directory`, since its free space reflects neither a quota nor a read-only mount."""
    with translate_os_errors():
        directory.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=directory) as file:
            file.write(secrets.token_bytes(_PROBE_BYTES))
            file.flush()
            os.fsync(file.fileno())


def is_storage_available() -> bool:
    try:
        require_writable_storage()
    except StorageUnavailableError:
        return False
    return True
