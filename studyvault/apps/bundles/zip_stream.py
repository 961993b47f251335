"""Streams a ZIP file, holding one member in memory at a time."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from studyvault.apps.vault.cipher import CHUNK_SIZE


def stream_zip(members: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """Yield a ZIP file in chunks. It is uncompressed and undated, so that no size depends on a hidden value."""
    buffer = _DrainableBuffer()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in members:
            archive.writestr(zipfile.ZipInfo(path), data)
            del data
            yield from buffer.drain()
    yield from buffer.drain()


class _DrainableBuffer(io.BytesIO):
    """A seekable buffer for the end of a file.

    On an unseekable stream, zipfile writes each member's size after its data, which some tools reject.
    """

    drained = 0

    def tell(self) -> int:
        return self.drained + super().tell()

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self.drained + super().seek(position - self.drained, whence)

    def drain(self) -> Iterator[bytes]:
        super().seek(0)
        while chunk := self.read(CHUNK_SIZE):
            yield chunk
        self.drained = self.tell()
        self.truncate(super().seek(0))
