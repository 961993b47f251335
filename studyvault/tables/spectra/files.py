"""Lists and reads the spectrum files in a directory, zip or tar, or one mzML or mzXML file."""

import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from studyvault.errors import Refusal
from studyvault.tables.archives import (
    ARCHIVE_ERRORS,
    ZIP_SIGNATURE,
    UnsupportedArchiveError,
    decode_member_name,
    find_decompressor,
    is_companion_name,
)
from studyvault.tables.formatting import quote_text
from studyvault.tables.normalization import clean_text
from studyvault.tables.signatures import HEAD_BYTES, check_raw_formats, detect_spectra_format
from studyvault.tables.spectra.bruker import BRUKER_FILE_NAMES, build_spectrum_name, join_files

MAX_SPECTRUM_BYTES = 256 << 20
MAX_TOTAL_BYTES = 16 << 30

Source = Path | bytes | IO[bytes]
_SUFFIX = re.compile(
    r"\.(csv|tsv|tab|txt|dat|asc|xy|mzml|mzxml|[^./]+\.fid)(\.(gz|xz|bz2|zst))?$", re.IGNORECASE
)
_XML_SUFFIX = re.compile(r"\.mzx?ml(\.\w+)?$", re.IGNORECASE)


class _Entry(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]
    progress: float
    """The fraction of the source that precedes this file."""


def get_stem(name: str) -> str:
    """The file name without its directory and its format and compression suffixes."""
    return _SUFFIX.sub("", PurePosixPath(name).name)


def is_spectrum_name(name: str) -> bool:
    is_other_file = get_stem(name).lower() in ("readme", "license") or is_companion_name(name)
    return bool(_SUFFIX.search(name)) and not is_other_file and not _is_hidden(name)


def is_xml_name(name: str) -> bool:
    return bool(_XML_SUFFIX.search(name))


def contains_spectra(source: Source) -> bool:
    """Whether `source` is a directory, or has two possible spectrum files, or one that cannot be a table."""
    if isinstance(source, Path) and source.is_dir():
        return True
    try:
        names = [entry.name for entry in islice(_iter_spectrum_entries(source), 2)]
    except (*ARCHIVE_ERRORS, NotImplementedError, UnicodeError):
        return False
    return len(names) == 2 or any(is_xml_name(name) or _is_bruker_name(name) for name in names)


def check_spectrum_size(size: int) -> None:
    if size > MAX_SPECTRUM_BYTES:
        raise Refusal(
            f"it unpacks to more than {MAX_SPECTRUM_BYTES >> 20} MiB, the limit for a file of spectra.",
            code="spectrum_too_large",
            limit=MAX_SPECTRUM_BYTES,
        )


def iter_spectrum_files(
    source: Source, progress: Callable[[float], None] = lambda fraction: None
) -> Iterator[tuple[str, bytes]]:
    """Each file's path within `source`, and its content. The two files of a Bruker spectrum are joined."""
    total_size, bruker_files = 0, dict[PurePosixPath, dict[str, bytes]]()
    try:
        for entry in _iter_spectrum_entries(source):
            total_size += entry.size
            if entry.size > MAX_SPECTRUM_BYTES:
                raise Refusal(
                    f"{quote_text(entry.name)} is larger than {MAX_SPECTRUM_BYTES >> 20} MiB, "
                    "the limit for a spectrum.",
                    code="spectrum_too_large",
                    file_name=entry.name,
                    limit=MAX_SPECTRUM_BYTES,
                )
            if total_size > MAX_TOTAL_BYTES:
                raise Refusal(
                    f"The spectra unpack to more than {MAX_TOTAL_BYTES >> 30} GiB, which is the limit.",
                    code="unpacked_file_too_large",
                    limit=MAX_TOTAL_BYTES,
                )
            progress(entry.progress)
            with entry.open() as stream:
                content, path = stream.read(entry.size), PurePosixPath(entry.name)
            if not _is_bruker_name(entry.name):
                yield entry.name, content
                continue
            bruker_files.setdefault(path.parent, {})[path.name] = content
            if len(bruker_files[path.parent]) == len(BRUKER_FILE_NAMES):
                yield build_spectrum_name(path.parent), join_files(bruker_files.pop(path.parent))
        for directory, contents in bruker_files.items():
            yield build_spectrum_name(directory), join_files(contents)
        if not total_size:
            check_raw_formats(entry.name for entry in _iter_entries(source))
    except RuntimeError:
        raise UnsupportedArchiveError from None
    except (*ARCHIVE_ERRORS, UnicodeError):
        raise Refusal(
            "The spectra cannot be read: the archive or folder is damaged or cut short.",
            code="archive_damaged",
        ) from None


def _is_hidden(name: str) -> bool:
    parts = PurePosixPath(name.lower()).parts
    return any(part.startswith((".", "~$", "__macosx")) and part != ".." for part in parts)


def _is_bruker_name(name: str) -> bool:
    return PurePosixPath(name).name in BRUKER_FILE_NAMES and not _is_hidden(name)


def _iter_spectrum_entries(source: Source) -> Iterator[_Entry]:
    for entry in _iter_entries(source):
        name = clean_text(str(PurePosixPath(entry.name.replace("\\", "/"))))
        if is_spectrum_name(name) or _is_bruker_name(name):
            yield entry._replace(name=name)


def _iter_entries(source: Source) -> Iterator[_Entry]:
    if isinstance(source, Path) and source.is_dir():
        paths = sorted(path for path in source.rglob("*") if path.is_file())
        for index, path in enumerate(paths):
            name = path.relative_to(source).as_posix()
            yield _Entry(name, path.stat().st_size, partial(path.open, "rb"), index / len(paths))
        return
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
        stream.seek(0)
        head, size = stream.read(HEAD_BYTES), stream.seek(0, io.SEEK_END)
        stream.seek(0)
        if head.startswith(ZIP_SIGNATURE):
            yield from _iter_zip_entries(stream, size)
            return
        if decompressor := find_decompressor(head):
            head = decompressor(stream).read(HEAD_BYTES)
            stream.seek(0)
        if file_format := detect_spectra_format(head):
            name = source.name if isinstance(source, Path) else "spectra"
            yield _Entry(
                name if is_xml_name(name) else f"{name}.{file_format}", size, partial(nullcontext, stream), 0
            )
        else:
            yield from _iter_tar_entries(stream, size)


def _iter_zip_entries(stream: IO[bytes], size: int) -> Iterator[_Entry]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                progress = member.header_offset / size
                yield _Entry(
                    decode_member_name(member), member.file_size, partial(archive.open, member), progress
                )


def _iter_tar_entries(stream: IO[bytes], size: int) -> Iterator[_Entry]:
    with tarfile.open(fileobj=stream) as archive:
        for member in archive:
            if member.isfile():
                yield _Entry(
                    member.name, member.size, partial(archive.extractfile, member), stream.tell() / size
                )
        # tarfile stops without an error at a damaged or missing header, which would lose every later spectrum.
        assert archive.fileobj is not None
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError
