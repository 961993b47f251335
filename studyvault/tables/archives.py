"""Extracts the one table from a compressed file or an archive, without a temporary file."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from compression import zstd
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from studyvault.errors import Refusal
from studyvault.tables import limits
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.signatures import (
    HEAD_BYTES,
    FileKind,
    check_raw_formats,
    check_zip_format,
    detect_file_kind,
)

ARCHIVE_ERRORS = (
    *(EOFError, OSError, zipfile.BadZipFile, tarfile.TarError),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError),
)
CHUNK_BYTES = 1 << 20
ZIP_SIGNATURE = b"PK\3\4"

_TABLE_SUFFIX = re.compile(
    r"\.(csv|tsv|tab|txt|xls[xm]?|ods|gz|xz|bz2|zst|z?sav|dta|sas7bdat|xpt|rds|rda|rdata|parquet|adat)"
)
_DECOMPRESSORS: dict[bytes | tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
}
# The names under which Olink's software stores the digest of the file beside it.
_ALGORITHMS_BY_CHECKSUM_NAME = {"md5_checksum.txt": "md5", "checksum_sha256.txt": "sha256"}
_CODEBOOK_NAME = re.compile(r".*dictionary.*\.csv|.*\.sas7bcat")
_MAX_BUFFERED_BYTES = 64 << 20
_MAX_NESTING_DEPTH = 4
_UTF8_NAME_FLAG = 0x800


class UnpackedFile(NamedTuple):
    stream: IO[bytes]
    size: int
    kind: FileKind
    codebook: bytes | None = None
    """The REDCap data dictionary or SAS format catalog that was archived with the file."""


class UnsupportedArchiveError(Refusal):
    """`zipfile` raised RuntimeError: a member is encrypted, or its compression method is not implemented."""

    def __init__(self) -> None:
        super().__init__(
            "The archive needs a password or an unusual method. Unpack it first.", code="archive_unsupported"
        )


def unpack_file(stream: IO[bytes]) -> UnpackedFile:
    """The innermost file. Formats are detected by signature, not by name."""
    size, codebook = stream.seek(0, io.SEEK_END), None
    limits.check_file_size(size, "holds")
    for _ in range(_MAX_NESTING_DEPTH):
        stream.seek(0)
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if decompressor := find_decompressor(head):
            stream, size = _measure_stream(decompressor(stream))
            continue
        members: dict[str, Callable[[], Any]]
        if head.startswith(ZIP_SIGNATURE):
            archive = zipfile.ZipFile(stream)
            limits.check_file_size(sum(member.file_size for member in archive.infolist()), "unpacks to")
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                return UnpackedFile(stream, size, "workbook", codebook)
            check_zip_format(archive.namelist())
            members = {decode_member_name(info): partial(archive.open, info) for info in archive.infolist()}
        elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
            tar = tarfile.TarFile(fileobj=stream)
            members = {info.name: partial(tar.extractfile, info) for info in tar if info.isfile()}
        else:
            return UnpackedFile(stream, size, detect_file_kind(head), codebook)
        try:
            stream, size, codebook = _extract_table(members)
        except RuntimeError:
            raise UnsupportedArchiveError from None
    raise Refusal(
        "The file is an archive inside several others. Unpack it first.", code="archive_nested_too_deep"
    )


def find_decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((opener for signature, opener in _DECOMPRESSORS.items() if head.startswith(signature)), None)


def decode_member_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without the flag that says so, and `zipfile` then decodes CP437."""
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def is_companion_name(name: str) -> bool:
    """Whether the file `name` is a checksum or a codebook, which describes another file."""
    name = PurePosixPath(name).name.lower()
    return name in _ALGORITHMS_BY_CHECKSUM_NAME or bool(_CODEBOOK_NAME.fullmatch(name))


def _extract_table(members: Mapping[str, Callable[[], Any]]) -> tuple[IO[bytes], int, bytes | None]:
    """The table's stream and size, and its codebook. `members` maps each name to a function that opens it."""
    paths = {name: PurePosixPath(name.lower()) for name in members if not name.endswith("/")}
    names = [
        name
        for name, path in paths.items()
        if "__macosx" not in path.parts and not path.name.startswith((".", "~$"))
    ]
    table_name = _select_table_member([name for name in names if not is_companion_name(name)] or names)
    stream, size = _measure_stream(members[table_name]())
    codebook = None
    for name in names:
        if name == table_name or not is_companion_name(name):
            continue
        content = members[name]().read(_MAX_BUFFERED_BYTES + 1)
        limits.check_count(len(content), _MAX_BUFFERED_BYTES, "bytes in a codebook or checksum")
        if algorithm := _ALGORITHMS_BY_CHECKSUM_NAME.get(paths[name].name):
            if (
                hashlib.file_digest(members[table_name](), algorithm).hexdigest().encode()
                not in content.lower()
            ):
                raise Refusal(
                    f"{quote_text(table_name)} does not match {quote_text(name)}, so it was changed or damaged "
                    "after export. If the change is intended, give the table without the checksum.",
                    code="checksum_mismatch",
                    file_name=table_name,
                )
        elif codebook is None:
            codebook = content
        else:
            raise Refusal("The archive holds several codebooks. Keep one.", code="several_codebooks")
    return stream, size, codebook


def _measure_stream(stream: IO[bytes]) -> tuple[IO[bytes], int]:
    """A stream with the same content, and its size.

    Content over `_MAX_BUFFERED_BYTES` is discarded and decompressed again later, so that refusing it takes no memory.
    """
    chunks, size = [], 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        limits.check_file_size(size, "unpacks to")
        if size <= _MAX_BUFFERED_BYTES:
            chunks.append(chunk)
    return (io.BytesIO(b"".join(chunks)) if size <= _MAX_BUFFERED_BYTES else stream), size


def _select_table_member(names: Sequence[str]) -> str:
    """The only one of an archive's member `names` that can be a table."""
    paths = {name: PurePosixPath(name.lower()) for name in names}
    candidates = [
        name
        for name, path in paths.items()
        if len(names) == 1 or (_TABLE_SUFFIX.fullmatch(path.suffix) and path.stem != "readme")
    ]
    if len(candidates) == 1:
        return candidates[0]
    check_raw_formats(candidates or names)
    if not candidates:
        raise Refusal(
            "The archive holds no table. Save the table as CSV or XLSX.", code="archive_has_no_table"
        )
    raise Refusal(
        f"The archive holds several files ({format_list(candidates, 5)}). Give only the table.",
        code="archive_has_several_tables",
        file_names=candidates,
    )
