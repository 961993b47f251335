"""Stores the typed columns of a binary file as text cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from studyvault.tables import limits
from studyvault.tables.cells import CellStore
from studyvault.tables.formats.conversion import Conversion, build_conversion, select_value_labels
from studyvault.tables.formatting import format_list
from studyvault.tables.grid import Grid
from studyvault.tables.workbook import format_cell


@dataclass(frozen=True)
class Variable:
    """A column of a statistics package. None and NaN in `values` are missing."""

    name: str
    values: Sequence[object]
    labels: Mapping[object, str] = field(default_factory=dict)
    missing_values: Sequence[object] = ()
    missing_ranges: Sequence[tuple[float, float]] = ()

    def is_declared_missing(self, value: object) -> bool:
        return value in self.missing_values or (
            isinstance(value, int | float) and any(low <= value <= high for low, high in self.missing_ranges)
        )


def check_frame_size(row_count: int, column_count: int) -> None:
    limits.check_count(row_count, limits.MAX_LONG_ROWS, "rows")
    limits.check_count(column_count - limits.MARGIN, limits.MAX_FEATURES, "columns")
    limits.check_count(row_count * column_count, limits.MAX_CELLS, "cells")


def build_column_grid(store: CellStore, row_count: int, column_count: int) -> Grid:
    """The grid of a `store` that was filled one column after another."""
    return Grid(store, row_count, column_count, lambda rows, columns: 1 + columns * row_count + rows)


def convert_variables(file_format: str, variables: Iterable[Variable]) -> Conversion:
    """Blanks the declared missing values. Rows are numbered from 1, as the packages' viewers show them."""
    store, names, row_count = CellStore(), [], 0
    missing_count, missing_columns, notes = 0, [], list[str]()
    value_labels: dict[str, dict[str, str]] = {}
    for variable in variables:
        cells = list(map(_format_value, variable.values))
        if variable.missing_values or variable.missing_ranges:
            rows = [row for row, value in enumerate(variable.values) if variable.is_declared_missing(value)]
            for row in rows:
                cells[row] = ""
            missing_count += len(rows)
            missing_columns += [variable.name] if rows else []
        if labels := {_format_value(code): label.strip() for code, label in variable.labels.items()}:
            value_labels |= select_value_labels(
                {variable.name: labels}, {variable.name: cells}.__getitem__, notes
            )
        store.add_text(cells)
        names.append(variable.name)
        row_count = len(cells)
    if missing_count:
        notes.append(
            f"Read {missing_count:,} declared missing values as blank, in {format_list(missing_columns)}."
        )
    if value_labels:
        notes.append(f"Either a code or its label names a value of {format_list(list(value_labels))}.")
    grid = build_column_grid(store, row_count, len(names))
    conversion = build_conversion(
        file_format, grid, [(name, None) for name in names], np.arange(row_count) + 1, notes
    )
    return replace(conversion, declarations=replace(conversion.declarations, value_labels=value_labels))


def _format_value(value: object) -> str:
    return "" if value is None or value != value else format_cell(value)
