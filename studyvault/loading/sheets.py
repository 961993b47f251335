"""Sample sheets: tables with one row a specimen, which describe the measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from studyvault.errors import Problem
from studyvault.loading.run_headers import get_run_stem
from studyvault.records.reading import ColumnRole
from studyvault.tables import ReadOptions, SheetChoiceError, Table, read_table
from studyvault.tables.dates import read_dates
from studyvault.tables.detection_limits import fill_limits
from studyvault.tables.formatting import format_option, quote_text
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing
from studyvault.tables.spectra.files import is_spectrum_name

Numbers = Sequence[float | None]
Levels = Sequence[str | None]

_TIME_OF_DAY = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?[\d.]* ?(?:([ap])m)?", re.IGNORECASE)


@dataclass(frozen=True)
class SheetColumns:
    """The role of each column, as the user declares it.

    `case`, `control` and `other` are values of the `outcome` column. Rows whose `split` column equals `train`
    are the training part. `exclude` lists numeric columns that are not features, and `include` those that are,
    whatever they look like. `samples_sheet` is the worksheet of the samples file.
    """

    id: str
    outcome: str
    case: Sequence[str]
    control: Sequence[str] = ()
    other: Sequence[str] = ()
    subject: str | None = None
    batch: str | None = None
    run_order: str | None = None
    covariates: Sequence[str] = ()
    split: str | None = None
    train: str = "train"
    exclude: Sequence[str] = ()
    time: str | None = None
    matched_set: str | None = None
    include: Sequence[str] = ()
    quantity: str | None = None
    samples_sheet: str | None = None

    @property
    def roles(self) -> dict[str, ColumnRole]:
        """The role of each named column, including those in `exclude`."""
        return build_roles(
            unused=self.exclude,
            covariate=self.covariates,
            matched_set=self.matched_set,
            split=self.split,
            run_order=self.run_order,
            batch=self.batch,
            subject=self.subject,
            time=self.time,
            outcome=self.outcome,
            id=self.id,
        )

    @property
    def named(self) -> list[str]:
        """The names of all columns that are used."""
        return [name for name, role in self.roles.items() if role != "unused"]


def build_roles(**names_by_role: str | Sequence[str] | None) -> dict[str, ColumnRole]:
    """Map each name to its keyword, which is a `ColumnRole`. A name that has several keeps the last."""
    return {
        name: cast(ColumnRole, role)
        for role, names in names_by_role.items()
        for name in ([names] if isinstance(names, str) else names or ())
    }


def read_sample_sheet(
    source: Path | bytes,
    options: ReadOptions,
    expected_columns: Sequence[str],
    name: str = "",
    sheet: str | None = None,
) -> Table:
    """The layout options in `options` describe the measurements, so only its other options apply."""
    layout_fields = {"header_row", "layout", "long_id", "long_name", "long_value"}
    sheet_options = ReadOptions(**options.model_dump(exclude=layout_fields) | {"sheet": sheet})
    try:
        return read_table(source, name=name, options=sheet_options, expect=expected_columns)
    except SheetChoiceError as error:
        error.args = (str(error).replace(format_option("sheet"), format_option("samples_sheet")),)
        raise


def read_file_ids(table: Table, id_column: str) -> dict[str, str] | None:
    """Map file names to IDs, using the first column that has a distinct file name of a run in every row."""
    for column in table.columns[:100]:
        names = table.text(column)
        if all(map(is_run_file_name, names)) and len(set(names)) == len(names):
            return dict(zip(names, table.text(id_column), strict=True))
    return None


def is_run_file_name(name: str) -> bool:
    return is_spectrum_name(name) or get_run_stem(name) != name


def read_levels(table: Table, column: str) -> Levels:
    """Read a categorical column, with None for a missing value."""
    return [
        None if level is None or normalize_text(level) in ("na", "n/a", "#n/a", "nan") else level
        for level in table.levels(column)
    ]


def is_date_column(table: Table, column: str) -> bool:
    cells = [cell for cell in table.get_values(column) if not is_missing(cell)][:50]
    return any(2 * len(read_dates(cells, order)[1]) < len(cells) for order in ("day-first", "month-first"))


def _is_time_column(table: Table, column: str) -> bool:
    cells = [cell for cell in table.get_values(column) if not is_missing(cell)][:50]
    return 2 * sum(bool(_TIME_OF_DAY.fullmatch(cell)) for cell in cells) > len(cells)


def _convert_to_days(time: re.Match[str]) -> float:
    hour = int(time[1]) % 12 + 12 * (time[4].lower() == "p") if time[4] else int(time[1])
    return (3600 * hour + 60 * int(time[2]) + int(time[3] or 0)) / 86_400


def _read_times(table: Table, column: str, problems: list[Problem]) -> list[float | None]:
    cells = table.get_values(column)
    times = list(map(_TIME_OF_DAY.fullmatch, cells))
    problems += [
        Problem(f"{quote_text(cell)} is not a time such as 09:50", row, column)
        for cell, time, row in zip(cells, times, table.row_numbers, strict=True)
        if not (time or is_missing(cell))
    ]
    table.notes.append(f"{quote_text(column)} has times without dates, so all were taken to be on one day.")
    return [_convert_to_days(time) if time else None for time in times]


def read_covariate(table: Table, column: str, problems: list[Problem]) -> Numbers | Levels:
    """Read a column as numbers if it has numbers or dates, and otherwise as levels."""
    if table.is_numeric(column) or is_date_column(table, column) or _is_time_column(table, column):
        return read_numbers(table, column, problems)
    return read_levels(table, column)


def read_numbers(table: Table, column: str, problems: list[Problem]) -> Numbers:
    """Read a numeric column. Dates and times are converted to days since the earliest."""
    if _is_time_column(table, column):
        days = _read_times(table, column, problems)
    elif table.is_numeric(column) or not is_date_column(table, column):
        return fill_limits(table.numbers(column, problems)).tolist()
    else:
        times = map(_TIME_OF_DAY.search, table.text(column))
        days = [
            None if day is None else day.toordinal() + (_convert_to_days(time) if time else 0.0)
            for day, time in zip(table.dates(column, problems), times, strict=True)
        ]
    first_day = min((day for day in days if day is not None), default=0)
    return [None if day is None else day - first_day for day in days]
