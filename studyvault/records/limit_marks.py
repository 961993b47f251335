"""The cells of a matrix that lie beyond a detection limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from studyvault.records.base import Measured

BELOW, ABOVE = -1, 1
_STORED_DTYPE = np.dtype([("rows", "<u4"), ("columns", "<u4"), ("sides", "i1"), ("values", "<f8")])
_FIELD_DTYPES = {"rows": np.intp, "columns": np.intp, "sides": np.int8, "values": np.float64}

Indices = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class LimitMarks:
    """Parallel arrays with one element a marked cell, which the constructor sorts by row and then column.

    `sides` holds `BELOW` or `ABOVE`. `values` holds the limit as the lab gave it, or NaN for `< LOD`.
    """

    rows: np.ndarray
    columns: np.ndarray
    sides: np.ndarray
    values: np.ndarray

    def __post_init__(self) -> None:
        arrays = {name: np.asarray(getattr(self, name), dtype) for name, dtype in _FIELD_DTYPES.items()}
        if {array.shape for array in arrays.values()} != {(arrays["rows"].size,)}:
            raise ValueError("rows, columns, sides and values must be vectors of one length")
        order = np.lexsort((arrays["columns"], arrays["rows"]))
        for name, array in arrays.items():
            object.__setattr__(self, name, array[order])
        if (np.abs(self.sides) != 1).any():
            raise ValueError(f"sides must hold only {BELOW} and {ABOVE}")
        if np.isinf(self.values).any():
            raise ValueError("values must not hold an infinite limit")
        if ((np.diff(self.rows) == 0) & (np.diff(self.columns) == 0)).any():
            raise ValueError("rows and columns must not name a cell twice")

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def from_measured(cls, measured: Measured, column: int = 0) -> Self:
        """The marks of `measured`, as the column with index `column` of a matrix."""
        rows = measured.below + measured.above
        return cls(
            np.array(rows),
            np.full(len(rows), column),
            np.repeat([BELOW, ABOVE], [len(measured.below), len(measured.above)]),
            np.array([measured.values[row] for row in rows], float),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[LimitMarks]) -> Self | None:
        """The marks of all `parts`, or None if there is none."""
        if not any(parts):
            return None
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _FIELD_DTYPES))

    def take_rows(self, rows: Indices) -> LimitMarks:
        """The marks of `matrix[rows]`. An index may repeat."""
        marks, new_rows = _match_indices(self.rows, rows)
        return LimitMarks(new_rows, self.columns[marks], self.sides[marks], self.values[marks])

    def take_columns(self, columns: Indices) -> LimitMarks:
        """The marks of `matrix[:, columns]`. An index may repeat."""
        marks, new_columns = _match_indices(self.columns, columns)
        return LimitMarks(self.rows[marks], new_columns, self.sides[marks], self.values[marks])

    def get_row_slice(self, row: int) -> slice:
        """The slice of the arrays that holds the marks of `row`."""
        return slice(*np.searchsorted(self.rows, [row, row + 1]))

    def group_by_column(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each marked column with the indices of its marks in the arrays."""
        order = np.argsort(self.columns, kind="stable")
        columns, starts = np.unique(self.columns[order], return_index=True)
        return zip(columns.tolist(), np.split(order, starts)[1:], strict=True)

    def to_bytes(self) -> bytes:
        """Equal marks give equal bytes: NaN and zero have one bit pattern each."""
        records = np.empty(len(self), _STORED_DTYPE)
        records["rows"], records["columns"], records["sides"] = self.rows, self.columns, self.sides
        records["values"] = np.where(np.isnan(self.values), np.nan, self.values + 0.0)
        return records.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        records = np.frombuffer(data, _STORED_DTYPE)
        return cls(*(records[name] for name in _FIELD_DTYPES))


def _match_indices(mark_indices: np.ndarray, selected: Indices) -> tuple[np.ndarray, np.ndarray]:
    """All pairs (i, j) with `mark_indices[i] == selected[j]`, as two arrays."""
    order = np.argsort(mark_indices, kind="stable")
    starts, stops = (np.searchsorted(mark_indices[order], selected, side) for side in ("left", "right"))
    counts = stops - starts
    offsets = np.repeat(stops - np.cumsum(counts), counts)
    return order[np.arange(counts.sum()) + offsets], np.repeat(np.arange(len(counts)), counts)
