"""Decrypting sealed files. An import contract allows only the gate to import this module."""

import hashlib
import io
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import IO

from django.core.files.storage import default_storage

from studyvault.apps.vault import cipher, keys
from studyvault.apps.vault.actions import SALT_BYTES
from studyvault.apps.vault.availability import StorageUnavailableError, require_storage_marker
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.tempfiles import open_encrypted_tempfile

logger = logging.getLogger(__name__)


def unseal_file(file: SealedFile) -> tuple[bytes, bytes]:
    """Return `(salt, content)`, after verifying both against `file.commitment`."""
    chunks, content = _decrypt_chunks(file), io.BytesIO()
    salt = next(chunks)
    content.writelines(chunks)
    return salt, content.getvalue()


def unseal_to_tempfile(file: SealedFile) -> AbstractContextManager[IO[bytes]]:
    """Open the verified content as an encrypted temporary file, without loading it into memory."""
    return open_encrypted_tempfile(islice(_decrypt_chunks(file), 1, None))


def _decrypt_chunks(file: SealedFile) -> Iterator[bytes]:
    """Yield the salt and then the content. The commitment is verified only when the iterator is exhausted."""
    digest = hashlib.sha256()
    try:
        key = keys.unwrap_key(file.id, bytes(file.wrapped_key))
        with default_storage.open(file.path) as source:
            for index, chunk in enumerate(cipher.decrypt_stream(key, source)):
                digest.update(chunk)
                yield from [chunk] if index else [chunk[:SALT_BYTES], chunk[SALT_BYTES:]]
        if digest.hexdigest() != file.commitment:
            raise cipher.CorruptFileError("it does not match its commitment")
    except FileNotFoundError:
        require_storage_marker()
        raise _report_damage(file, "it is missing from storage") from None
    except cipher.CorruptFileError as error:
        raise _report_damage(file, str(error)) from None
    except OSError as error:
        raise StorageUnavailableError(*error.args) from error


def _report_damage(file: SealedFile, cause: str) -> cipher.CorruptFileError:
    """Log the file's path for the operator, and return the error for the reader."""
    logger.error("sealed file %s cannot be opened: %s", file.path, cause)
    return cipher.CorruptFileError(
        f"Sealed file {file.id} cannot be opened: {cause}. "
        "Trying again will not help until the site's administrator has restored it from a backup."
    )
