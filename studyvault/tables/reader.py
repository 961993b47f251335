"""`read_table`, the entry point for every table that a user supplies."""

import io
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from studyvault.errors import Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables import limits
from studyvault.tables.archives import ARCHIVE_ERRORS, CHUNK_BYTES, UnpackedFile, unpack_file
from studyvault.tables.declarations import DeclaredRole
from studyvault.tables.delimited import SEPARATOR_NAMES, DelimitedReader
from studyvault.tables.formats.conversion import Conversion
from studyvault.tables.formats.detection import convert_binary_file, convert_blocks, convert_long_export
from studyvault.tables.formats.kit_exports import declare_kit_columns, resolve_bioplex_options
from studyvault.tables.formatting import quote_text
from studyvault.tables.grid import RawSheet, build_sheet
from studyvault.tables.header import count_expected_names, count_non_empty, get_top_rows
from studyvault.tables.layouts import build_table
from studyvault.tables.normalization import normalize_text
from studyvault.tables.region import detect_region
from studyvault.tables.sheet_choice import SheetChoiceError, require_sheet
from studyvault.tables.table import Table
from studyvault.tables.workbook import Workbook, translate_parser_errors

ProgressCallback = Callable[[float], None]

# The fraction of the progress that is reported while rows are read.
_READING_FRACTION = 0.95


def read_table(
    source: bytes | Path | IO[bytes],
    *,
    name: str = "",
    options: ReadOptions | None = None,
    expect: Sequence[str] = (),
    progress: ProgressCallback | None = None,
    most_rows: int | None = None,
) -> Table:
    """Read a table in any supported format, plain or compressed, or raise a Refusal that names the cause.

    `name` is used only in messages. `expect` names columns that the caller needs, which helps to detect the sheet
    and the header. `progress` receives the completed fraction. `most_rows` replaces `limits.MAX_SPECIMENS`, for a
    table that lists something other than specimens. Nothing is written to disk.
    """
    options, on_progress = options or ReadOptions(), progress or (lambda fraction: None)
    max_specimens = most_rows or limits.MAX_SPECIMENS
    name = name or (source.name if isinstance(source, Path) else "")
    subject = f"The file {quote_text(name)}" if name else "The file"
    max_rows = max_specimens
    if options.layout == "long":
        expect = [column for column in (options.long_id, options.long_name, options.long_value) if column]
        max_rows = limits.MAX_LONG_ROWS
    elif options.layout == "transposed":
        expect, max_rows = (), limits.MAX_FEATURES
    with ExitStack() as stack:
        try:
            stream = (
                stack.enter_context(source.open("rb")) if isinstance(source, Path) else _make_seekable(source)
            )
        except OSError as error:
            raise Refusal(
                f"{subject} cannot be opened: {error.strerror}.", code="file_unreadable", file_name=name
            ) from None
        try:
            file = _unpack_or_refuse(stream, subject, name)
            separator = None
            if file.kind == "text":
                conversion, separator = _read_delimited(file, options, max_rows, expect, on_progress)
            elif file.kind == "workbook":
                with translate_parser_errors(subject):
                    conversion = _read_workbook(file.stream, options, max_rows, expect, on_progress)
            else:
                conversion = convert_binary_file(file, options)
            conversion = convert_long_export(conversion, file, options, expect) or conversion
            if options.sheet and conversion.sheets:
                require_sheet(options.sheet, conversion.sheets)
            table = _build_converted_table(conversion, options, separator)
        except MemoryError:
            raise Refusal(
                f"{subject} is too large for this computer's memory.", code="out_of_memory", file_name=name
            ) from None
    limits.check_count(len(table), max_specimens, "specimens")
    on_progress(1.0)
    return table


def _unpack_or_refuse(stream: IO[bytes], subject: str, name: str) -> UnpackedFile:
    try:
        return unpack_file(stream)
    except (*ARCHIVE_ERRORS, NotImplementedError, UnicodeError):
        raise Refusal(
            f"{subject} is damaged or cut short, and cannot be unpacked.",
            code="archive_damaged",
            file_name=name,
        ) from None


def _build_converted_table(conversion: Conversion, options: ReadOptions, separator: str | None) -> Table:
    if "feature" in conversion.declarations.roles.values():
        # The format has fixed the layout.
        options = options.model_copy(update={"layout": None})
    options = resolve_bioplex_options(conversion.region.names, options)
    table = build_table(conversion.region, options, separator)
    table = replace(
        table, sheets=conversion.sheets, locate_in_file=table.locate_in_file or conversion.locate_in_file
    )
    declarations = conversion.declarations
    if not declarations.file_format and (kit := declare_kit_columns(conversion.region.names, table.columns)):
        return replace(table, declarations=kit)
    # The codes of a categorical column are no measurements.
    roles: dict[str, DeclaredRole] = dict.fromkeys(declarations.value_labels, "annotation")
    roles = {} if options.layout in ("long", "transposed") else roles | dict(declarations.roles)
    return replace(table, declarations=replace(declarations, roles=roles))


def _make_seekable(source: bytes | IO[bytes]) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if source.seekable():
        return source
    buffer = io.BytesIO()
    while chunk := source.read(CHUNK_BYTES):
        buffer.write(chunk)
        limits.check_file_size(buffer.tell(), "holds")
    return buffer


def _read_delimited(
    file: UnpackedFile,
    options: ReadOptions,
    max_rows: int,
    expected_names: Sequence[str],
    on_progress: ProgressCallback,
) -> tuple[Conversion, str]:
    """The file's cells, and their separator."""
    reader = DelimitedReader(
        file.stream, options.encoding, lambda offset: on_progress(_READING_FRACTION * offset / file.size)
    )
    sheet = build_sheet(
        reader.iter_row_batches(), limits.MAX_LONG_ROWS if "OlinkID" in reader.first_line else max_rows
    )
    if not len(sheet):
        raise Refusal("The file is empty.", code="file_empty")
    conversion = convert_blocks(sheet, options) or Conversion(
        detect_region(sheet, options.header_row, expected_names, may_have_row_names=reader.may_have_row_names)
    )
    encoding = reader.encoding.removesuffix("-sig").upper()
    conversion.region.notes.insert(
        0, f"Read as {encoding} text, separated by {SEPARATOR_NAMES[reader.separator]}."
    )
    return conversion, reader.separator


def _read_workbook(
    stream: IO[bytes],
    options: ReadOptions,
    max_rows: int,
    expected_names: Sequence[str],
    on_progress: ProgressCallback,
) -> Conversion:
    """Read the sheet in `options`, or else the one visible sheet with the highest `_score_sheet`."""
    workbook = Workbook(stream)
    names = workbook.visible_sheet_names
    sheet_keys = set(map(normalize_text, workbook.sheet_names))
    # In a workbook of one sheet, the option may instead name one of an export's tables. `read_table` checks that.
    if options.sheet and (len(names) != 1 or normalize_text(options.sheet) in sheet_keys):
        names = [require_sheet(options.sheet, workbook.sheet_names)]

    def report_progress(sheet_index: int, fraction: float) -> None:
        on_progress(_READING_FRACTION * (sheet_index + fraction) / len(names))

    best_sheets: dict[str, RawSheet] = {}
    best_score = (0, False)
    for index, name in enumerate(names):
        sheet = build_sheet(workbook.iter_row_batches(name, partial(report_progress, index)), max_rows)
        if not len(sheet):
            continue
        score = _score_sheet(sheet, expected_names)
        if score > best_score:
            best_sheets, best_score = {}, score
        if score == best_score:
            best_sheets[name] = sheet
    if not best_sheets and options.sheet:
        raise Refusal(f"The sheet {quote_text(names[0])} is empty.", code="sheet_empty", sheet=names[0])
    if not best_sheets:
        raise Refusal("The workbook is empty.", code="file_empty")
    if len(best_sheets) > 1:
        raise SheetChoiceError(
            "The workbook holds several tables.", list(best_sheets), code="ambiguous_sheet"
        )
    [(name, sheet)] = best_sheets.items()
    inspection = workbook.inspections[name]
    inspection.check_formulas(name)
    conversion = convert_blocks(sheet, options, workbook.sheet_names) or Conversion(
        detect_region(sheet, options.header_row, expected_names)
    )
    notes = conversion.region.notes
    notes[:] = [f"Read the sheet {quote_text(name)}.", *notes]
    notes += inspection.build_notes(sheet.row_numbers, int(sheet.widths.max()))
    return replace(conversion, sheets=[*workbook.sheet_names, *conversion.sheets])


def _score_sheet(sheet: RawSheet, expected_names: Sequence[str]) -> tuple[int, bool]:
    """The most `expected_names` in one row, and whether at least two rows have several cells."""
    rows = get_top_rows(sheet)
    is_tabular = sum(count_non_empty(row) > 1 for row in rows) > 1
    return max(count_expected_names(row, expected_names) for row in rows), is_tabular
