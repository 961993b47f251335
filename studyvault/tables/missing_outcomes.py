"""Leaves out the rows that have no outcome, on request."""

from collections.abc import Sequence

from studyvault.errors import Refusal
from studyvault.tables.formatting import format_row_numbers, quote_text
from studyvault.tables.labels import MISSING_OUTCOMES, normalize_label
from studyvault.tables.numbers import is_missing
from studyvault.tables.table import Table


def drop_missing_outcomes(table: Table, outcome: str, time: str | None, labels: Sequence[str]) -> Table:
    """With `table.options.drop_missing_outcome`, remove the rows that lack `outcome` or `time`, and add a note.

    `labels` are the outcome values that the user has named. They are never missing, even if one is “unknown”.
    """
    if not table.options.drop_missing_outcome:
        return table
    missing_labels = MISSING_OUTCOMES - set(map(normalize_label, labels)) | {""}
    is_dropped = [normalize_label(cell) in missing_labels for cell in table.get_values(outcome)]
    if time:
        is_dropped = [
            dropped or is_missing(cell)
            for dropped, cell in zip(is_dropped, table.get_values(time), strict=True)
        ]
    row_numbers = [number for number, dropped in zip(table.row_numbers, is_dropped, strict=True) if dropped]
    if not row_numbers:
        return table
    if len(row_numbers) == len(table):
        raise Refusal(f"No row has an outcome in {quote_text(outcome)}.", code="no_outcome", column=outcome)
    table.notes.append(
        f"Left out for having no outcome: {len(row_numbers):,} of {len(table):,} ({format_row_numbers(row_numbers)})."
    )
    return table.take_rows([row for row, dropped in enumerate(is_dropped) if not dropped])
