"""The result of `read_table`: one row a specimen, with every cell still text."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import numpy as np

from studyvault.errors import Problem, Refusal
from studyvault.records.base import Measured
from studyvault.records.limit_marks import LimitMarks
from studyvault.records.manifest import Outcome
from studyvault.records.read_options import ReadOptions
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.dates import read_dates
from studyvault.tables.declarations import Declarations
from studyvault.tables.detection_limits import fill_marked_cells
from studyvault.tables.formatting import format_list, format_row_numbers, quote_text
from studyvault.tables.grid import Grid
from studyvault.tables.labels import CellErrors, group_indices, list_id_errors, read_levels, read_outcomes
from studyvault.tables.matrices import parse_plain_numbers
from studyvault.tables.normalization import clean_text, normalize_text
from studyvault.tables.numbers import (
    DecimalMarkResolver,
    build_measured,
    classify_cell,
    infer_decimal_marks,
    parse_number,
    read_numbers,
)
from studyvault.tables.sentinels import list_sentinel_problems
from studyvault.tables.stars import detect_star_side

_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000, 24
# A prime, so that a sample covers all columns.
_SAMPLE_STRIDE = 1_000_003
_MAX_PROBLEMS = 100_000


@dataclass(eq=False, repr=False)
class Table:
    """A table whose columns are converted on demand, by accessors named after the type that they return.

    `text` and `levels` cannot fail. `ids`, `outcomes`, `dates`, `numbers` and `matrix` append each invalid cell
    to `problems`, and their result must not be used if they appended any.
    """

    columns: list[str]
    row_numbers: Sequence[int]
    """As the user's editor shows them. In a transposed file, they count its columns."""
    grid: Grid
    options: ReadOptions
    separator: str | None
    """None for a workbook."""
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    locate_in_file: Callable[[int, int], tuple[int, str]] | None = None
    """Maps a row and a column index to the row number and column name in a long or transposed file."""
    declarations: Declarations = field(default_factory=Declarations)
    is_missing_code: np.ndarray | None = None
    """For each cell of `grid.store`, whether it has a declared missing-value code. Only `text` and `ids` keep it."""

    def __len__(self) -> int:
        return self.grid.row_count

    def find_column(self, name: str) -> str | None:
        """The file's spelling of the column `name`, ignoring letter case and spacing, or None."""
        if name in self._column_indices:
            return name
        matches = [self.columns[index] for index in self._indices_by_key.get(normalize_text(name), [])]
        if len(matches) < 2:
            return matches[0] if matches else None
        if clean_text(name) in matches:
            return clean_text(name)
        raise Refusal(
            f"The column {quote_text(name)} could be any of {format_list(matches)}.",
            code="ambiguous_column",
            column=name,
            matches=matches,
        )

    def require_column(self, name: str) -> str:
        """As `find_column`, but raises a Refusal if there is no such column."""
        if (column := self.find_column(name)) is not None:
            return column
        suggestion = next(iter(get_close_matches(name, self.columns[:2_000], n=1)), None)
        hint = f" Did you mean {quote_text(suggestion)}?" if suggestion else ""
        raise Refusal(
            f"The file has no column {quote_text(name)}.{hint} Its columns are {format_list(self.columns, 20)}.",
            code="column_not_found",
            column=name,
            suggestion=suggestion,
        )

    def get_row(self, index: int) -> list[str]:
        return self.grid.get_row(index)

    def get_first_rows(self, count: int = 10) -> list[list[str]]:
        return [self.get_row(index) for index in range(min(count, len(self)))]

    def take_rows(self, rows: Sequence[int]) -> Self:
        """The table of these rows. It shares `notes` with this one."""
        locate = self.locate_in_file
        return replace(
            self,
            row_numbers=[self.row_numbers[row] for row in rows],
            grid=self.grid.take(rows, np.arange(self.grid.column_count)),
            locate_in_file=locate and (lambda row, column: locate(rows[row], column)),
        )

    def transpose(self, columns: Sequence[str], row_names: list[str]) -> Self:
        """A table with one row for each of `columns`, and one column for each row, named by `row_names`."""
        indices = [self._get_column_index(column) for column in columns]
        return replace(
            self,
            columns=row_names,
            row_numbers=[index + 1 for index in indices],
            grid=self.grid.take(np.arange(len(self)), indices).transpose(),
            locate_in_file=lambda row, column: (self.row_numbers[column], columns[row]),
            declarations=Declarations(self.declarations.file_format),
        )

    def is_numeric(self, column: str) -> bool:
        """Whether at least half of the non-missing cells are numbers, so that a typing error hides no marker."""
        index = self._get_column_index(column)
        if self.columns[index] in self.declarations.value_labels:
            return False  # Its numbers are the codes of categories.
        if self._is_sample_numeric[index]:
            return True
        unparsed_rows = np.flatnonzero(np.isnan(self._parse_plain_numbers([index])[0]))
        counts = Counter({"number": len(self) - len(unparsed_rows)})
        for text, count in Counter(self._value_grid.get_text(unparsed_rows, np.array([index]))).items():
            counts[classify_cell(text)] += count
        # Limit marks beside other text, with no measured value, are categories such as <=20, 20-50 and >50.
        number_count = counts["number"] + (counts["limit"] if counts["number"] or not counts["text"] else 0)
        return number_count >= max(1, counts["text"])

    def text(self, column: str) -> list[str]:
        return self.grid.get_column(self._get_column_index(column))

    def get_values(self, column: str) -> list[str]:
        """As `text`, but with a blank for each declared missing-value code."""
        return self._value_grid.get_column(self._get_column_index(column))

    def ids(self, column: str, problems: list[Problem]) -> list[str]:
        cells = self.text(column)
        self._append_problems(list_id_errors(cells, self._format_rows), column, problems)
        return cells

    def levels(self, column: str) -> list[str | None]:
        return read_levels(
            self.declarations.apply_labels(self.require_column(column), self.get_values(column))
        )

    def outcomes(
        self,
        column: str,
        problems: list[Problem],
        *,
        case: Sequence[str],
        control: Sequence[str] = (),
        other: Sequence[str] = (),
    ) -> list[Outcome]:
        column = self.require_column(column)
        cells = self.declarations.apply_labels(column, self.get_values(column))
        case, control, other = (self.declarations.resolve_labels(column, v) for v in (case, control, other))
        outcomes, errors = read_outcomes(cells, self._format_rows, case, control, other)
        self._append_problems(errors, column, problems)
        return outcomes

    def dates(self, column: str, problems: list[Problem]) -> list[date | None]:
        dates, errors = read_dates(self.get_values(column), self.options.date_order)
        self._append_problems(errors, column, problems)
        return dates

    def numbers(self, column: str, problems: list[Problem]) -> Measured:
        values, has_unparsed_cells = self._parse_plain_numbers([self._get_column_index(column)])
        if has_unparsed_cells[0]:
            measured = self._parse_remaining_cells(column, values[:, 0], problems)
            values[:, 0] = np.array(measured.values, float)
            values[measured.below + measured.above] = np.nan
        else:
            measured = build_measured(values[:, 0], [], [])
        problems += list_sentinel_problems(
            values, [self.require_column(column)], self.options.measured_values
        )
        return measured

    def matrix(self, columns: Sequence[str], problems: list[Problem]) -> np.ndarray:
        """The values of `read_marked_matrix`, for a caller that needs no limit marks."""
        return self.read_marked_matrix(columns, problems)[0]

    def read_marked_matrix(
        self, columns: Sequence[str], problems: list[Problem]
    ) -> tuple[np.ndarray, LimitMarks | None]:
        """One row a specimen, with NaN for a missing value and a fill in each marked cell, and the marks."""
        column_marks = []
        values, has_unparsed_cells = self._parse_plain_numbers(list(map(self._get_column_index, columns)))
        for index in np.flatnonzero(has_unparsed_cells).tolist():
            if len(problems) > _MAX_PROBLEMS:
                break
            measured = self._parse_remaining_cells(columns[index], values[:, index], problems)
            values[:, index] = np.array(measured.values, float)
            if measured.below or measured.above:
                column_marks.append(LimitMarks.from_measured(measured, index))
                values[measured.below + measured.above, index] = np.nan
        problems += list_sentinel_problems(values, columns, self.options.measured_values)
        limits = LimitMarks.concatenate(column_marks)
        fill_marked_cells(values, limits)
        return values, limits

    def _parse_plain_numbers(self, column_indices: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        grid = self._value_grid.take(np.arange(len(self)), column_indices)
        return parse_plain_numbers(grid, self._decimal_resolver.default_mark)

    def _parse_remaining_cells(
        self, column: str, plain_values: np.ndarray, problems: list[Problem]
    ) -> Measured:
        index = np.array([self._get_column_index(column)])
        measured, errors = read_numbers(
            plain_values,
            lambda rows: self._value_grid.get_text(rows, index),
            self._decimal_resolver,
            self._star_side,
        )
        self._append_problems(errors, column, problems)
        return measured

    def _get_column_index(self, column: str) -> int:
        return self._column_indices[self.require_column(column)]

    def _format_rows(self, indices: Sequence[int]) -> str:
        unit = "column" if self.options.layout == "transposed" else "row"
        return format_row_numbers([self.row_numbers[index] for index in indices], unit)

    def _append_problems(self, errors: CellErrors, column: str, problems: list[Problem]) -> None:
        column = self.require_column(column)
        for row, message in errors:
            if row is None:
                problems.append(Problem(message, column=column))
            elif self.locate_in_file:
                problems.append(Problem(message, *self.locate_in_file(row, self._column_indices[column])))
            else:
                problems.append(Problem(message, self.row_numbers[row], column))

    @cached_property
    def _value_grid(self) -> Grid:
        grid, is_missing_code = self.grid, self.is_missing_code
        if is_missing_code is None:
            return grid

        def locate_cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            cells = grid.locate_cells(rows, columns)
            return np.where(is_missing_code[cells], BLANK_CELL, cells)

        return replace(grid, locate_cells=locate_cells)

    @cached_property
    def _column_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.columns)}

    @cached_property
    def _indices_by_key(self) -> dict[str, list[int]]:
        return group_indices([normalize_text(name) for name in self.columns])

    @cached_property
    def _is_sample_numeric(self) -> np.ndarray:
        """For each column, whether over three quarters of some evenly spaced rows are plain numbers."""
        rows = np.unique(np.linspace(0, len(self) - 1, _SAMPLE_ROWS).astype(int))
        sample = self._value_grid.take(rows, np.arange(self.grid.column_count))
        values, _ = parse_plain_numbers(sample, self._decimal_resolver.default_mark)
        return 4 * np.isnan(values).sum(axis=0) < len(values)

    @cached_property
    def _decimal_resolver(self) -> DecimalMarkResolver:
        cell_count = len(self) * self.grid.column_count
        stride = _SAMPLE_STRIDE if cell_count > _SAMPLE_CELLS else 1
        sample = np.arange(min(cell_count, _SAMPLE_CELLS)) * stride % cell_count
        cells = self.grid.get_text(*np.divmod(sample, self.grid.column_count))
        file_marks = infer_decimal_marks(map(parse_number, set(cells)))
        return DecimalMarkResolver(self.options.decimal, file_marks, self.separator)

    @cached_property
    def _star_side(self) -> str | None:
        return detect_star_side(self.grid.store)
