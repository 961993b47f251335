"""Parses mzML and mzXML with pyteomics. `read_spectra` puts the file's name before each message."""

import io
import re
import zlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
lazy from lxml.etree import LxmlError
lazy from pyteomics.auxiliary import PyteomicsError
lazy from pyteomics.mzml import MzML
lazy from pyteomics.mzxml import MzXML

from studyvault.errors import Refusal
from studyvault.tables.spectra.files import MAX_SPECTRUM_BYTES, check_spectrum_size

_UNSUPPORTED_COMPRESSION = re.compile(
    rb'name="[^"]{0,80}?(MS-Numpress|zstd|prediction)[^"]{0,80}compression"'
)


class Scan(NamedTuple):
    mz: np.ndarray
    intensity: np.ndarray
    centroided: bool
    label: str
    """The spectrum's spot, title or ID, or "" if it has only a scan number."""


class _StubVocabulary:
    """Stops pyteomics from downloading the PSI vocabulary, which it needs only for values that are not used."""

    def __getitem__(self, accession: str) -> SimpleNamespace:
        return SimpleNamespace(name=accession, relationship=[])


class _BoundedDecompressor:
    """Decompresses the arrays of one file, up to `MAX_SPECTRUM_BYTES` in all."""

    def __init__(self) -> None:
        self._size = 0

    def __call__(self, data: bytes) -> bytes:
        decompressor = zlib.decompressobj()
        content = decompressor.decompress(data, MAX_SPECTRUM_BYTES - self._size + 1)
        self._size += len(content)
        check_spectrum_size(self._size)
        if data and not decompressor.eof:
            raise zlib.error
        return content


def parse_xml_scans(data: bytes, file_format: str) -> list[Scan]:
    """The MS1 spectra of a file in `file_format`, "mzML" or "mzXML". Refuses a chromatographic run."""
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise Refusal(
            f"it declares XML entities, which {file_format} does not use.",
            code="xml_entities",
            file_format=file_format,
        )
    if match := _UNSUPPORTED_COMPRESSION.search(data):
        raise Refusal(
            f"it is compressed with {match[1].decode()}. Convert it again with zlib or no compression.",
            code="numpress_unsupported",
        )
    scans, start_times, has_fragment_spectra = [], set(), False
    try:
        for record in _iter_records(data, file_format):
            if _is_fragment_spectrum(record):
                has_fragment_spectra = True
                continue
            # A MALDI plate's spectra have start times too.
            if "spotID" not in record:
                start_times.add(_get_start_time(record))
            if len(start_times) > 1:
                raise Refusal(
                    "it is an LC-MS run: its spectra have different retention times. Give the table of its peaks.",
                    code="several_spectra_in_file",
                )
            is_centroided = "centroid spectrum" in record or bool(record.get("centroided"))
            scans.append(
                Scan(record["m/z array"], record["intensity array"], is_centroided, _get_label(record))
            )
    except LxmlError, PyteomicsError, zlib.error, LookupError, ValueError, TypeError:
        raise Refusal(
            f"it is damaged or cut short, or is not {file_format}.",
            code="spectrum_damaged",
            file_format=file_format,
        ) from None
    if has_fragment_spectra and not scans:
        raise Refusal("it holds only fragment (MS2) spectra, and no MS1 spectrum.", code="no_ms1_spectrum")
    if not scans:
        raise Refusal("it holds no spectrum.", code="not_a_spectrum")
    return scans


def _iter_records(data: bytes, file_format: str) -> Iterator[dict[str, Any]]:
    stream, options = io.BytesIO(data), {"use_index": False, "read_schema": False, "huge_tree": True}
    reader = (
        MzXML(stream, **options) if file_format == "mzXML" else MzML(stream, cv=_StubVocabulary(), **options)
    )
    reader.compression_type_map = {"no compression": bytes, "zlib compression": _BoundedDecompressor()}
    return iter(reader)


def _is_fragment_spectrum(record: dict[str, Any]) -> bool:
    level = record.get("ms level", record.get("msLevel"))
    return (
        float(level) > 1
        if level
        else not record.keys().isdisjoint({"MSn spectrum", "precursorList", "precursorMz"})
    )


def _get_start_time(record: dict[str, Any]) -> float:
    scan = (record.get("scanList", {}).get("scan") or [{}])[0]
    return float(scan.get("scan start time") or record.get("retentionTime") or 0)


def _get_label(record: dict[str, Any]) -> str:
    identifier = str(record.get("id", ""))
    is_scan_number = "=" in identifier or identifier.isdigit()
    return str(record.get("spotID") or record.get("spectrum title") or ("" if is_scan_number else identifier))
