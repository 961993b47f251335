"""Reads an untrusted bundle. Nothing is written to disk, and the decompressed size is bounded."""

import hashlib
import io
import json
import zipfile
from typing import IO

from pydantic import BaseModel

from studyvault.errors import Refusal
from studyvault.verify.layout import INDEX_PATH, BundleIndex, get_file_path
from studyvault.verify.report import CheckMessages, UnsoundBundleError

# Bundles are exported uncompressed. These limits allow for one that was extracted and compressed again.
ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION_RATIO = 64 << 20, 20
MAX_INDEX_BYTES = 64 << 20


class MissingFileError(Exception):
    """The bundle does not contain the sealed file `file_id`."""

    def __init__(self, file_id: str) -> None:
        self.file_id = file_id


class Archive:
    """A bundle's ZIP file and parsed index. Members are addressed by path, and sealed files by ID."""

    def __init__(self, source: IO[bytes]) -> None:
        if source.read(2) != b"PK":
            raise Refusal("This is not a StudyVault bundle: it is not a ZIP file.", code="bundle_not_zip")
        size = source.seek(0, io.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(source)
        except zipfile.BadZipFile:
            raise UnsoundBundleError("The ZIP file is damaged or cut short.") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        self.paths = [member.filename for member in members]
        if INDEX_PATH not in self.paths:
            raise Refusal(
                f"This is not a StudyVault bundle: it has no {INDEX_PATH} at its top.",
                code="bundle_index_missing",
            )
        # zipfile bounds the output of one read only for these two compression methods.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise Refusal(
                "The bundle has been compressed in an unusual way. Use the file as it was exported.",
                code="bundle_compression_unsupported",
            )
        unpacked_bytes = sum(member.file_size for member in members)
        if (
            unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_COMPRESSION_RATIO * size)
            or self._zip.getinfo(INDEX_PATH).file_size > MAX_INDEX_BYTES
        ):
            raise Refusal(
                f"The bundle claims to unpack to {unpacked_bytes:,} bytes, which is more than a real one does.",
                code="bundle_too_large",
                unpacked_bytes=unpacked_bytes,
            )
        fields = json.loads(self.read_member(INDEX_PATH))
        if fields.get("format") != 1:
            raise Refusal(
                "The bundle is not in format 1, the only one that this version of StudyVault reads.",
                code="bundle_format_unsupported",
            )
        self.index = BundleIndex.model_validate(fields)
        self.redacted, self.withdrawn = set(self.index.redacted), set(self.index.withdrawn)

    def open_member(self, path: str) -> IO[bytes]:
        return self._zip.open(path)

    def read_member(self, path: str) -> bytes:
        with self.open_member(path) as stream:
            return stream.read(self._zip.getinfo(path).file_size)

    def compute_digest(self, path: str, salt: bytes = b"") -> str:
        digest = hashlib.sha256(salt)
        with self.open_member(path) as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
        return digest.hexdigest()

    def has_file(self, file_id: str) -> bool:
        return file_id in self.index.salts or file_id in self.redacted

    def read_file(self, file_id: str) -> bytes:
        if not self.has_file(file_id):
            raise MissingFileError(file_id)
        return self.read_member(get_file_path(file_id))

    def load_document[D: BaseModel](self, document_class: type[D], file_id: str) -> D:
        return document_class.model_validate_json(self.read_file(file_id))


def check_index(archive: Archive) -> CheckMessages:
    """Check the index's signature, and that it lists exactly the archive's members, with their digests."""
    listed, present = archive.index.members, set(archive.paths) - {INDEX_PATH}
    if not archive.index.is_genuine():
        yield "fails", "The index does not match its signature."
    if len(set(archive.paths)) < len(archive.paths):
        yield "fails", "Two members of the archive have the same name."
    for path in sorted(present | listed.keys()):
        if path not in listed:
            yield "fails", f"{path} has been added: the index does not list it."
        elif path not in present:
            yield "fails", f"{path} is missing."
        elif archive.compute_digest(path) != listed[path]:
            yield "fails", f"{path} has changed since the index was signed."
    yield (
        "holds",
        f"The index is signed, and the archive holds exactly the {len(listed):,} members that it lists.",
    )
