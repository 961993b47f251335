"""Selects the reader for a file's format."""

import io
from collections.abc import Sequence
from dataclasses import replace

from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables import limits
from studyvault.tables.archives import UnpackedFile
from studyvault.tables.delimited import DelimitedReader
from studyvault.tables.formats.adat import convert_adat
from studyvault.tables.formats.cbioportal import convert_cbioportal
from studyvault.tables.formats.conversion import Conversion, restore_names
from studyvault.tables.formats.geo import convert_geo
from studyvault.tables.formats.olink_long import OLINK_NAMES, convert_olink_long, is_olink_long
from studyvault.tables.formats.olink_wide import convert_olink_wide
from studyvault.tables.formats.parquet import convert_parquet
from studyvault.tables.formats.r_data import convert_r_data
from studyvault.tables.formats.readstat import convert_readstat
from studyvault.tables.formats.redcap import REDCAP_NAMES, convert_redcap, is_redcap
from studyvault.tables.formats.redcap_dictionary import parse_data_dictionary
from studyvault.tables.formats.xponent import convert_xponent
from studyvault.tables.grid import RawSheet, build_sheet
from studyvault.tables.normalization import normalize_text

_SIGNATURE_ROWS = 12


def convert_binary_file(file: UnpackedFile, options: ReadOptions) -> Conversion:
    if file.kind == "parquet":
        return convert_parquet(file.stream)
    if file.kind == "r":
        return convert_r_data(file.stream, options)
    catalog = file.codebook if file.kind.startswith("sas") else None
    return convert_readstat(file.stream, file.kind, options.encoding, catalog)


def convert_blocks(
    sheet: RawSheet, options: ReadOptions, worksheets: Sequence[str] = ()
) -> Conversion | None:
    """Read a format whose rows are not one table under one header, or return None for any other sheet."""
    if options.header_row:
        return None
    first_cells = sheet.to_grid().take(range(min(len(sheet), _SIGNATURE_ROWS)), [0]).get_column(0)
    return (
        convert_adat(sheet, first_cells)
        or convert_geo(sheet, first_cells)
        or convert_olink_wide(sheet, first_cells)
        or convert_cbioportal(sheet, first_cells)
        or convert_xponent(sheet, first_cells, _get_table_name(options, worksheets))
    )


def convert_long_export(
    conversion: Conversion, file: UnpackedFile, options: ReadOptions, expected_names: Sequence[str]
) -> Conversion | None:
    """Read a format that is identified by its column names, unless the user's options describe its rows."""
    if options.layout == "transposed" or options.long_id or options.long_name:
        return None
    region = restore_names(conversion.region, OLINK_NAMES)
    if is_olink_long(region.names) and "npx" not in map(normalize_text, expected_names):
        return convert_olink_long(region, options.long_value)
    region = restore_names(conversion.region, REDCAP_NAMES)
    # A statistics package's file may derive from a REDCap export, but has its own labels and rows.
    if file.kind not in ("text", "workbook") or not (file.codebook or is_redcap(region.names)):
        return None
    dictionary = None
    if file.codebook:
        try:
            reader = DelimitedReader(io.BytesIO(file.codebook), options.encoding, lambda offset: None)
            sheet = build_sheet(reader.iter_row_batches(), limits.MAX_FEATURES)
        except Refusal as refusal:
            raise Refusal(f"In the data dictionary: {refusal}", code=refusal.code, **refusal.values) from None
        dictionary = parse_data_dictionary(sheet, region.names)
    export = convert_redcap(region, _get_table_name(options, conversion.sheets), dictionary)
    return replace(export, sheets=[*conversion.sheets, *export.sheets])


def _get_table_name(options: ReadOptions, worksheets: Sequence[str]) -> str | None:
    """`options.sheet`, unless it names one of `worksheets`."""
    return None if normalize_text(options.sheet or "") in map(normalize_text, worksheets) else options.sheet
