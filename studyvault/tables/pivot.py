"""Pivots a long table, which has one row a measurement, to one row a specimen."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.tables import limits
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.column_names import check_column_names
from studyvault.tables.formatting import (
    format_column_letters,
    format_list,
    format_option,
    format_row_numbers,
    quote_text,
)
from studyvault.tables.grid import Grid
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing
from studyvault.tables.table import Table

# Luminex well types: blanks, standards and controls.
_CALIBRATOR_TYPE = re.compile(r"B|e?[SC]\d+")


def pivot_long_table(table: Table) -> Table:
    """The result has the ID, then the columns that are constant within each specimen, then one column a marker."""
    long_columns = _require_long_columns(table)
    id_column, name_column, value_column = long_columns
    table = _drop_calibrator_rows(table, *long_columns)
    _, specimen_rows, specimen_codes = _factorize_cells(table.text(id_column))
    markers, marker_rows, marker_codes = _factorize_cells([name or "" for name in table.levels(name_column)])
    limits.check_count(len(markers), limits.MAX_FEATURES, "markers")
    limits.check_count(len(specimen_rows) * len(markers), limits.MAX_CELLS, "pairs of specimen and marker")
    value_rows = _locate_values(table, specimen_codes, marker_codes, long_columns)

    grid, row_numbers = table.grid, table.row_numbers
    other_columns = [
        index for index, name in enumerate(table.columns) if name not in long_columns and name not in markers
    ]
    specimen_columns = [
        table.columns.index(id_column),
        *(index for index in other_columns if _is_constant(grid, index, specimen_rows[specimen_codes])),
    ]
    name_letters = format_column_letters(table.columns.index(name_column))
    check_column_names(markers, lambda index: (row_numbers[marker_rows[index]], name_letters))
    if id_column in markers:
        raise Refusal(
            f"A marker has the name of the specimen column, {quote_text(id_column)}. Rename one.",
            code="marker_named_as_id_column",
            column=id_column,
        )
    source_columns = np.array(specimen_columns + [table.columns.index(value_column)] * len(markers))
    source_rows = np.hstack(
        [np.tile(specimen_rows.astype(np.int32)[:, None], len(specimen_columns)), value_rows]
    )

    def locate_cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        long_rows = source_rows[rows, columns]
        return np.where(long_rows < 0, BLANK_CELL, grid.locate_cells(long_rows, source_columns[columns]))

    def locate_in_file(row: int, column: int) -> tuple[int, str]:
        return row_numbers[max(source_rows[row, column], specimen_rows[row])], table.columns[
            source_columns[column]
        ]

    table.notes.append(f"The long table holds {len(markers):,} markers for {len(specimen_rows):,} specimens.")
    if varying := [table.columns[index] for index in other_columns if index not in specimen_columns]:
        table.notes.append(f"Left out the columns that vary within a specimen: {format_list(varying)}.")
    return replace(
        table,
        columns=[table.columns[index] for index in specimen_columns] + markers,
        row_numbers=[row_numbers[row] for row in specimen_rows],
        grid=Grid(grid.store, len(specimen_rows), len(source_columns), locate_cells),
        locate_in_file=locate_in_file,
    )


def _require_long_columns(table: Table) -> list[str]:
    """The specimen, marker and value columns that `table.options` names."""
    names = {option: getattr(table.options, option) for option in ("long_id", "long_name", "long_value")}
    if missing_options := [option for option, name in names.items() if not name]:
        raise Refusal(
            f"A long table needs {' and '.join(map(format_option, missing_options))}. "
            f"Its columns are {format_list(table.columns)}.",
            code="long_options_missing",
            options=missing_options,
        )
    columns = [table.require_column(name) for name in names.values()]
    if len(set(columns)) < len(columns):
        raise Refusal(
            "A long table's specimen, marker and value columns must be three different columns.",
            code="long_columns_not_distinct",
        )
    return columns


def _drop_calibrator_rows(table: Table, id_column: str, name_column: str, value_column: str) -> Table:
    """Drop the rows without an ID or a marker that are calibrators or have no value. Others raise BadInput."""
    ids, names = table.text(id_column), table.text(name_column)
    unnamed_rows = [row for row in range(len(table)) if ids[row] in ("", "NA") or not names[row]]
    if not unnamed_rows:
        return table
    values = table.text(value_column)
    well_types = table.text("Type") if table.find_column("Type") else [""] * len(table)
    skipped = [
        row for row in unnamed_rows if is_missing(values[row]) or _CALIBRATOR_TYPE.fullmatch(well_types[row])
    ]
    problems = [
        Problem("the cell is blank, but the row has a value", table.row_numbers[row], column)
        for row in sorted(set(unnamed_rows) - set(skipped))
        for column, cells in ((id_column, ids), (name_column, names))
        if not cells[row]
    ]
    if problems or len(skipped) == len(table):
        raise BadInput(
            problems[: limits.MAX_LAYOUT_PROBLEMS] or [Problem("no row has an ID", column=id_column)]
        )
    row_numbers, remaining = np.array(table.row_numbers), np.delete(np.arange(len(table)), skipped)
    if skipped:
        location = format_row_numbers(row_numbers[skipped].tolist())
        table.notes.append(
            f"Skipped {location}: blanks, standards, controls or empty wells that name no specimen."
        )
    grid = table.grid.take(remaining, range(table.grid.column_count))
    return replace(table, row_numbers=row_numbers[remaining].tolist(), grid=grid)


def _factorize_cells(cells: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct `cells` in order of appearance, the first row of each, and each row's index among them."""
    codes_by_text = {text: code for code, text in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(codes_by_text.__getitem__, cells), np.intp, len(cells))
    return list(codes_by_text), np.unique(codes, return_index=True)[1], codes


def _locate_values(
    table: Table, specimen_codes: np.ndarray, marker_codes: np.ndarray, long_columns: Sequence[str]
) -> np.ndarray:
    """The first row with each specimen's value of each marker, or -1. Conflicting values raise BadInput."""
    value_rows = np.full((specimen_codes.max() + 1, marker_codes.max() + 1), -1, np.int32)
    unique_rows = np.unique(specimen_codes * value_rows.shape[1] + marker_codes, return_index=True)[1]
    value_rows[specimen_codes[unique_rows], marker_codes[unique_rows]] = unique_rows
    first_rows = value_rows[specimen_codes, marker_codes]
    if repeats := np.flatnonzero(first_rows != np.arange(len(table))).tolist():
        ids, names, values = map(table.text, long_columns)
        if conflicts := [row for row in repeats if values[row] != values[first_rows[row]]]:
            raise BadInput(
                Problem(
                    f"{quote_text(ids[row])} has another value of {quote_text(names[row])} in row "
                    f"{table.row_numbers[first_rows[row]]}. Give each replicate its own ID, or keep one value",
                    table.row_numbers[row],
                )
                for row in conflicts[: limits.MAX_LAYOUT_PROBLEMS]
            )
        location = format_row_numbers([table.row_numbers[row] for row in repeats])
        table.notes.append(f"Skipped {location}: the same specimen, marker and value as an earlier row.")
    return value_rows


def _is_constant(grid: Grid, column: int, first_rows: np.ndarray) -> bool:
    """Whether `column` is not empty, and each cell matches that in its specimen's first row."""
    cells = grid.get_column(column)
    return any(cells) and all(
        text == cells[first_row] or normalize_text(text) == normalize_text(cells[first_row])
        for text, first_row in zip(cells, first_rows.tolist(), strict=True)
    )
