"""Compares two versions of a released table."""

from studyvault.display import Block, Paragraph, Table
from studyvault.records.release import Cell, Sheet

MAX_LISTED_CELLS = 500


def describe_sheet_changes(old: Sheet, new: Sheet) -> list[Block]:
    """A removed row or column is only named, since it may have been withdrawn."""
    blocks: list[Block] = []
    for label, names, other_names in (
        ("Codes removed, which you must no longer use", old.codes, set(new.codes)),
        ("Codes added", new.codes, set(old.codes)),
        ("Columns removed, which you must no longer use", list(old.columns), set(new.columns)),
        ("Columns added", list(new.columns), set(old.columns)),
    ):
        if difference := [name for name in names if name not in other_names]:
            blocks.append(Paragraph(text=f"{label}: {', '.join(difference)}.", tone="warning"))

    old_rows = {code: row for row, code in enumerate(old.codes)}
    column_pairs = [
        (name, old.columns[name], cells) for name, cells in new.columns.items() if name in old.columns
    ]
    changes = [
        [code, name, _format_cell(old_cells[old_rows[code]]), _format_cell(new_cells[row])]
        for row, code in enumerate(new.codes)
        if code in old_rows
        for name, old_cells, new_cells in column_pairs
        if old_cells[old_rows[code]] != new_cells[row]
    ]
    if changes:
        note = f"These are the first {MAX_LISTED_CELLS} of {len(changes):,}."
        blocks.append(
            Table(
                caption="Values that changed",
                columns=["Code", "Column", "Before", "After"],
                rows=changes[:MAX_LISTED_CELLS],
                note=note if len(changes) > MAX_LISTED_CELLS else "",
            )
        )
    return blocks or [Paragraph(text="No value in the table changed.", tone="good")]


def _format_cell(cell: Cell) -> str:
    if cell is None:
        return "(missing)"
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")
