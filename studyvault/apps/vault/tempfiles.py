"""An encrypted temporary file, for content that is too large for memory."""

import io
import secrets
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from nacl.secret import Aead

from studyvault.apps.vault.cipher import CHUNK_SIZE

_BLOCK_SIZE = 1 << 16
_OVERHEAD_BYTES = Aead.NONCE_SIZE + Aead.MACBYTES


@contextmanager
def open_encrypted_tempfile(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """Yield a seekable reader of `chunks`. The encryption key exists only in memory."""
    with tempfile.SpooledTemporaryFile(8 * CHUNK_SIZE) as spool:
        yield io.BufferedReader(_EncryptedBlockReader(spool, chunks), _BLOCK_SIZE)


class _EncryptedBlockReader(io.RawIOBase):
    def __init__(self, spool: IO[bytes], chunks: Iterable[bytes]) -> None:
        self._spool, self._aead = spool, Aead(secrets.token_bytes(Aead.KEY_SIZE))
        self._block_offsets, self._position = [0], 0
        blocks = (
            chunk[start : start + _BLOCK_SIZE]
            for chunk in chunks
            for start in range(0, len(chunk), _BLOCK_SIZE)
        )
        for block in blocks:
            spool.write(self._aead.encrypt(block))
            self._block_offsets.append(self._block_offsets[-1] + len(block))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._block_offsets[-1])[whence]) < 0:
            raise OSError(f"seek position must be non-negative, got {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._block_offsets[-1]:
            return 0
        block_index = bisect_right(self._block_offsets, self._position) - 1
        start, end = self._block_offsets[block_index : block_index + 2]
        self._spool.seek(start + block_index * _OVERHEAD_BYTES)
        block = self._aead.decrypt(self._spool.read(end - start + _OVERHEAD_BYTES))
        data = block[self._position - start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
