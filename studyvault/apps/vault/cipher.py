"""Chunked encryption with libsodium's secretstream, which detects edits, reordering and truncation."""

from collections.abc import Iterable, Iterator
from typing import IO

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

MAGIC = b"SVSEAL\x00\x01"
CHUNK_SIZE = 1 << 20
KEY_BYTES = sodium.crypto_secretstream_xchacha20poly1305_KEYBYTES
_HEADER_BYTES = sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_OVERHEAD_BYTES = sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_FINAL_TAG = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL


class CorruptFileError(Exception):
    """A sealed file is missing, altered or truncated, or was encrypted under a different key."""


class Encryptor:
    """Encrypts incrementally into `target`. The stream is incomplete until `finish` is called."""

    def __init__(self, key: bytes, target: IO[bytes]) -> None:
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        self._target = target
        self._buffer = bytearray()
        target.write(MAGIC + sodium.crypto_secretstream_xchacha20poly1305_init_push(self._state, key))

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK_SIZE):
            self._buffer += data[start : start + CHUNK_SIZE]
            if len(self._buffer) >= CHUNK_SIZE:
                self._write_chunk(bytes(self._buffer[:CHUNK_SIZE]), 0)
                del self._buffer[:CHUNK_SIZE]

    def finish(self) -> None:
        self._write_chunk(bytes(self._buffer), _FINAL_TAG)

    def _write_chunk(self, chunk: bytes, tag: int) -> None:
        self._target.write(sodium.crypto_secretstream_xchacha20poly1305_push(self._state, chunk, tag=tag))


def encrypt_stream(key: bytes, chunks: Iterable[bytes], target: IO[bytes]) -> None:
    encryptor = Encryptor(key, target)
    for chunk in chunks:
        encryptor.write(chunk)
    encryptor.finish()


def decrypt_stream(key: bytes, source: IO[bytes]) -> Iterator[bytes]:
    if source.read(len(MAGIC)) != MAGIC:
        raise CorruptFileError("it is not a sealed file of a known format")
    state = sodium.crypto_secretstream_xchacha20poly1305_state()
    try:
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(state, source.read(_HEADER_BYTES), key)
        tag = None
        while tag != _FINAL_TAG:
            chunk, tag = sodium.crypto_secretstream_xchacha20poly1305_pull(
                state, source.read(CHUNK_SIZE + _OVERHEAD_BYTES)
            )
            yield chunk
    except CryptoError:
        raise CorruptFileError("it has been altered or cut short") from None
