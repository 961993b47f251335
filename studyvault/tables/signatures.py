"""Identifies a file's format from its first bytes."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Literal

from studyvault.errors import Refusal

HEAD_BYTES = 2048

FileKind = Literal["text", "workbook", "spss", "stata", "sas", "sas_transport", "r", "parquet"]

_SAS_PREFIX = rb"\x00{12}\xc2\xea\x81"
_XML_PREFIX = rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml.*?)?"
_SIGNATURES: dict[FileKind, bytes] = {
    "workbook": rb"\xd0\xcf\x11\xe0",
    "spss": rb"\$FL[23]",
    # Before version 117, a Stata file starts with its version, byte order and type.
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "sas": _SAS_PREFIX + rb"\x60",
    "sas_transport": rb"HEADER RECORD\*{7}LIB",
    "r": rb"(?:RD[XAB][23]\r?\n)?(?:[XB]\n(?:\x00|[\x02\x03]\x00)|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n)",
    "parquet": rb"PAR1[\x00-\x08\x15]",
}
_SPECTRA_ROOT = _XML_PREFIX + rb"<(?:indexed)?(mzML|mzXML)\b"
_UNSUPPORTED_SIGNATURES = {
    "a PDF document": rb"%PDF",
    "an RTF document": rb"\{\\rtf",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\x00|MM\x00\*",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "an SPSS portable file": rb".{0,80}SPSS PORT FILE",
    "an encrypted SPSS file": rb".{8}ENCRYPTED",
    "a SAS format catalog": _SAS_PREFIX + rb"\x63",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "an HDF5 file": rb"\x89HDF",
    "a netCDF file": rb"CDF[\x01\x02\x05]",
    "an Arrow or Feather file": rb"ARROW1\x00|FEA1\x00",
    "an SQLite database": rb"SQLite format 3",
    "an Access database": rb"\x00\x01\x00\x00Standard (?:Jet|ACE)",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a flow cytometry file (FCS)": rb"FCS\d\.\d {4}",
    "an Affymetrix CEL file": rb"\[CEL\]|@\x00\x00\x00\x04\x00\x00\x00|;\x01\x00\x00\x00\x01",
    "an Illumina IDAT file": rb"IDAT[\x01-\x03]\x00",
    "a Thermo RAW file": rb"\x01\xa1F\x00i\x00n\x00n\x00",
    "a GEO SOFT file": rb"\^(?:DATABASE|SERIES|SAMPLE|PLATFORM|DATASET) = ",
    "mass spectrometry data (mzML or mzXML)": _SPECTRA_ROOT,
    "an Excel 2003 XML workbook": _XML_PREFIX + rb"<Workbook\b",
    "a CDISC ODM document": _XML_PREFIX + rb"<ODM\b",
    "a GraphPad Prism file": _XML_PREFIX + rb"<GraphPadPrismFile\b",
    "a web page": _XML_PREFIX + rb"<(?i:!doctype html|html|table)\b",
    "an XML document": _XML_PREFIX + rb"(?:<\?xml|<!DOCTYPE)",
    "a JSON document": rb'\{["\r\n]|\[[{\r\n]',
    # UTF-16 and UTF-32 text has control bytes too, but starts with a byte-order mark or has no run of NULs.
    "in an unknown binary format": rb"(?!\xff\xfe|\0*\xfe\xff)(?=.*\0{4}).*[\x01-\x08]",
}
_FORMATS_BY_MEMBER = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (XLSB)",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
}
_RAW_FORMATS_BY_SUFFIX = {
    ".raw": "Thermo or Waters raw data",
    ".d": "Agilent or Bruker raw data",
    ".wiff": "SCIEX raw data",
    ".cdf": "netCDF runs",
    ".imzml": "imzML images",
    ".mgf": "MS2 peak lists (MGF)",
    ".cel": "Affymetrix CEL files",
    ".idat": "Illumina IDAT files",
    ".fcs": "flow cytometry files (FCS)",
}


def detect_file_kind(head: bytes) -> FileKind:
    """`head` is the first `HEAD_BYTES` of an uncompressed file. Refuses a known format that is not read."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return kind
    for file_format, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise _build_refusal(file_format)
    return "text"


def detect_spectra_format(head: bytes) -> str | None:
    """Either "mzML" or "mzXML", or None for any other file."""
    return match[1].decode() if (match := re.match(_SPECTRA_ROOT, head, re.DOTALL)) else None


def check_zip_format(member_names: Iterable[str]) -> None:
    """Refuse a document that is stored as a zip file."""
    for name in member_names:
        if name in _FORMATS_BY_MEMBER:
            raise _build_refusal(_FORMATS_BY_MEMBER[name])


def check_raw_formats(file_names: Iterable[str]) -> None:
    """Refuse an archive or directory of an instrument's raw data. Call it only if no file can be read."""
    for name in file_names:
        for part in PurePosixPath(name.lower().removesuffix(".gz")).parts:
            if file_format := _RAW_FORMATS_BY_SUFFIX.get(PurePosixPath(part).suffix):
                raise Refusal(
                    f"The files are {file_format}, a format that is not read. "
                    "Give a table of their processed values, or MS1 spectra as mzML.",
                    code="raw_format_unsupported",
                    file_format=file_format,
                )


def _build_refusal(file_format: str) -> Refusal:
    return Refusal(
        f"The file is {file_format}, which is not read as a table. Save the table as CSV or XLSX.",
        code="not_a_table",
        file_format=file_format,
    )
