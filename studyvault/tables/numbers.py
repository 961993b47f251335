"""Reader for a column of numbers: decimal marks, thousands separators, missing values and limit marks."""

import math
import re
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from studyvault.records.base import Measured
from studyvault.tables.formatting import format_option, quote_text
from studyvault.tables.labels import CellErrors
from studyvault.tables.normalization import normalize_text
from studyvault.tables.stars import find_implausible_stars

_MISSING_VALUES = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing", "not available"}
    | {".", "-", "--", "---", "–", "—", "?", "***"}
)
_LIMIT_NAME = r"(?:[lu]?l?o[dq]|l?dl|mdl|oor|min|max|range)"
_LIMITS_WITHOUT_VALUE = {
    "<": re.compile(rf"(?:<=?|≤|below) ?{_LIMIT_NAME}|oor ?<|bl?o?q|bql|bdl|blo?d|not detected"),
    ">": re.compile(rf"(?:>=?|≥|above) ?{_LIMIT_NAME}|oor ?>|alo?q|aql"),
}
_PREFIX_AND_DIGITS = re.compile(r"(<=?|>=?|≤|≥|\*\*?)? ?(.*)")
_SIDES_BY_PREFIX = {
    None: "",
    "<": "<",
    "<=": "<",
    "≤": "<",
    ">": ">",
    ">=": ">",
    "≥": ">",
    "**": ">",
    "*": "*",
}
_NUMBERS_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, thousands in (".,", ",.")
}


class ParsedNumber(NamedTuple):
    """`values` has the cell's value under each decimal mark that fits it. `side` is "<", ">", "*" or ""."""

    values: dict[str, float]
    side: str = ""


def parse_number(text: str) -> ParsedNumber | None:
    """None if `text` is not a number. A missing value, or a limit mark such as `< LOD`, has no `values`."""
    text = normalize_text(text).replace("−", "-")
    if text in _MISSING_VALUES:
        return ParsedNumber({})
    match = _PREFIX_AND_DIGITS.fullmatch(text)
    assert match is not None
    side, digits = _SIDES_BY_PREFIX[match[1]], match[2]
    values = {
        mark: float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", "."))
        for mark, pattern in _NUMBERS_BY_DECIMAL_MARK.items()
        if pattern.fullmatch(digits)
    }
    if values:
        return ParsedNumber(values, side)
    return next(
        (
            ParsedNumber({}, side)
            for side, pattern in _LIMITS_WITHOUT_VALUE.items()
            if pattern.fullmatch(text)
        ),
        None,
    )


def is_missing(text: str) -> bool:
    return normalize_text(text) in _MISSING_VALUES


def is_number(text: str) -> bool:
    return classify_cell(text) in ("number", "limit")


def classify_cell(text: str) -> Literal["number", "limit", "missing", "text"]:
    if (number := parse_number(text)) is None:
        return "number" if _is_infinite(text) else "text"
    return "limit" if number.side else "number" if number.values else "missing"


def infer_decimal_marks(numbers: Iterable[ParsedNumber | None]) -> set[str]:
    """The decimal marks of the unambiguous `numbers`: 1,5 implies a comma, and 1,234 implies nothing."""
    return {mark for number in numbers if number and len(number.values) == 1 for mark in number.values}


@dataclass(frozen=True)
class DecimalMarkResolver:
    """Decides the decimal mark of the cells that fit both marks, from what is known of their file."""

    option: str | None
    """`ReadOptions.decimal`."""
    file_marks: set[str]
    """`infer_decimal_marks` of a sample of the file's cells."""
    separator: str | None
    """None for a workbook, whose numeric cells are read with a point whatever the spreadsheet displayed."""

    def resolve_mark(
        self, cell_mark: str, column_marks: Set[str] = frozenset(), groups_thousands: bool = False
    ) -> str | None:
        """The decimal mark for a cell such as 1,234, whose only mark is `cell_mark`. None if it is ambiguous.

        `column_marks` is `infer_decimal_marks` of the cell's column, and `groups_thousands` says whether
        `cell_mark` is a thousands separator in another of its cells.
        """
        if self.option:
            return "." if cell_mark == "." and self.separator is None else self.option
        if column_marks:
            is_certain = column_marks == {cell_mark} or (
                groups_thousands and len(column_marks) == 1 and (cell_mark == "," or self.separator)
            )
            return min(column_marks) if is_certain else None
        if cell_mark == "." and (
            self.separator in (None, ",") or (self.separator != ";" and not self.file_marks)
        ):
            return cell_mark
        return cell_mark if self.file_marks == {cell_mark} else None

    @property
    def default_mark(self) -> str:
        """The mark that is decimal in a column with no contrary evidence, or "" if neither is."""
        return next((mark for mark in ".," if self.resolve_mark(mark) == mark), "")


def read_numbers(
    plain_values: np.ndarray,
    get_text: Callable[[np.ndarray], list[str]],
    resolver: DecimalMarkResolver,
    star_side: str | None,
) -> tuple[Measured, CellErrors]:
    """Complete a column from `parse_plain_numbers` by parsing the cells that are NaN in `plain_values`.

    `get_text` returns the column's cells at some row indices. `star_side` comes from `detect_star_side`.
    """
    rows = np.flatnonzero(np.isnan(plain_values))
    cells = get_text(rows)
    if any(mark in cell for cell in set(cells) for mark in ".," if mark != resolver.default_mark):
        # The other mark makes the plain numbers ambiguous too.
        rows = np.arange(len(plain_values))
        cells = get_text(rows)
    numbers = {cell: parse_number(cell) for cell in set(cells)}
    cell_values, messages = _resolve_values(numbers, resolver)
    values, sides = plain_values.copy(), np.full(len(plain_values), "")
    values[rows] = [cell_values[cell] for cell in cells]
    sides[rows] = [number.side if (number := numbers[cell]) else "" for cell in cells]
    errors: CellErrors = [
        (row, messages[cell]) for row, cell in zip(rows.tolist(), cells, strict=True) if cell in messages
    ]
    if star_side is None and len(star_rows := find_implausible_stars(values, sides)):
        advice = "is too high for its star to mean “below the limit”. Write < or > in place of the star"
        errors += [
            (row, f"{quote_text(cell)} {advice}")
            for row, cell in zip(star_rows.tolist(), get_text(star_rows), strict=True)
        ]
    sides[sides == "*"] = "<" if star_side is None else star_side
    below, above = (np.flatnonzero(sides == side).tolist() for side in "<>")
    return build_measured(values, below, above), errors


def build_measured(values: np.ndarray, below: list[int], above: list[int]) -> Measured:
    """A `Measured` with None for each NaN in `values`. It skips pydantic's validation, for speed."""
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return Measured.model_construct(values=cells.tolist(), below=below, above=above)


def _resolve_values(
    numbers: dict[str, ParsedNumber | None], resolver: DecimalMarkResolver
) -> tuple[dict[str, float], dict[str, str]]:
    """The value, or NaN, of each distinct cell of a column, and an error message for each invalid one."""
    column_marks = infer_decimal_marks(numbers.values())
    thousands_marks = {
        mark
        for cell, number in numbers.items()
        if number and number.values
        for mark in ".,"
        if mark in cell and mark not in number.values
    }
    values, messages = dict.fromkeys(numbers, math.nan), {}
    for cell, number in numbers.items():
        if number is None:
            messages[cell] = _describe_invalid_number(cell)
            continue
        candidates = sorted(set(number.values.values()), key=abs)
        if len(candidates) > 1:
            cell_mark = "." if "." in cell else ","
            if mark := resolver.resolve_mark(cell_mark, column_marks, cell_mark in thousands_marks):
                values[cell] = number.values[mark]
            else:
                messages[cell] = (
                    f"{quote_text(cell)} could be {candidates[0]:g} or {candidates[1]:g}. "
                    f"Say which mark is the decimal one with {format_option('decimal')}"
                )
        elif candidates and math.isinf(candidates[0]):
            messages[cell] = f"{quote_text(cell)} is infinite"
        elif candidates:
            values[cell] = candidates[0]
    return values, messages


def _is_infinite(text: str) -> bool:
    return normalize_text(text).lstrip("+-−") in ("inf", "infinity", "∞")


def _describe_invalid_number(text: str) -> str:
    if _is_infinite(text):
        return f"{quote_text(text)} is infinite"
    if normalize_text(text) in ("nd", "n.d.", "n/d"):
        return (
            f"{quote_text(text)} could mean not detected or not done. Write “< LOD” or leave the cell empty"
        )
    if text.startswith("#") and text.endswith(("!", "?")):
        return f"{quote_text(text)} is the error of a spreadsheet formula, not a number"
    if text.endswith("%"):
        return f"{quote_text(text)} is a percentage. Write the number alone, on the scale that you mean"
    return f"{quote_text(text)} is not a number"
