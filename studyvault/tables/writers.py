"""CSV and XLSX writers. Text is never written as a formula, and equal tables give equal bytes."""

import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from numbers import Integral

lazy import xlsxwriter

from studyvault.errors import Refusal

Cell = str | float | int | None
Rows = Iterable[Sequence[Cell]]

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line break.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?='* *[=+\-@])")
_ESCAPED_FORMULA_START = re.compile(r"(^|[\0;\t\r\n])'(?='* *[=+\-@])")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')
_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS, _MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767


def write_csv(columns: Sequence[str], rows: Rows) -> bytes:
    """UTF-8. The byte-order mark that Excel needs is added only if the text is not ASCII."""
    text = "".join(",".join(map(_format_csv_field, row)) + "\n" for row in chain([columns], rows))
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def unescape_formulas(row: str) -> str:
    """Remove the apostrophes that `write_csv` puts before text that a spreadsheet would evaluate."""
    return _ESCAPED_FORMULA_START.sub(r"\1", row)


def _format_csv_field(cell: Cell) -> str:
    if not isinstance(cell, str):
        return _format_number(cell)
    cell = cell.replace("\0", "")
    if not _SIGNED_NUMBER.fullmatch(cell):
        cell = _FORMULA_START.sub(r"\1'", cell)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _format_number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return str(int(value)) if isinstance(value, Integral) else repr(float(value))


class _ExactFloat(float):
    """Formats with `repr`, because xlsxwriter asks for 16 digits and a float can need 17."""

    def __format__(self, format_spec: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def write_xlsx(sheets: Mapping[str, tuple[Sequence[str], Rows]], page_title: str | None = None) -> bytes:
    """`sheets` maps each sheet's name to its column names and rows.

    With `page_title`, each sheet prints on one landscape page, under that title and its own name.
    """
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        # The text format keeps 007 and =1+1 unchanged when a user edits the cell.
        header_format = workbook.add_format({"bold": True, "num_format": "@"})
        text_format = workbook.add_format({"num_format": "@"})
        for name, (columns, rows) in zip(_sanitize_sheet_names(sheets), sheets.values(), strict=True):
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, min(len(columns), _MAX_SHEET_COLUMNS) - 1, 16)
            for row, cells in enumerate(chain([columns], rows)):
                if row >= _MAX_SHEET_ROWS or len(cells) > _MAX_SHEET_COLUMNS:
                    raise Refusal(
                        "The table has more rows or columns than a workbook can hold. Use CSV.",
                        code="table_too_large_for_xlsx",
                    )
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell, text_format if row else header_format)
            if page_title is not None:
                _fit_to_page(sheet, page_title)
    return output.getvalue()


def _fit_to_page(sheet: xlsxwriter.worksheet.Worksheet, title: str) -> None:
    sheet.autofit()
    sheet.set_landscape()
    sheet.fit_to_pages(1, 1)
    sheet.hide_gridlines(0)
    # An ampersand starts a header code, and xlsxwriter takes even an escaped one before G for an image.
    sheet.set_header(f"&L{title[:200].replace('&', '\N{FULLWIDTH AMPERSAND}')} · &A")


def _write_cell(
    sheet: xlsxwriter.worksheet.Worksheet,
    row: int,
    column: int,
    cell: Cell,
    text_format: xlsxwriter.format.Format,
) -> None:
    if not isinstance(cell, str):
        if cell is not None and abs(cell) < 2**53:
            sheet.write_number(row, column, _ExactFloat(cell))
            return
        cell = _format_number(cell)
    if len(cell) > _MAX_CELL_LENGTH:
        raise Refusal(
            "The table has a text longer than a workbook's cell can hold. Use CSV.",
            code="text_too_long_for_xlsx",
        )
    if cell.startswith("<r>") and cell.endswith("</r>"):
        # `write_string` would copy this into the file as XML.
        sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:], text_format)
    elif cell:
        sheet.write_string(row, column, cell, text_format)


def _sanitize_sheet_names(names: Iterable[str]) -> list[str]:
    """Distinct names that Excel accepts, since a sheet may be named after a team."""
    sanitized: dict[str, str] = {}
    for name in names:
        stem = name = re.sub(r"[\[\]:*?/\\\x00-\x1f]", "_", name)[:31].strip("'") or "Sheet"
        copy_number = 1
        while name.lower() in sanitized:
            copy_number += 1
            name = f"{stem[:25]} ({copy_number})"
        sanitized[name.lower()] = name
    return list(sanitized.values())
