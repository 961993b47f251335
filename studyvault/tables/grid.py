"""Rows and columns as views of a `CellStore`."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from studyvault.tables import limits
from studyvault.tables.arrow_arrays import build_string_array, to_arrow, to_numpy
from studyvault.tables.cells import BLANK_CELL, CELL_SEPARATOR, CellStore
from studyvault.tables.normalization import BLANK_CHARACTERS, clean_text


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells. Selecting from it or transposing it copies no cell."""

    store: CellStore
    row_count: int
    column_count: int
    locate_cells: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Maps row and column indices, which broadcast, to cell indices in `store`."""

    @classmethod
    def from_indices(cls, store: CellStore, indices: np.ndarray) -> Grid:
        """`indices` is a matrix of cell indices in `store`."""
        row_count, column_count = indices.shape
        return cls(store, row_count, column_count, lambda rows, columns: indices[rows, columns])

    def get_indices(self) -> np.ndarray:
        """The index in `store` of every cell, as a matrix."""
        indices = self.locate_cells(np.arange(self.row_count)[:, None], np.arange(self.column_count))
        return indices.astype(np.int32)

    def get_text(self, rows: np.ndarray, columns: np.ndarray) -> list[str]:
        return self.store.get_text(self.locate_cells(rows, columns))

    def get_row(self, row: int) -> list[str]:
        return self.get_text(np.array([row]), np.arange(self.column_count))

    def get_column(self, column: int) -> list[str]:
        return self.get_text(np.arange(self.row_count), np.array([column]))

    def factorize_column(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct texts of `column` in order of appearance, and each row's index among them."""
        cells = self.store.take(self.locate_cells(np.arange(self.row_count), np.array([column])))
        encoded, codes_by_text = cells.dictionary_encode(), dict[str, int]()
        texts = map(clean_text, encoded.dictionary.to_pylist())
        codes = np.array([codes_by_text.setdefault(text, len(codes_by_text)) for text in texts])
        return list(codes_by_text), codes[to_numpy(encoded.indices)]

    def take(self, rows: Sequence[int] | np.ndarray, columns: Sequence[int] | np.ndarray) -> Grid:
        row_indices, column_indices = np.asarray(rows, np.intp), np.asarray(columns, np.intp)

        def locate_cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return self.locate_cells(row_indices[rows], column_indices[columns])

        return Grid(self.store, len(row_indices), len(column_indices), locate_cells)

    def transpose(self) -> Grid:
        return Grid(
            self.store,
            self.column_count,
            self.row_count,
            lambda rows, columns: self.locate_cells(columns, rows),
        )


@dataclass(frozen=True)
class RawSheet:
    """The non-empty rows of a file, before its header is detected. Each array has one element a row."""

    store: CellStore
    row_numbers: np.ndarray
    """As the user's editor shows them."""
    first_cells: np.ndarray
    """The index in `store` of the row's first cell."""
    widths: np.ndarray
    """The number of cells up to the last non-empty one."""
    untrimmed_widths: np.ndarray
    """The number of cells, including the trailing empty ones."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def get_row(self, row: int) -> list[str]:
        return self.store.get_text(self.first_cells[row] + np.arange(self.widths[row]))

    def to_grid(self) -> Grid:
        """A grid as wide as the widest row, with `BLANK_CELL` past the end of shorter rows."""
        store, first_cells, widths = self.store, self.first_cells, self.widths

        def locate_cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return np.where(columns < widths[rows], first_cells[rows] + columns, BLANK_CELL)

        return Grid(store, len(self), int(widths.max()), locate_cells)


class PlainLines(NamedTuple):
    """Lines without quoting. Each ends in a line feed."""

    text: str
    separator: str


class _SplitRows(NamedTuple):
    """A batch's cells. The arrays have one element for each non-empty row, as in `RawSheet`."""

    row_count: int
    cells: Any
    """A `pyarrow.StringArray`. Naming that type here would import pyarrow."""
    row_indices: np.ndarray
    widths: np.ndarray
    untrimmed_widths: np.ndarray


def build_sheet(batches: Iterable[list[str] | PlainLines], max_rows: int) -> RawSheet:
    """Store `batches` and check the size limits. A row in a list is its cells joined by `CELL_SEPARATOR`."""
    store, row_numbers, widths, untrimmed_widths = CellStore(), array("i"), array("i"), array("i")
    row_count = 0
    for batch in batches:
        rows = (
            _split_lines(batch) if isinstance(batch, PlainLines) else _split_rows(build_string_array(batch))
        )
        if len(rows.row_indices):
            limits.check_count(len(row_numbers) + len(rows.row_indices) - limits.MARGIN, max_rows, "rows")
            limits.check_count(rows.widths.max() - limits.MARGIN, limits.MAX_FEATURES, "columns")
            limits.check_count(len(store) - 1 + len(rows.cells), limits.MAX_CELLS, "cells")
            store.append(rows.cells)
            row_numbers.frombytes((row_count + 1 + rows.row_indices).astype(np.int32).tobytes())
            widths.frombytes(rows.widths.tobytes())
            untrimmed_widths.frombytes(rows.untrimmed_widths.tobytes())
        row_count += rows.row_count
        limits.check_count(row_count, max_rows + limits.MAX_EMPTY_ROWS, "rows, with the empty ones")
    first_cells = np.cumsum(widths, dtype=np.int32) - np.asarray(widths) + 1
    return RawSheet(
        store, np.asarray(row_numbers), first_cells, np.asarray(widths), np.asarray(untrimmed_widths)
    )


def _split_lines(lines: PlainLines) -> _SplitRows:
    """Faster than `_split_rows`, to which it leaves a batch in which a line may end in a blank cell."""
    content, separator, line_feed = lines.text.encode(), ord(lines.separator), ord("\n")
    data = np.frombuffer(content, np.uint8)
    cell_ends = np.flatnonzero((data == separator) | (data == line_feed))
    last_cells = np.flatnonzero(data[cell_ends] == line_feed)
    last_bytes = data[cell_ends[last_cells] - 1]
    if ((last_bytes <= ord(" ")) | (last_bytes > ord("~")) | (last_bytes == separator)).any():
        text = lines.text.removesuffix("\n").replace(lines.separator, CELL_SEPARATOR)
        return _split_rows(pc.split_pattern(build_string_array([text]), "\n").values)
    offsets = np.zeros(len(cell_ends) + 1, np.int32)
    offsets[1:] = cell_ends - np.arange(len(cell_ends))
    content = content.translate(None, bytes([separator, line_feed]))
    cells = pa.StringArray.from_buffers(len(cell_ends), pa.py_buffer(offsets), pa.py_buffer(content))
    widths = np.diff(last_cells, prepend=-1).astype(np.int32)
    return _SplitRows(len(widths), cells, np.arange(len(widths)), widths, widths)


def _split_rows(rows: pa.StringArray) -> _SplitRows:
    trimmed = pc.utf8_rtrim(rows, CELL_SEPARATOR + BLANK_CHARACTERS)
    row_indices = np.flatnonzero(to_numpy(pc.binary_length(trimmed)))
    cells = pc.split_pattern(trimmed.take(to_arrow(row_indices)), CELL_SEPARATOR)
    untrimmed_widths = widths = to_numpy(pc.list_value_length(cells))
    if not trimmed.equals(rows):
        untrimmed_widths = to_numpy(pc.count_substring(rows, CELL_SEPARATOR))[row_indices] + 1
    return _SplitRows(len(rows), cells.values, row_indices, widths, untrimmed_widths)
