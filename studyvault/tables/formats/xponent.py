"""Luminex xPONENT exports: one block of wells for each data type."""

from dataclasses import replace

from studyvault.tables.declarations import DeclaredRole
from studyvault.tables.formats.conversion import Column, Conversion, build_damage_refusal, select_cells
from studyvault.tables.formatting import quote_text
from studyvault.tables.grid import RawSheet
from studyvault.tables.sheet_choice import select_sheet

_FORMAT = "Luminex xPONENT export"
_QUANTITIES = {"Median", "Net MFI", "Avg Net MFI", "Result", "Avg Result", "Mean", "Trimmed Mean"}
_ROLES: dict[str, DeclaredRole] = {
    "Sample": "id",
    "Location": "bookkeeping",
    "Total Events": "bookkeeping",
    "Notes": "bookkeeping",
}


def convert_xponent(sheet: RawSheet, first_cells: list[str], data_type: str | None) -> Conversion | None:
    if (
        "Program" not in first_cells
        or "xponent" not in str(sheet.get_row(first_cells.index("Program"))).lower()
    ):
        return None
    labels = sheet.to_grid().get_column(0)
    if labels.count("Program") > 1:
        raise build_damage_refusal(_FORMAT, "it joins several exports. Give one, or one table of all wells")
    boundaries = [row for row, label in enumerate(labels) if label in ("DataType:", "-- CRC --")]
    blocks = {
        "".join(sheet.get_row(start)[1:2]): range(start + 1, end)
        for start, end in zip(boundaries, [*boundaries[1:], len(sheet)], strict=False)
        if end - start > 2 and "Sample" in sheet.get_row(start + 1)[:2]
    }
    quantities = [name for name in blocks if name in _QUANTITIES]
    if not quantities:
        raise build_damage_refusal(_FORMAT, "it has no block of medians, net MFI or results")
    data_type = select_sheet(data_type, quantities, f"The {_FORMAT} holds several quantities.")
    header, *rows = blocks[data_type]
    columns: dict[int, Column] = {
        index: (name, _ROLES.get(name, "feature")) for index, name in enumerate(sheet.get_row(header))
    }
    notes = [f"Read the data type {quote_text(data_type)}."]
    return replace(select_cells(_FORMAT, sheet, header, rows, columns, notes), sheets=quantities)
