"""Applies the missing-value codes that a user declares."""

import re
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import numpy as np

from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.table import Table

_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d{1,15})?", re.ASCII)
_BLOCK_CELLS = 1 << 20


def mark_missing_codes(table: Table) -> Table:
    """Mark the cells that match `table.options.missing_values`, and count them in a note.

    An entry is `CODE`, for every column, or `COLUMN=CODE`.
    """
    if not table.options.missing_values:
        return table
    grid, rows = table.grid, np.arange(len(table))[:, None]
    is_missing = np.zeros(len(grid.store), bool)
    for entry in dict.fromkeys(table.options.missing_values):
        name, _, code = entry.rpartition("=")
        column = table.find_column(name) if name else None
        indices = np.array([table.columns.index(column)]) if column else np.arange(grid.column_count)
        is_code = grid.store.match(_build_pattern(code if column else entry))
        counts = Counter[str]()
        for block in np.array_split(indices, 1 + len(indices) * len(table) // _BLOCK_CELLS):
            cells = grid.locate_cells(rows, block)
            is_match = is_code[cells]
            is_missing[cells[is_match]] = True
            block_counts = zip(block.tolist(), is_match.sum(axis=0).tolist(), strict=True)
            counts.update({table.columns[index]: count for index, count in block_counts if count})
        table.notes.append(
            f"Read {quote_text(entry)} as missing in {counts.total():,} of the cells, in {format_list(list(counts))}."
            if counts
            else f"No cell has the missing-value code {quote_text(entry)}."
        )
    return replace(table, is_missing_code=is_missing)


def _build_pattern(code: str) -> str:
    """An RE2 expression for `code`. A number also matches as -999.0, -999,00 and -9.99e+02."""
    code = code.strip().replace("−", "-")
    if not _NUMBER.fullmatch(code):
        literal = "".join(rf"\x{{{ord(character):x}}}" for character in code)
        return rf"(?i)^[\s\pZ]*{literal}[\s\pZ]*$"
    number = Decimal(code.replace(",", ".")).normalize()
    mantissa, exponent = f"{abs(number):e}".split("e")
    plain, mantissa = (
        digits.replace(".", "[.,]") + "0*" if "." in digits else digits + "([.,]0*)?"
        for digits in (f"{abs(number):f}", mantissa)
    )
    sign, exponent_sign = ("[-−]" if value < 0 else r"\+?" for value in (number, int(exponent)))
    return rf"(?i)^[\s\pZ]*{sign}({plain}|{mantissa}e{exponent_sign}0*{abs(int(exponent))})[\s\pZ]*$"
