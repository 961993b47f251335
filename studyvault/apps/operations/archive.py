"""The backup format: a ZIP file with an index, compressed and encrypted tables, and the sealed files."""

import hmac
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from pydantic import BaseModel, ValidationError

from studyvault.apps.vault.cipher import CorruptFileError
from studyvault.errors import Refusal

FORMAT_VERSION = 1
INDEX_PATH = "backup.json"
HMAC_PATH = "backup.hmac"


class Index(BaseModel):
    """A backup's contents. `keys` maps key names to fingerprints, and `tables` maps labels to row counts."""

    format: int = FORMAT_VERSION
    id: str
    software: str
    time: str
    keys: dict[str, str]
    migrations: list[tuple[str, str]]
    tables: dict[str, int] = {}

    def derive_table_key(self, table: str) -> bytes:
        """The key depends on `id`, so a table cannot be swapped in from another backup."""
        return _compute_hmac(f"table {self.id} {table}".encode())


class _FormatHeader(BaseModel):
    format: int


def get_table_path(table: str) -> str:
    return f"tables/{table}"


def compress_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()


def decompress_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return map(zlib.decompressobj().decompress, chunks)


def get_sealed_file_path(path: str) -> str:
    return f"sealed/{path}"


def write_index(zip_file: ZipFile, index: Index) -> None:
    text = index.model_dump_json(indent=1).encode()
    zip_file.writestr(INDEX_PATH, text)
    zip_file.writestr(HMAC_PATH, _compute_hmac(b"index " + text).hex())


def read_index(zip_file: ZipFile, site_fingerprint: str) -> Index:
    with translate_read_errors("index"):
        text, stored_hmac = zip_file.read(INDEX_PATH), zip_file.read(HMAC_PATH)
        if _FormatHeader.model_validate_json(text).format > FORMAT_VERSION:
            raise Refusal(
                "A later version of StudyVault made this backup. Upgrade, and try again.",
                code="backup_too_new",
            )
        index = Index.model_validate_json(text)
        if index.keys["site"] != site_fingerprint:
            raise Refusal(
                f"The site key is not this backup's: its fingerprint starts {site_fingerprint[:12]}, and the "
                f"backup's {index.keys['site'][:12]}. A backup needs the key that the site had when it was made.",
                code="backup_key_mismatch",
                site_fingerprint=site_fingerprint,
                backup_fingerprint=index.keys["site"],
            )
        if not hmac.compare_digest(stored_hmac, _compute_hmac(b"index " + text).hex().encode()):
            raise CorruptFileError
        return index


@contextmanager
def translate_read_errors(part: str) -> Iterator[None]:
    try:
        yield
    except KeyError, BadZipFile, EOFError, NotImplementedError, CorruptFileError, ValidationError:
        raise Refusal(
            f"The backup's {part} is missing or damaged, so nothing was restored.",
            code="backup_corrupt",
            part=part,
        ) from None


def _compute_hmac(message: bytes) -> bytes:
    return hmac.digest(settings.SITE_KEY.encode(), b"studyvault backup " + message, "sha256")
