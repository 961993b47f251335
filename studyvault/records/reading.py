"""How a user's file was interpreted: its orientation, and the role of each column."""

from typing import Literal

from studyvault.records.base import Record

Orientation = Literal["specimen_rows", "specimen_columns", "spectrum_files"]
ColumnRole = Literal[
    "id",
    "feature",
    "feature_name",
    "quantity",
    "mz",
    "retention_time",
    "outcome",
    "time",
    "subject",
    "matched_set",
    "split",
    "covariate",
    "batch",
    "run_order",
    "replicate",
    "bookkeeping",
    "unused",
]


class ColumnGroup(Record):
    """`count` columns that have one role for one reason. `names` may list only the first of them."""

    role: ColumnRole
    reason: str
    count: int
    names: list[str]


class Reading(Record):
    """It quotes the file, so it is only for the person who gave it.

    `quantity` is the one that was read, of the `quantities` that the file has for each run. `questions` did not
    stop the reading, since no answer to them changes a value that was read.
    """

    file_name: str
    orientation: Orientation
    columns: list[ColumnGroup] = []
    quantity: str | None = None
    quantities: list[str] = []
    rows_without_outcome: int = 0
    notes: list[str] = []
    questions: list[str] = []
