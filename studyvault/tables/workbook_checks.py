"""Inspects a workbook before it is parsed.

The parser allocates the whole rectangle that a sheet's cells span, copies a repeated text into each of its cells,
and aborts the process if it runs out of memory. Both sizes must therefore be checked first.
"""

import html
import io
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
lazy import xlrd

from studyvault.errors import Refusal
from studyvault.tables import limits
from studyvault.tables.archives import CHUNK_BYTES
from studyvault.tables.formatting import format_column_letters, format_list, format_row_numbers, quote_text

_XLSX_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>""")
_XLSX_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^<>]*+)>\s*<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+</[\w:]+>)\s*(<(?:\w+:)?v\b[^<>]*+>([^<]*+))?"
)
_XLSX_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_XLSX_STRING_INDEX = re.compile(rb"""t=["']s["'][^<>]*+>\s*<(?:\w+:)?v\b[^<>]*+>\s*(\d{1,10})""")
_XLSX_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)\s([^<>]*?hidden=["'](?:1|true)["'][^<>]*+)>""")
_XLSX_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+)""")
_XLSX_NEEDS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_ODS_TAG = re.compile(
    rb"<table:(table|table-row|table-column|table-cell|covered-table-cell)(?=[\s/>])([^<>]*)>"
)
_ODS_REPEAT = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d{1,18})""")
_ODS_SPACE_COUNT = re.compile(rb"""text:c=["'](\d{1,18})""")
_ODS_MERGED = re.compile(rb"""-spanned=["'](?!1["'])""")
_ODS_HIDDEN = re.compile(rb"""visibility=["'](?:collapse|filter)""")
_ODS_STRING_VALUE = re.compile(rb"""string-value=(?:"[^"]*"|'[^']*')""")


@dataclass
class SheetInspection:
    """What a sheet's values do not show. Rows and columns are numbered from 1, and cells are named as in “B2”."""

    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged_cells: list[str] = field(default_factory=list)
    """The top left cell of each merged range."""
    uncomputed_cell: str | None = None

    def check_formulas(self, sheet_name: str) -> None:
        if self.uncomputed_cell is not None:
            raise Refusal(
                f"Cell {self.uncomputed_cell} of the sheet {quote_text(sheet_name)} holds a formula that no "
                "program has computed. Open the workbook in a spreadsheet, recalculate it and save it.",
                code="formula_without_result",
                cell=self.uncomputed_cell,
                sheet=sheet_name,
            )

    def build_notes(self, row_numbers: np.ndarray, column_count: int) -> list[str]:
        """`row_numbers` are those of the sheet's non-empty rows, in ascending order."""
        notes = []
        if rows := _select_in_ranges(row_numbers, self.hidden_rows):
            notes.append(f"Hidden or filtered rows are read like any other: {format_row_numbers(rows)}.")
        if columns := _select_in_ranges(np.arange(1, column_count + 1), self.hidden_columns):
            letters = [format_column_letters(column - 1) for column in columns]
            notes.append(f"Hidden columns are read like any other: {format_list(letters)}.")
        if self.merged_cells:
            notes.append(
                f"Cells are merged at {format_list(self.merged_cells)}. "
                "A merged value is not copied to the other cells of its range."
            )
        return notes


def inspect_xlsx(archive: ZipFile, sheet_name: str) -> SheetInspection:
    """Refuses a sheet that spans too many cells or expands to too much text."""
    inspection, string_sizes = SheetInspection(), _measure_shared_strings(archive)
    # Libraries that write formulas set this flag, and store 0 in place of each result.
    has_placeholders = bool(_XLSX_NEEDS_CALCULATION.search(archive.read("xl/workbook.xml")))
    height = width = text_size = 0
    for chunk in _iter_xml_chunks(archive, _find_sheet_path(archive, sheet_name), b"</row>"):
        if cells := _XLSX_CELL.findall(chunk):
            height = max(height, *map(int, {row for _, row in cells}))
            width = max(width, *map(_parse_column_letters, {column for column, _ in cells}))
        indices = np.array(list(map(int, _XLSX_STRING_INDEX.findall(chunk))), int)
        text_size += int(string_sizes[indices[indices < len(string_sizes)]].sum())
        _check_expanded_size(height * width, text_size)
        if inspection.uncomputed_cell is None and b"f>" in chunk:
            inspection.uncomputed_cell = _find_uncomputed_cell(chunk, has_placeholders)
        for tag, attributes in _XLSX_HIDDEN.findall(chunk) if b"hidden" in chunk else ():
            numbers = [
                int(number) for number in re.findall(rb"""\b(?:r|min|max)=["'](\d{1,10})""", attributes)
            ]
            ranges = inspection.hidden_rows if tag == b"row" else inspection.hidden_columns
            ranges.append(range(min(numbers, default=0), max(numbers, default=0) + 1))
        inspection.merged_cells += map(bytes.decode, _XLSX_MERGED.findall(chunk))
    return inspection


def inspect_ods(archive: ZipFile) -> dict[str, SheetInspection]:
    """Inspect each sheet, by name. The size limits apply to all together, since the parser loads them at once."""
    inspections, inspection = {}, SheetInspection()
    previous_cell_count = text_size = width = height = row = column = row_repeat_count = copy_count = 0
    for chunk in _iter_xml_chunks(archive, "content.xml", b"</table:table-row>"):
        content_start = 0
        for match in _ODS_TAG.finditer(chunk):
            text_size += copy_count * _measure_ods_text(chunk[content_start : match.start()])
            (tag, attributes), content_start, copy_count = match.groups(), match.end(), 0
            repeat_count = int(repeat[1]) if (repeat := _ODS_REPEAT.search(attributes)) else 1
            if tag == b"table":
                previous_cell_count += width * height
                width = height = row = column = 0
                name = re.search(rb"""table:name=(["'])(.*?)\1""", attributes)
                inspection = SheetInspection()
                inspections[html.unescape(name[2].decode(errors="replace")) if name else ""] = inspection
            elif tag == b"table-row":
                if _ODS_HIDDEN.search(attributes):
                    inspection.hidden_rows.append(range(row + 1, row + repeat_count + 1))
                row, column, row_repeat_count = row + repeat_count, 0, repeat_count
            elif tag == b"table-column":
                if _ODS_HIDDEN.search(attributes):
                    inspection.hidden_columns.append(range(column + 1, column + repeat_count + 1))
                column += repeat_count
            else:
                if b"value" in attributes:
                    width, height = max(width, column + repeat_count), row
                    copy_count = repeat_count * row_repeat_count
                    text_size += copy_count * sum(map(len, _ODS_STRING_VALUE.findall(attributes)))
                elif b"formula=" in attributes and inspection.uncomputed_cell is None:
                    inspection.uncomputed_cell = f"{format_column_letters(column)}{row}"
                if _ODS_MERGED.search(attributes):
                    inspection.merged_cells.append(f"{format_column_letters(column)}{row}")
                column += repeat_count
        text_size += copy_count * _measure_ods_text(chunk[content_start:])
        _check_expanded_size(previous_cell_count + width * height, text_size)
    return inspections


def inspect_xls(content: bytes) -> dict[str, SheetInspection]:
    """As `inspect_ods`. xlrd shares a repeated string among its cells, so it can measure what would expand."""
    try:
        book = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        )
    except Exception:
        # xlrd raises errors of many types. The parser then reports the damage or the password.
        return {}
    cells = (cell for sheet in book.sheets() for row in range(sheet.nrows) for cell in sheet.row_values(row))
    _check_expanded_size(0, sum(len(cell) for cell in cells if isinstance(cell, str)))
    return {
        sheet.name: SheetInspection(
            [range(row + 1, row + 2) for row, info in sheet.rowinfo_map.items() if info.hidden],
            [range(column + 1, column + 2) for column, info in sheet.colinfo_map.items() if info.hidden],
            [f"{format_column_letters(column)}{row + 1}" for row, _, column, _ in sheet.merged_cells],
        )
        for sheet in book.sheets()
    }


def _find_uncomputed_cell(chunk: bytes, has_placeholders: bool) -> str | None:
    for attributes, value_tag, value in _XLSX_FORMULA.findall(chunk):
        # A formula may give the empty string.
        has_result = value or (value_tag and b'"str"' in attributes)
        if not has_result or (has_placeholders and value in (b"", b"0")):
            return match[1].decode() if (match := re.search(rb"""\br=["'](\w+)""", attributes)) else "?"
    return None


def _measure_ods_text(content: bytes) -> int:
    """An approximate size of a cell's `content`, in which one tag can stand for any number of spaces."""
    markup_size = len(b"<text:p></text:p></table:table-cell>")
    return max(0, len(content) - markup_size) + sum(map(int, _ODS_SPACE_COUNT.findall(content)))


def _measure_shared_strings(archive: ZipFile) -> np.ndarray:
    """The approximate size of each shared string."""
    starts, offset = array("q"), 0
    for path in archive.namelist():
        if path.lower() == "xl/sharedstrings.xml":
            for chunk in _iter_xml_chunks(archive, path, b"</si>"):
                starts.extend(offset + match.start() for match in _XLSX_STRING.finditer(chunk))
                offset += len(chunk)
                _check_expanded_size(len(starts), 0)
    return np.maximum(np.diff([*starts, offset]) - len(b"<si><t></t></si>"), 0)


def _check_expanded_size(cell_count: int, text_size: int) -> None:
    advice = "Look for a stray cell far from the table, or save the table as CSV."
    limits.check_count(cell_count, limits.MAX_SHEET_CELLS, "cells in one sheet", advice)
    limits.check_count(
        text_size, limits.MAX_SHEET_TEXT_BYTES, "bytes of text in its cells", "Save it as CSV."
    )


def _select_in_ranges(numbers: np.ndarray, ranges: list[range]) -> list[int]:
    """The sorted `numbers` that lie in any of `ranges`."""
    is_selected = np.zeros(len(numbers), bool)
    for start, stop in np.searchsorted(numbers, [(span.start, span.stop) for span in ranges]).reshape(-1, 2):
        is_selected[start:stop] = True
    return numbers[is_selected].tolist()


def _parse_column_letters(letters: bytes) -> int:
    """The column's number: 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _find_sheet_path(archive: ZipFile, sheet_name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {
        sheet.get("name"): value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")
    }
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {element.get("Id"): element.get("Target", "") for element in relationships}[ids[sheet_name]]
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return {name.lower(): name for name in archive.namelist()}[path.lower()]


def _iter_xml_chunks(archive: ZipFile, path: str, row_end_tag: bytes) -> Iterator[bytes]:
    """Chunks that end before a `row_end_tag`, or else before another tag."""
    with archive.open(path) as stream:
        remainder = b""
        while chunk := stream.read(CHUNK_BYTES):
            chunk = remainder + chunk
            end = max(0, chunk.rfind(row_end_tag, 1)) or max(0, chunk.rfind(b"<"))
            yield chunk[:end]
            remainder = chunk[end:]
            limits.check_count(len(remainder), limits.MAX_LINE_LENGTH, "characters in one cell")
        yield remainder
