"""Columns and features in the one form that the tests take, each with the kind that decides its tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan
from typing import Literal, Self

import numpy as np

from analysis.checks import Floats
from studyvault.records.manifest import Column
from studyvault.records.release import Cell
from studyvault.tables.dates import read_dates
from studyvault.tables.detection_limits import fill_limits

# From the fewest tests to the most. An assay is meant to follow the outcome, a code is a feature with few
# values, and a serial is text, a date, an ID or a position in the lab's layout, none of which is a marker.
Kind = Literal["assay", "code", "covariate", "serial"]

MAX_CODE_LEVELS = 12
LAYOUT_WORDS = {"plate", "batch", "run", "order", "well", "rack", "box", "lot", "injection", "position"}
_SERIAL_WORDS = LAYOUT_WORDS | {"date", "day", "year", "id", "serial", "accession", "barcode"}
# The least of a year and a spreadsheet's day number.
_MIN_DATE_NUMBER = 1900


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` has NaN for a missing cell, and for text the level's index in sorted order.

    `is_numeric` is false for such indices. `is_held` marks a variable that teams already have.
    """

    name: str
    kind: Kind
    cells: list[Cell]
    values: Floats
    is_numeric: bool = True
    is_held: bool = False

    @classmethod
    def from_values(cls, name: str, kind: Kind, values: Floats) -> Self:
        return cls(name, kind, [None if isnan(value) else value for value in values.tolist()], values)

    @classmethod
    def from_column(cls, column: Column, *, is_held: bool = False) -> Self:
        cells = column.to_cells()
        kind: Kind = "serial"
        if column.numbers:
            values = fill_limits(column.numbers)
            if not is_serial(column.name, values):
                kind = "assay" if column.role == "comparator" else "covariate"
            return cls(column.name, kind, cells, values, is_held=is_held)
        texts = [level or "" for level in column.levels or []]
        if (days := _parse_days(texts)) is not None:
            return cls(column.name, kind, cells, days, is_held=is_held)
        return cls(column.name, kind, cells, _rank_texts(texts), is_numeric=False, is_held=is_held)

    def iter_encodings(self) -> Iterator[tuple[str, Floats]]:
        """Yield each axis along which a reader could look for a pattern, with its name in a message."""
        yield "levels or ranges", self.values
        if not self.is_numeric:
            yield "last characters", _rank_texts([str(cell or "")[::-1] for cell in self.cells])
        elif self.kind == "serial":
            yield "days of the week", self.values % 7
        else:
            is_rounded = [np.round(self.values, decimals) == self.values for decimals in range(6)]
            yield "numbers of decimals", np.where(np.isnan(self.values), np.nan, np.sum(is_rounded, axis=0))


def split_words(name: str) -> list[str]:
    """Split `name` at punctuation and at camelCase boundaries, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_serial(name: str, values: Floats) -> bool:
    """Whether a column of numbers is named like a date, ID or layout, or has such values."""
    if _SERIAL_WORDS.intersection(split_words(name)):
        return True
    levels, counts = np.unique_counts(values[~np.isnan(values)])
    if len(levels) < 4 or (levels % 1).any():
        return False
    span = levels[-1] - levels[0] + 1
    is_date = levels[0] >= _MIN_DATE_NUMBER and span < levels[0] / 4
    is_sequence = levels[0] == 1 or counts.max() == 1
    return bool(is_date or (is_sequence and 2 * len(levels) >= span and counts.max() <= 2 * counts.mean()))


def is_code(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return len(np.unique_values(present)) <= min(MAX_CODE_LEVELS, len(present) / 2)


def _parse_days(texts: list[str]) -> Floats | None:
    """Return day numbers if nine in ten of the filled cells are dates."""
    dates = max(
        (read_dates(texts, order)[0] for order in ("day-first", "month-first")),
        key=lambda dates: sum(map(bool, dates)),
    )
    if sum(map(bool, dates)) <= 0.9 * sum(map(bool, texts)):
        return None
    return np.array([date.toordinal() if date else np.nan for date in dates], float)


def _rank_texts(texts: list[str]) -> Floats:
    """Return each text's index in sorted order, with S2 before S10, or NaN for a blank."""
    levels = sorted(
        set(texts) - {""}, key=lambda text: (re.sub(r"\d+", lambda m: m[0].zfill(20), text), text)
    )
    indices = {text: index for index, text in enumerate(levels)}
    return np.array([indices.get(text, np.nan) for text in texts], float)
