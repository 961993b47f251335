"""Renders a document's tables as a workbook: a list of contents, then one sheet for each table."""

import re
from collections.abc import Iterable

from studyvault.display.blocks import Chart, Section, Table
from studyvault.tables import write_xlsx

# Counts and plain decimals, but nothing that could be a name such as 007.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,2}(,\d{3})*|[1-9]\d{0,9})(\.\d+)?")


def render(sections: Iterable[Section]) -> bytes:
    tables = [
        (section.title, table)
        for section in sections
        for block in section.blocks
        if isinstance(table := block.table if isinstance(block, Chart) else block, Table)
    ]
    sheets = {f"Table {number}": entry for number, entry in enumerate(tables, 1)}
    contents = [[name, title, table.caption, table.note] for name, (title, table) in sheets.items()]
    cells = {
        name: (table.columns, [list(map(_convert_cell, row)) for row in table.rows])
        for name, (_, table) in sheets.items()
    }
    return write_xlsx({"Contents": (["Sheet", "Section", "Table", "Note"], contents), **cells})


def _convert_cell(text: str) -> str | float:
    return float(text.replace(",", "")) if _NUMBER.fullmatch(text) else text.replace("\n", "; ")
