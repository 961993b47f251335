"""Verifies a sealed file without returning its content, so operators' commands need not use the gate."""

import hashlib
from typing import IO

from studyvault.apps.vault import cipher, keys


def find_corruption(file_id: str, wrapped_key: bytes, commitment: str, source: IO[bytes]) -> str | None:
    """Return why the ciphertext in `source` is corrupt, or None if it matches `commitment`."""
    digest = hashlib.sha256()
    try:
        for chunk in cipher.decrypt_stream(keys.unwrap_key(file_id, wrapped_key), source):
            digest.update(chunk)
    except cipher.CorruptFileError as error:
        return str(error)
    return None if digest.hexdigest() == commitment else "it does not match its commitment"
