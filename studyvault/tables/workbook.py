"""Reads the rows of XLSX, XLS and ODS workbooks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from studyvault.errors import Refusal
from studyvault.tables import limits
from studyvault.tables.archives import ARCHIVE_ERRORS
from studyvault.tables.cells import CELL_SEPARATOR
from studyvault.tables.workbook_checks import SheetInspection, inspect_ods, inspect_xls, inspect_xlsx

_PARSER_ERRORS = (CalamineError, ParseError, KeyError, RuntimeError, *ARCHIVE_ERRORS)
_BATCH_CELLS = 10_000


@contextmanager
def translate_parser_errors(subject: str) -> Iterator[None]:
    """Raise a Refusal, whose message starts with `subject`, for any error that a damaged workbook causes."""
    try:
        yield
    except BaseException as error:
        # A Rust panic in the parser is a BaseException whose class cannot be imported.
        if not isinstance(error, _PARSER_ERRORS) and type(error).__name__ != "PanicException":
            raise
        raise Refusal(
            f"{subject} is damaged, or is not a workbook. Save it again as XLSX or CSV.",
            code="workbook_damaged",
        ) from None


class Workbook:
    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        self._archive = ZipFile(stream) if stream.read(2) == b"PK" else None
        self.inspections: dict[str, SheetInspection] = {}
        """Has each sheet whose rows were read."""
        if self._archive:
            size = sum(member.file_size for member in self._archive.infolist())
            limits.check_count(
                size, limits.MAX_WORKBOOK_BYTES, "bytes of unpacked workbook", "Save the table as CSV."
            )
            # The sizes that a zip file declares can be trusted only if its checksums match.
            if self._archive.testzip():
                raise BadZipFile
            if "content.xml" in self._archive.namelist():
                self.inspections = inspect_ods(self._archive)
        else:
            stream.seek(0)
            self.inspections = inspect_xls(stream.read())
        stream.seek(0)
        try:
            self._workbook = CalamineWorkbook.from_filelike(stream)
        except PasswordError:
            raise Refusal(
                "The workbook has a password. Save a copy without one.", code="workbook_encrypted"
            ) from None
        sheets = [sheet for sheet in self._workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheet_names = [sheet.name for sheet in sheets]
        self.visible_sheet_names = [
            sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible
        ]

    def iter_row_batches(self, sheet_name: str, on_progress: Callable[[float], None]) -> Iterator[list[str]]:
        """Each row is its cells joined by `CELL_SEPARATOR`. `on_progress` receives the fraction of rows read."""
        if self._archive and "xl/workbook.xml" in self._archive.namelist():
            self.inspections[sheet_name] = inspect_xlsx(self._archive, sheet_name)
        sheet = self._workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
        self.inspections.setdefault(sheet_name, SheetInspection())
        if sheet.start is None or sheet.end is None:
            return
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        height, width, row_count = sheet.end[0] + 1, sheet.end[1] + 1, 0
        while batch := list(islice(rows, 1 + _BATCH_CELLS // width)):
            on_progress(row_count / height)
            row_count += len(batch)
            # The parser omits the empty columns on the left.
            yield [
                CELL_SEPARATOR * (width - len(row)) + CELL_SEPARATOR.join(map(format_cell, row))
                for row in batch
            ]


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).replace(CELL_SEPARATOR, "")
