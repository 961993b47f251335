"""Reads and validates the spectra of one file."""

import io
from dataclasses import dataclass

import numpy as np

from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables.archives import ARCHIVE_ERRORS, find_decompressor
from studyvault.tables.formatting import quote_text
from studyvault.tables.signatures import HEAD_BYTES, detect_spectra_format
from studyvault.tables.spectra.bruker import parse_bruker_spectrum
from studyvault.tables.spectra.files import MAX_SPECTRUM_BYTES, check_spectrum_size, is_xml_name
from studyvault.tables.spectra.mzml import parse_xml_scans
from studyvault.tables.spectra.text import parse_text_spectrum


@dataclass(frozen=True)
class Spectrum:
    """Finite intensities at strictly increasing m/z values. `centroided` and `label` are what the file declares."""

    mz: np.ndarray
    intensity: np.ndarray
    centroided: bool = False
    label: str = ""


def read_spectra(data: bytes, name: str, options: ReadOptions | None = None) -> dict[str, Spectrum]:
    """Read two-column text, mzML, mzXML or a Bruker spectrum, plain or compressed.

    A file's only spectrum has the key `name`. Each of several has its number and label appended to `name`.
    """
    try:
        data = _decompress_file(data)
        if name.endswith(".fid"):
            return {name: _build_spectrum(*parse_bruker_spectrum(data))}
        file_format = detect_spectra_format(data[:HEAD_BYTES])
        if not (file_format or is_xml_name(name)):
            return {name: _build_spectrum(*parse_text_spectrum(data, options or ReadOptions()))}
        scans = parse_xml_scans(data, file_format or ("mzXML" if ".mzxml" in name.lower() else "mzML"))
        return {
            f"{name} #{number} {scan.label.replace('/', '-')}".strip()
            if len(scans) > 1
            else name: _build_spectrum(*scan)
            for number, scan in enumerate(scans, 1)
        }
    except Refusal as refusal:
        values = refusal.values | {"file_name": name}
        raise Refusal(f"{quote_text(name[-60:])}: {refusal}", code=refusal.code, **values) from None


def _decompress_file(data: bytes) -> bytes:
    if (decompressor := find_decompressor(data)) is None:
        return data
    try:
        data = decompressor(io.BytesIO(data)).read(MAX_SPECTRUM_BYTES + 1)
    except ARCHIVE_ERRORS:
        raise Refusal("it is damaged or cut short, and cannot be unpacked.", code="archive_damaged") from None
    check_spectrum_size(len(data))
    return data


def _build_spectrum(
    mz: np.ndarray, intensity: np.ndarray, centroided: bool = False, label: str = ""
) -> Spectrum:
    """Validate the points, and reverse them if `mz` decreases."""
    if len(mz) != len(intensity) or len(mz) < 2:
        raise Refusal(
            f"it has {len(mz):,} m/z values and {len(intensity):,} intensities, which is no spectrum.",
            code="not_a_spectrum",
            mz_count=len(mz),
            intensity_count=len(intensity),
        )
    if len(non_finite := np.flatnonzero(~np.isfinite(mz) | ~np.isfinite(intensity))):
        point = int(non_finite[0]) + 1
        raise Refusal(
            f"point {point:,} (m/z {mz[point - 1]:g}) is missing or infinite.",
            code="spectrum_point_not_finite",
            point=point,
        )
    steps = np.diff(mz)
    is_decreasing = np.median(steps) < 0
    if len(unordered := np.flatnonzero(steps >= 0 if is_decreasing else steps <= 0)):
        point = int(unordered[0]) + 2
        raise Refusal(
            f"m/z {mz[point - 1]:.10g} at point {point:,} is repeated or out of order. "
            "A file must hold one spectrum, with m/z in the first column.",
            code="spectrum_mz_out_of_order",
            point=point,
        )
    order = slice(None, None, -1 if is_decreasing else 1)
    return Spectrum(
        np.array(mz[order], np.float64), np.array(intensity[order], np.float64), centroided, label
    )
