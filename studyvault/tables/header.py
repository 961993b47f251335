"""Detects which row of a sheet is the header."""

from collections.abc import Sequence
from statistics import median_low

from studyvault.errors import Refusal
from studyvault.tables.formatting import format_option
from studyvault.tables.grid import RawSheet
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing, is_number

MAX_SEARCHED_ROWS, MAX_SEARCHED_COLUMNS = 200, 100


def get_top_rows(sheet: RawSheet) -> list[list[str]]:
    """The top left corner of `sheet`, which is searched for the header."""
    grid = sheet.to_grid()
    corner = grid.take(
        range(min(grid.row_count, MAX_SEARCHED_ROWS)), range(min(grid.column_count, MAX_SEARCHED_COLUMNS))
    )
    return [corner.get_row(row) for row in range(corner.row_count)]


def count_expected_names(row: Sequence[str], expected_names: Sequence[str]) -> int:
    return len(set(map(normalize_text, expected_names)) & {normalize_text(cell) for cell in row if cell})


def count_non_empty(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def has_values(row: Sequence[str]) -> bool:
    """Whether `row` has a number or an explicit missing value, as data rows do and headers do not."""
    return any(cell and (is_number(cell) or is_missing(cell)) for cell in row)


def detect_header(sheet: RawSheet, top_rows: list[list[str]], expected_names: Sequence[str]) -> int:
    """The index of the row with the most `expected_names`, or else of the first as wide as the rows below it."""
    widths, cell_counts = sheet.widths[: len(top_rows)].tolist(), list(map(count_non_empty, top_rows))

    def is_full_width(row: int) -> bool:
        median_count = median_low(cell_counts[row + 1 :] or [1])
        if cell_counts[row] == 1 and not top_rows[row][0] and widths[row] == 2 == max(widths):
            return True  # R's unnamed first column, beside a single other column.
        if cell_counts[row] == 1 and max(cell_counts[row:]) > 1:
            return median_count == 1 and not any(count > 1 for count in cell_counts[row + 1 : row + 10])
        return 2 * cell_counts[row] > median_count and widths[row] + 1 >= median_low(widths[row:])

    def precedes_header(row: int) -> bool:
        """Whether a fuller row of names follows, as it does after settings or group headings."""
        later_rows = range(row + 1, len(top_rows) - 1)
        fuller_row = next((later for later in later_rows if cell_counts[later] > cell_counts[row]), None)
        if fuller_row is None or has_values(top_rows[fuller_row]) or not has_values(top_rows[fuller_row + 1]):
            return False
        return cell_counts[fuller_row] >= max(cell_counts[fuller_row:]) - (not top_rows[fuller_row][0])

    header = next((row for row in range(len(top_rows)) if is_full_width(row) and not precedes_header(row)), 0)
    if expected_names:
        scores = [
            (count_expected_names(row, expected_names), count)
            for row, count in zip(top_rows, cell_counts, strict=True)
        ]
        if count_expected_names([row[0] for row in top_rows], expected_names) > max(1, max(scores)[0]):
            raise Refusal(
                "The names run down the first column, so each column seems to be a specimen. "
                f"If so, choose “transposed” with {format_option('layout')}.",
                code="table_seems_transposed",
            )
        if max(scores)[0] > scores[header][0]:
            header = scores.index(max(scores))
    for row, count in enumerate(cell_counts[:header]):
        is_setting = count < 3 and (top_rows[row][0].endswith(":") or count < cell_counts[header])
        if 3 * count > 2 * cell_counts[header] and any(map(is_number, top_rows[row])) and not is_setting:
            row_number, header_row = sheet.row_numbers[[row, header]].tolist()
            raise Refusal(
                f"Row {row_number} looks like data, but lies above the header in row {header_row}. "
                f"Move it, or name the header with {format_option('header_row')}.",
                code="data_above_header",
                row=row_number,
                header_row=header_row,
            )
    return header
