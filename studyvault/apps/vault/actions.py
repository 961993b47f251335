"""Writing sealed files."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from pydantic import BaseModel

from studyvault import entropy
from studyvault.apps.vault import cipher, keys
from studyvault.apps.vault.availability import require_storage_marker, translate_os_errors
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.quota import require_quota

SALT_BYTES = 32


def seal_file(
    content: bytes | BaseModel | Iterable[bytes],
    *,
    study_id: str,
    kind: str,
    team_id: str = "",
    owner_id: str = "",
    sources: Iterable[str] = (),
    uploader_id: str = "",
) -> SealedFile:
    """Encrypt `content` into storage, and return its unsaved row.

    The caller passes the row to `save_sealed_files` in the transaction that refers to it. The row holds the
    only copy of the file's key, so after a rollback the stored file cannot be decrypted.
    Pass `uploader_id` for a user's upload, which is refused before it is stored if it exceeds their quota.
    """
    if isinstance(content, BaseModel):
        content = content.model_dump_json().encode()
    chunks = [content] if isinstance(content, bytes) else content
    # Outcomes and results have low entropy, so an unsalted hash would allow a brute-force search.
    salt = entropy.random_bytes(SALT_BYTES)
    digest = hashlib.sha256()

    def iterate_salted_chunks() -> Iterator[bytes]:
        for chunk in chain([salt], chunks):
            digest.update(chunk)
            yield chunk

    file = SealedFile(
        id=entropy.new_id(),
        study_id=study_id,
        kind=kind,
        team_id=team_id,
        owner_id=owner_id,
        sources=sorted(sources),
        uploader_id=uploader_id,
    )
    key = secrets.token_bytes(cipher.KEY_BYTES)
    with translate_os_errors(), tempfile.SpooledTemporaryFile(8 * cipher.CHUNK_SIZE) as encrypted:
        cipher.encrypt_stream(key, iterate_salted_chunks(), encrypted)
        if uploader_id:
            file.uploaded_bytes = encrypted.tell()
            require_quota(file)
        if isinstance(default_storage, FileSystemStorage):
            require_storage_marker()
        encrypted.seek(0)
        if default_storage.save(file.path, File(encrypted)) != file.path:
            raise FileExistsError(file.path)
    file.commitment = digest.hexdigest()
    file.wrapped_key = keys.wrap_key(file.id, key)
    return file


def save_sealed_files(*files: SealedFile | None) -> None:
    """Insert the rows of `files`, skipping None and rows that are already saved."""
    if new_files := [file for file in files if file is not None and file._state.adding]:
        with transaction.atomic(savepoint=False):
            SealedFile.objects.bulk_create(new_files)
            # The insert blocks during a rotation, so checking afterwards leaves no row under a retired key.
            keys.require_current_keys()
