"""Formatting of cells, rows and options in messages about a file."""

from collections.abc import Sequence

from studyvault.records.option_names import format_option as format_option

_MAX_QUOTED_LENGTH = 60


def quote_text(text: str) -> str:
    """`text` in quotation marks, truncated, and with a space for each unprintable character."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " for char in text[: _MAX_QUOTED_LENGTH + 1])
    return f"“{text}”" if len(text) <= _MAX_QUOTED_LENGTH else f"“{text[: _MAX_QUOTED_LENGTH - 3]}…”"


def format_list(items: Sequence[object], max_items: int = 10) -> str:
    """Such as “a”, “b” and 3 more. Strings are quoted."""
    parts = [quote_text(item) if isinstance(item, str) else str(item) for item in items[:max_items]]
    if len(items) > max_items:
        parts.append(f"{len(items) - max_items:,} more")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def format_row_numbers(numbers: Sequence[int], unit: str = "row") -> str:
    return f"{unit}{'s' * (len(numbers) > 1)} {format_list(numbers)}"


def format_column_letters(index: int) -> str:
    """A spreadsheet's name for the column at `index`: A for 0, and AA for 26."""
    return (format_column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
