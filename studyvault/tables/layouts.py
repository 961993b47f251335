"""Converts the wide, transposed and long layouts to a `Table` with one row a specimen."""

import re
from array import array
from collections import Counter
from dataclasses import replace
from itertools import accumulate

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.records.read_options import ReadOptions
from studyvault.tables import limits
from studyvault.tables.column_names import check_column_names, replace_decimal_commas
from studyvault.tables.formatting import format_column_letters, format_list, quote_text
from studyvault.tables.grid import Grid
from studyvault.tables.missing_codes import mark_missing_codes
from studyvault.tables.pivot import pivot_long_table
from studyvault.tables.region import DataRegion
from studyvault.tables.stars import describe_stars
from studyvault.tables.table import Table

_SUMMARY_LABEL = re.compile(r"((grand )?totals?|sum|mean|average|median):?", re.IGNORECASE)


def build_table(region: DataRegion, options: ReadOptions, separator: str | None) -> Table:
    """`separator` is that of a text file, or None for a workbook."""

    def locate_name(index: int) -> tuple[int, str]:
        return region.header_row, format_column_letters(region.column_indices[index])

    names = [name or f"Column {locate_name(index)[1]}" for index, name in enumerate(region.names)]
    if options.layout != "transposed":
        names = _prefix_repeated_names(replace_decimal_commas(names), region)
    # A list of a million integers would outweigh a tall table's matrix.
    row_numbers = array("i", region.row_numbers.astype(np.int32).tobytes())
    table = Table(names, row_numbers, region.grid, options, separator, region.notes)
    if options.layout == "transposed":
        table = _transpose_table(table, region)
    else:
        check_column_names(names, locate_name)
        if generated_names := [
            name for name, original in zip(names, region.names, strict=True) if not original
        ]:
            table.notes.append(
                f"A column without a name is called after its letter: {format_list(generated_names)}."
            )
        if options.layout == "long":
            table = pivot_long_table(table)
        else:
            _check_rows_are_specimens(table)
    table.notes += describe_stars(table.grid.store)
    return mark_missing_codes(table)


def _prefix_repeated_names(names: list[str], region: DataRegion) -> list[str]:
    """Prefix repeated `names` with the heading of their group of columns, if that makes all of them unique.

    Progenesis lists every run twice, under “Normalised abundance” and under “Raw abundance”.
    """
    counts = Counter(names)
    for row in region.headings if len(counts) < len(names) else ():
        headings = list(accumulate(row, _inherit_heading))
        prefixed = [
            f"{headings[min(index, len(row) - 1)]} {name}" if counts[name] > 1 else name
            for name, index in zip(names, region.column_indices, strict=True)
        ]
        if len(set(prefixed)) == len(names) and not any(name.startswith(" ") for name in prefixed):
            return prefixed
    return names


def _inherit_heading(previous: str, cell: str) -> str:
    return cell or previous


def _check_rows_are_specimens(table: Table) -> None:
    """Refuse a 96-well plate map, and a last row that summarises the others."""
    plate_columns = [str(number) for number in range(1, 13)]
    if table.columns[1:13] == plate_columns and table.text(table.columns[0])[:8] == list("ABCDEFGH"):
        raise Refusal(
            "The file is a map of a plate, not a table. Export the results with one row a specimen.",
            code="plate_map",
        )
    last_id = table.get_row(len(table) - 1)[0]
    if _SUMMARY_LABEL.fullmatch(last_id) and table.text(table.columns[0]).count(last_id) == 1:
        message = (
            f"{quote_text(last_id)} looks like a summary of the rows above, not a specimen. Delete the row"
        )
        raise BadInput([Problem(message, table.row_numbers[-1])])


def _transpose_table(table: Table, region: DataRegion) -> Table:
    """The header becomes the ID column, and the first column becomes the header."""
    body = table.grid
    if body.column_count < 2:
        raise Refusal(
            "A transposed table needs a column of names, and then one column a specimen.",
            code="no_specimen_columns",
        )
    row_numbers = [region.header_row, *table.row_numbers]
    names = [region.names[0] or "ID", *replace_decimal_commas(body.get_column(0))]
    if unnamed_rows := [row for row, name in zip(row_numbers, names, strict=True) if not name]:
        raise BadInput(
            Problem("the row has no name", row) for row in unnamed_rows[: limits.MAX_LAYOUT_PROBLEMS]
        )
    check_column_names(
        names, lambda index: (row_numbers[index], format_column_letters(region.column_indices[0]))
    )

    def locate_cells(specimens: np.ndarray, features: np.ndarray) -> np.ndarray:
        body_cells = body.locate_cells(np.maximum(features - 1, 0), specimens + 1)
        return np.where(features == 0, region.header_cells[specimens + 1], body_cells)

    table.notes.append(f"Each column is a specimen, and the header's IDs are called {quote_text(names[0])}.")
    return replace(
        table,
        columns=names,
        row_numbers=[column + 1 for column in region.column_indices[1:]],
        grid=Grid(body.store, body.column_count - 1, len(names), locate_cells),
        locate_in_file=lambda specimen, feature: (row_numbers[feature], table.columns[specimen + 1]),
    )
