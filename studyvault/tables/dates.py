"""Reader for a column of dates. One order of day and month applies to the whole column."""

import re
from collections.abc import Sequence
from datetime import date

from studyvault.tables.formatting import format_option, quote_text
from studyvault.tables.labels import CellErrors
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_ORDERS = ("day-first", "month-first")
_TIME_SUFFIX = re.compile(
    r"(?:t|,? )\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?$"
)
_DATE_FIELDS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\d+)\.?|((?:19|20)\d\d)(\d\d)(\d\d)", re.ASCII)


def read_dates(cells: Sequence[str], order: str | None) -> tuple[list[date | None], CellErrors]:
    """`order` is "day-first" or "month-first". If it is None, it is inferred from the cells that fit only one."""
    candidates = {text: _parse_date(text) for text in dict.fromkeys(cells) if not is_missing(text)}
    if order is None:
        # For each order, the first cell that fits no other.
        evidence = {min(dates): text for text, dates in reversed(candidates.items()) if len(dates) == 1}
        ambiguous = next((text for text, dates in candidates.items() if len(set(dates.values())) > 1), None)
        if len(evidence) > 1:
            day_first, month_first = (evidence[name] for name in _ORDERS)
            message = f"{quote_text(day_first)} has the day first, but {quote_text(month_first)} has the month first"
            return [None] * len(cells), [(max(cells.index(day_first), cells.index(month_first)), message)]
        if ambiguous and not evidence:
            message = (
                f"does {quote_text(ambiguous)} have the day or the month first? "
                f"Say so with {format_option('date_order')}"
            )
            return [None] * len(cells), [(cells.index(ambiguous), message)]
        order = min(evidence, default=_ORDERS[0])
    errors: CellErrors = []
    for row, text in enumerate(cells):
        if text in candidates and order not in candidates[text]:
            expected = (
                f"a {order} date" if candidates[text] else "a date with a four-digit year, such as 2020-05-13"
            )
            is_serial = len(text) == 5 and text.isdigit()
            hint = ". If it is a spreadsheet's day number, format the cell as a date" if is_serial else ""
            errors.append((row, f"{quote_text(text)} is not {expected}{hint}"))
    return [candidates[text].get(order) if text in candidates else None for text in cells], errors


def _parse_date(text: str) -> dict[str, date]:
    """The date that `text` denotes under each order for which it is valid."""
    match = _DATE_FIELDS.fullmatch(_TIME_SUFFIX.sub("", normalize_text(text)))
    if not match:
        return {}
    first, second, third = filter(None, match.groups())
    if first.isdigit() and len(first) == 4:
        fields_by_order = dict.fromkeys(_ORDERS, (first, second, third))
    elif first.isdigit() and second.isdigit():
        fields_by_order = {"day-first": (third, second, first), "month-first": (third, first, second)}
    else:
        fields_by_order = dict.fromkeys(
            _ORDERS, (third, second, first) if first.isdigit() else (third, first, second)
        )
    return {order: value for order, fields in fields_by_order.items() if (value := _build_date(*fields))}


def _build_date(year: str, month: str, day: str) -> date | None:
    """`month` is a number, or at least three letters of an English name. None if the date is invalid."""
    month_number = next(
        (number for number, name in enumerate(MONTHS, 1) if len(month) > 2 and name.startswith(month)), month
    )
    try:
        return date(int(year), int(month_number), int(day)) if len(year) == 4 else None
    except ValueError, OverflowError:
        return None
