"""Normalisation and validation of a table's column names."""

import re
from collections.abc import Callable, Sequence

from studyvault.errors import BadInput, Problem
from studyvault.tables import limits
from studyvault.tables.dates import MONTHS
from studyvault.tables.formatting import quote_text
from studyvault.tables.labels import group_indices

_MONTH = "|".join(month[:3] for month in MONTHS)
_DATE = re.compile(
    rf"\d\d?-({_MONTH})(-\d+)?|({_MONTH})-\d\d|\d{{4}}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{4}}",
    re.IGNORECASE,
)
_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d+,\d+([eE][+-]?\d+)?")


def replace_decimal_commas(names: list[str]) -> list[str]:
    """Give features that are named by their m/z the same names under either decimal mark."""
    numeric_names = {name for name in names if "," in name and _DECIMAL_COMMA_NUMBER.fullmatch(name)}
    if len(numeric_names) < 3:
        return names
    return [name.replace(",", ".") if name in numeric_names else name for name in names]


def check_column_names(names: Sequence[str], locate_name: Callable[[int], tuple[int, str]]) -> None:
    """Raise BadInput for `names` that are dates or repeated.

    `locate_name` maps an index in `names` to the row number and column letters of its cell.
    """
    date_message = "is a date. A spreadsheet makes these of names such as SEPT9: type the name again, as text"
    errors = [(index, date_message) for index, name in enumerate(names) if _DATE.fullmatch(name)]
    if len(set(names)) < len(names):
        for first, *repeats in group_indices(names).values():
            if repeats:
                row, column = locate_name(first)
                errors += [(index, f"is also in cell {column}{row}. Rename one of them") for index in repeats]
    problems = []
    for index, message in sorted(errors)[: limits.MAX_LAYOUT_PROBLEMS]:
        row, column = locate_name(index)
        problems.append(Problem(f"the name {quote_text(names[index])} in cell {column}{row} {message}", row))
    if problems:
        raise BadInput(problems)
