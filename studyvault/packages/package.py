"""Reads a model package from a directory or a ZIP file. Nothing in it is executed or written to disk here."""

import hashlib
import io
import stat
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from studyvault.errors import Refusal
from studyvault.tables.archives import decode_member_name

SPEC_NAME = "model.toml"
MAX_FILE_COUNT = 500
MAX_PACKAGE_BYTES = 256 << 20
_MAX_PATH_BYTES = 255
# Archivers, interpreters and version control add these beside the author's files.
_IGNORED_NAMES = {"__MACOSX", ".DS_Store", "__pycache__", ".git"}


class PackageSpec(BaseModel):
    """The content of model.toml. Other keys are the author's own."""

    runtime: str = Field(min_length=1)
    script: str = Field(min_length=1)
    markers: list[str] = []


@dataclass(frozen=True)
class Package:
    """`files` maps relative POSIX paths to contents."""

    spec: PackageSpec
    files: Mapping[str, bytes]

    @property
    def digest(self) -> str:
        """A SHA-256 of the paths and contents, which does not depend on how they were archived."""
        lines = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in sorted(self.files.items()))
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    def to_zip(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, data in sorted(self.files.items()):
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return content.getvalue()


class _Member(NamedTuple):
    path: PurePosixPath
    size: int
    is_link: bool
    read: Callable[[], bytes]


def is_package(path: Path) -> bool:
    return path.is_dir() or zipfile.is_zipfile(path)


def load_package(path: Path) -> Package:
    if not path.is_dir():
        return read_package(path.read_bytes())
    files = (file for file in path.rglob("*") if file.is_symlink() or file.is_file())
    return _build_package(
        [
            _Member(
                PurePosixPath(file.relative_to(path)),
                file.lstat().st_size,
                file.is_symlink(),
                file.read_bytes,
            )
            for file in files
        ]
    )


def read_package(content: bytes) -> Package:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _build_package(
                [
                    _Member(
                        PurePosixPath(name),
                        member.file_size,
                        stat.S_ISLNK(member.external_attr >> 16),
                        partial(_read_member, archive, member),
                    )
                    for member in archive.infolist()
                    # Windows PowerShell writes backslashes.
                    if not (name := decode_member_name(member).replace("\\", "/")).endswith("/")
                ]
            )
    except zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError:
        raise _build_refusal("It must be an undamaged ZIP file with no password.") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Only these two methods are decompressed in bounded steps.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _build_refusal("Its files must be stored, or compressed with Deflate.")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _build_package(members: Sequence[_Member]) -> Package:
    members = [member for member in members if _IGNORED_NAMES.isdisjoint(member.path.parts)]
    if len(members) > MAX_FILE_COUNT:
        raise _build_refusal(f"It has {len(members):,} files, and the limit is {MAX_FILE_COUNT}.")
    if sum(member.size for member in members) > MAX_PACKAGE_BYTES:
        raise _build_refusal(f"It unpacks to more than {MAX_PACKAGE_BYTES >> 20} MiB, which is the limit.")
    paths = [member.path for member in members]
    directories = {parent for path in paths for parent in path.parents}
    for path, _, is_link, _ in members:
        if is_link or path.is_absolute() or ".." in path.parts:
            raise _build_refusal(f"“{path}” is a link, or a path outside the package.")
        if paths.count(path) > 1 or path in directories:
            raise _build_refusal(f"It has “{path}” twice.")
        if not str(path).isprintable() or len(str(path).encode()) > _MAX_PATH_BYTES:
            raise _build_refusal(f"Each path must be printable, and at most {_MAX_PATH_BYTES} bytes long.")
    # Compressing a directory puts its name before every path.
    roots = [path.parent for path in paths if path.name == SPEC_NAME]
    root = next((root for root in roots if all(path.is_relative_to(root) for path in paths)), None)
    if root is None:
        raise _build_refusal(f"It has no {SPEC_NAME} in its top directory.")
    files = {str(member.path.relative_to(root)): member.read() for member in members}
    spec = _parse_spec(files[SPEC_NAME])
    if str(PurePosixPath(spec.script)) not in files:
        raise _build_refusal(f"{SPEC_NAME} names the script “{spec.script}”, which is not in the package.")
    return Package(spec, files)


def _parse_spec(content: bytes) -> PackageSpec:
    try:
        spec = PackageSpec.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        causes = "; ".join(f"{item['loc'][0]}: {item['msg']}" for item in error.errors())
        raise _build_refusal(f"In {SPEC_NAME}, {causes}.") from None
    except ValueError as error:
        raise _build_refusal(f"{SPEC_NAME} is not TOML in UTF-8: {error}.") from None
    if len({"id", *spec.markers}) <= len(spec.markers):
        raise _build_refusal(f"In {SPEC_NAME}, markers must be distinct, and must not include “id”.")
    return spec


def _build_refusal(cause: str) -> Refusal:
    return Refusal(f"The model package cannot be read. {cause}", code="package_invalid")
