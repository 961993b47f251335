"""Separates a sheet's data rows from its titles, repeated headers and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.tables import limits
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.formatting import format_option, format_row_numbers, quote_text
from studyvault.tables.grid import Grid, RawSheet
from studyvault.tables.header import (
    MAX_SEARCHED_ROWS,
    count_non_empty,
    detect_header,
    get_top_rows,
    has_values,
)
from studyvault.tables.numbers import is_number

_FOOTNOTE_PREFIX = re.compile(
    r"(\*+|[†‡§¹²³]|#+ |// )\s*\S|(notes?|source|abbreviations?|legend)\b.*[: ]", re.IGNORECASE
)
_MAX_HEADING_ROWS = 2
_HORIZONTAL_RULE = re.compile(r"[-=_*~`]{3,}|\x1a")
_KIT_ROW_LABEL = re.compile(r"(Class|Bio ID|(LOD|LLOQ|ULOQ|OP)\b.*)")


@dataclass(frozen=True)
class DataRegion:
    """The data rows of a sheet, without its empty columns."""

    grid: Grid
    header_row: int
    """The header's row number."""
    header_cells: np.ndarray
    """The index in the cell store of each column's name."""
    row_numbers: np.ndarray
    column_indices: list[int]
    """The index in the sheet of each column."""
    names: list[str]
    notes: list[str]
    headings: Sequence[list[str]] = ()
    """The rows just above the header, which may name groups of columns. They are indexed as the sheet is."""


def detect_region(
    sheet: RawSheet,
    header_row: int | None,
    expected_names: Sequence[str],
    *,
    may_have_row_names: bool = False,
) -> DataRegion:
    """`header_row` is a row number, or None to detect the header with the help of `expected_names`."""
    top_rows = get_top_rows(sheet)
    if header_row is None:
        header = detect_header(sheet, top_rows, expected_names)
        header_row = int(sheet.row_numbers[header])
    elif header_row in sheet.row_numbers:
        header = int(np.searchsorted(sheet.row_numbers, header_row))
    else:
        raise Refusal(
            f"Row {header_row} is empty, so it cannot be the header. Check {format_option('header_row')}.",
            code="header_row_empty",
            header_row=header_row,
        )
    names = sheet.get_row(header)
    notes = [f"The header is row {header_row}."]
    rows = np.arange(header + 1, len(sheet))
    skipped_by_reason = {
        "above the header": np.arange(header),
        "the kit's classes and limits": _find_kit_rows(sheet, rows),
        "the header again": _find_repeated_headers(sheet, rows, header),
        "notes below the table": _find_footnotes(sheet, rows, len(names), top_rows[header + 1 :]),
    }
    for reason, skipped in skipped_by_reason.items():
        if len(skipped):
            rows = rows[~np.isin(rows, skipped)]
            location = format_row_numbers(sheet.row_numbers[skipped].tolist())
            first_cell = next(filter(None, sheet.get_row(skipped[0])), "")
            notes.append(f"Skipped {location}, {reason}, starting {quote_text(first_cell)}.")
    if not len(rows):
        raise Refusal(
            f"The file has a header in row {header_row}, but no rows below it.",
            code="no_data_rows",
            header_row=header_row,
        )
    grid = sheet.to_grid()
    header_cells = sheet.first_cells[header] + np.arange(len(names))
    if may_have_row_names and _has_row_names(sheet, rows, len(names)):
        header_cells = np.insert(header_cells, 0, BLANK_CELL)
        names.insert(0, "")
        notes.append("The header is one cell short, as R writes it, so the first column holds row names.")
    else:
        check_row_widths(sheet, rows, len(names))
    columns = [
        column for column, name in enumerate(names) if name or any(grid.get_text(rows, np.array([column])))
    ]
    return DataRegion(
        grid=grid.take(rows, columns),
        header_row=header_row,
        header_cells=header_cells[columns],
        row_numbers=sheet.row_numbers[rows],
        column_indices=columns,
        names=[names[column] for column in columns],
        notes=notes,
        headings=[sheet.get_row(row) for row in range(max(0, header - _MAX_HEADING_ROWS), header)],
    )


def _find_kit_rows(sheet: RawSheet, rows: np.ndarray) -> np.ndarray:
    """The leading `rows` with a label such as LOD after three or more empty cells, as Biocrates writes them."""
    for count, row in enumerate(rows):
        cells = sheet.get_row(row)
        if any(cells[:3]) or not _KIT_ROW_LABEL.fullmatch(next(filter(None, cells), "")):
            return rows[:count]
    return rows


def _find_repeated_headers(sheet: RawSheet, rows: np.ndarray, header: int) -> np.ndarray:
    """The `rows` that repeat the header, as in concatenated files. Raises BadInput for a different header."""

    def normalize_names(row: int) -> list[str]:
        """Removes what R's `make.names` may have changed."""
        return [re.sub(r"^X(?=[\W\d])|\W", "", cell).casefold() for cell in sheet.get_row(row)]

    column, first_name = next(
        ((index, name) for index, name in enumerate(sheet.get_row(header)) if name), (0, "?")
    )
    rows = rows[sheet.widths[rows] > max(column, 1)]
    rows = rows[sheet.store.equals(sheet.first_cells[rows] + column, first_name)]
    repeats, header_names = [], normalize_names(header) if len(rows) else []
    for row in rows:
        names = normalize_names(row)
        if names == header_names and not is_number(first_name):
            repeats.append(row)
        elif 2 * len(set(names) & set(header_names) - {""}) > len(header_names) and not has_values(
            sheet.get_row(row)
        ):
            raise BadInput(
                [Problem("a second table with other columns starts here", int(sheet.row_numbers[row]))]
            )
    return np.array(repeats, int)


def _find_footnotes(
    sheet: RawSheet, rows: np.ndarray, header_width: int, sample: list[list[str]]
) -> np.ndarray:
    """The trailing `rows` that are prose, judged against `sample`, the first data rows.

    A row that could be a specimen with missing values is never a footnote.
    """
    sample = [row for row in sample if count_non_empty(row) > 1]
    if not sample:
        return rows[:0]
    ids = [next(filter(None, row)) for row in sample]
    id_token_count = median_low(len(text.split()) for text in ids)
    id_prefix_counts = Counter(text.split()[0] for text in ids)
    value_counts = Counter(cell for row in sample for cell in row if cell)
    start = len(rows)
    for index in range(len(rows) - 1, max(0, len(rows) - MAX_SEARCHED_ROWS), -1):
        first, *others = [cell for cell in sheet.get_row(rows[index]) if cell] or ["."]
        tokens = first.split()
        if not others and _HORIZONTAL_RULE.fullmatch(first):
            start = index
            continue
        # A row with several cells may itself be in `sample`, where it must not count as evidence.
        own_count = int(bool(others) and first in ids)
        if (
            has_values([first, *others])
            or any(value_counts[cell] > own_count for cell in others)
            or "\t" in first
        ):
            break
        is_longer_than_id = len(tokens) > id_token_count
        has_prefix = bool(_FOOTNOTE_PREFIX.match(first)) and is_longer_than_id
        resembles_id = id_prefix_counts[tokens[0]] > own_count or any(map(str.isdigit, tokens[0]))
        is_sentence = len(tokens) > id_token_count + 1 or (is_longer_than_id and ":" in first)
        is_prose = not resembles_id and (is_sentence or first.endswith(":"))
        if not has_prefix and (not is_prose or (others and len(others) + 1 == header_width)):
            break
        follows_empty_row = sheet.row_numbers[rows[index]] - sheet.row_numbers[rows[index - 1]] > 1
        if follows_empty_row or has_prefix or not others:
            start = index
    return rows[start:]


def _has_row_names(sheet: RawSheet, rows: np.ndarray, header_width: int) -> bool:
    if not (sheet.widths[rows] == header_width + 1).all():
        return False
    row_names = sheet.store.get_text(sheet.first_cells[rows])
    return all(row_names) and len(set(row_names)) == len(row_names)


def check_row_widths(sheet: RawSheet, rows: np.ndarray, header_width: int) -> None:
    """Raise BadInput for rows with too many or too few cells, since their values may be in the wrong columns."""
    widths, untrimmed_widths = sheet.widths[rows], sheet.untrimmed_widths[rows]
    is_invalid = widths > header_width
    is_short = (untrimmed_widths < header_width) & (widths > 1)
    # Users omit the separator before a last column that is mostly empty, such as remarks.
    if 2 * np.count_nonzero(widths == header_width) > len(rows):
        is_invalid |= is_short
    problems = []
    for index in np.flatnonzero(is_invalid)[: limits.MAX_LAYOUT_PROBLEMS]:
        if is_short[index]:
            width, advice = (
                untrimmed_widths[index],
                "The row is cut short, or lacks the separator of an empty cell",
            )
        else:
            width, advice = (
                widths[index],
                "Name the last column, or look for a stray separator or a second table",
            )
        message = f"the row has {width} cells, but the header has {header_width}. {advice}"
        problems.append(Problem(message, int(sheet.row_numbers[rows[index]])))
    if problems:
        raise BadInput(problems)
