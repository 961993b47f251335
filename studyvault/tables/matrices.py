"""Bulk conversion of cells to floats, without a Python object for each cell."""

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from studyvault.tables.arrow_arrays import build_string_array, to_numpy
from studyvault.tables.grid import Grid

# Small enough for the intermediate arrays to stay in the CPU cache.
_BLOCK_CELLS = 1 << 15
# NumPy is slow along a short last axis, so a narrower table is read by column.
_MIN_BLOCK_WIDTH = 16
# The common spellings of a missing value. `numbers.parse_number` recognises the others.
_MISSING_VALUES = ["", "NA", "NaN"]
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def parse_plain_numbers(grid: Grid, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Parse the cells that are finite numbers with no limit mark or thousands separator.

    `decimal_mark` is "." or ",", or "" if it is unknown, in which case a cell with either mark is not parsed.
    Returns the matrix, with NaN in every other cell, and a mask of the columns in which such a cell is not
    one of `_MISSING_VALUES`. Those columns need `numbers.read_numbers`.
    """
    values = np.empty((grid.row_count, grid.column_count))
    has_unparsed_cells = np.zeros(grid.column_count, bool)
    block_width = min(grid.column_count, _BLOCK_CELLS) if grid.column_count >= _MIN_BLOCK_WIDTH else 1
    are_all_plain = decimal_mark == "."
    block_height = _BLOCK_CELLS // block_width
    for top in range(0, grid.row_count, block_height):
        rows = np.arange(top, min(top + block_height, grid.row_count))
        for left in range(0, grid.column_count, block_width):
            columns = np.arange(left, min(left + block_width, grid.column_count))
            indices = grid.locate_cells(rows[:, None], columns)
            cells = grid.store.take(indices.ravel())
            # A cast that fails is slow, so it is not tried again.
            block = _cast_finite_numbers(cells) if are_all_plain else None
            if block is None:
                are_all_plain = False
                block, is_unparsed = _parse_cells(cells, decimal_mark)
                has_unparsed_cells[columns] |= is_unparsed.reshape(indices.shape).any(axis=0)
            values[top : top + block_height, left : left + block_width] = block.reshape(indices.shape)
    return values, has_unparsed_cells


def _cast_finite_numbers(cells: pa.StringArray) -> np.ndarray | None:
    """The values, or None unless every cell is a finite number as it stands."""
    try:
        values = to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def _parse_cells(cells: pa.StringArray, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and a mask of the cells that are neither plain numbers nor in `_MISSING_VALUES`."""
    cells = pc.ascii_trim_whitespace(cells)
    if decimal_mark != ".":
        # A point may be a thousands separator here, so it must fail the cast.
        cells = pc.replace_substring(cells, ".", "?")
    if decimal_mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    is_missing = pc.is_in(cells, build_string_array(_MISSING_VALUES))
    nan = build_string_array(["nan"])[0]
    try:
        floats = (pc.if_else(is_missing, nan, cells) if is_missing.true_count else cells).cast(pa.float64())
    except pa.ArrowInvalid:
        # One invalid cell fails the whole cast. Matching takes three times as long, so it is not tried first.
        floats = pc.if_else(pc.match_substring_regex(cells, _PLAIN_NUMBER), cells, nan).cast(pa.float64())
    values = to_numpy(floats)
    is_finite = np.isfinite(values)
    return np.where(is_finite, values, np.nan), ~is_finite & ~to_numpy(is_missing)
