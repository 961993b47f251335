"""An upload handler that encrypts as it receives. Django's default handlers spool plaintext to disk."""

import secrets
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from studyvault.apps.vault import cipher
from studyvault.apps.vault.availability import translate_os_errors


class EncryptedUpload(UploadedFile):
    """An upload encrypted under a per-request key. Only `chunks` decrypts it."""

    def __init__(self, spool: IO[bytes], key: bytes, name: str | None, size: int) -> None:
        super().__init__(spool, name, size=size)
        self._spool, self._key = spool, key

    def chunks(self, chunk_size: int | None = None) -> Iterator[bytes]:
        self._spool.seek(0)
        return cipher.decrypt_stream(self._key, self._spool)


class EncryptingUploadHandler(FileUploadHandler):
    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self._key = secrets.token_bytes(cipher.KEY_BYTES)
        self._spool = tempfile.SpooledTemporaryFile(cipher.CHUNK_SIZE)  # noqa: SIM115 (the upload closes it)
        self._encryptor = cipher.Encryptor(self._key, self._spool)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        with translate_os_errors():
            self._encryptor.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        with translate_os_errors():
            self._encryptor.finish()
        return EncryptedUpload(self._spool, self._key, self.file_name, file_size)
