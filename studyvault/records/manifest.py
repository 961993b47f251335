"""The manifest as it is stored: under pseudonyms and in their order, so nothing of the uploaded order survives."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self

from studyvault.records.base import Document, Measured, Record
from studyvault.records.design_counts import DesignCounts

ReleaseClass = Literal["never", "step1", "step2", "with_outcome"]
Role = Literal[
    "covariate",
    "comparator",
    "site",
    "cohort",
    "control_group",
    "days",
    "matched_set",
    "subtype",
    "weight",
    "entry",
    "draw_time",
]
OutcomeType = Literal["binary", "survival"]
TimeUnit = Literal["days", "weeks", "months", "years"]
Outcome = Literal["case", "control", "other"]


class Column(Record):
    """`numbers` holds a numeric column and `levels` any other, with None for a missing value."""

    name: str
    role: Role
    release: ReleaseClass
    numbers: Measured | None = None
    levels: list[str | None] | None = None

    def to_cells(self) -> list[float | str | None]:
        return self.numbers.to_cells() if self.numbers else list(self.levels or [])

    def take(self, rows: Sequence[int]) -> Self:
        if self.numbers:
            return self.model_copy(update={"numbers": self.numbers.take(rows)})
        levels = self.levels or []
        return self.model_copy(update={"levels": [levels[row] for row in rows]})


class Manifest(Document):
    """One item a specimen in every list. In a survival study a case is an event, and `time` is the follow-up.

    `competing` marks the controls whose follow-up ended in a competing event.
    """

    specimens: list[str]
    subjects: list[str]
    outcomes: list[Outcome]
    labels: list[str]
    time: list[float] | None = None
    time_unit: TimeUnit | None = None
    competing: list[bool] | None = None
    columns: list[Column]

    @property
    def causes(self) -> list[int]:
        """1 for the event, 2 for a competing event, and 0 for a censoring."""
        competing = self.competing or [False] * len(self.outcomes)
        return [
            (outcome == "case") + 2 * flag for outcome, flag in zip(self.outcomes, competing, strict=True)
        ]

    def count_subtypes(self) -> dict[str, dict[str, int]]:
        """Count the cases by level in each subtype column, in which only cases have a level."""
        columns = (column for column in self.columns if column.role == "subtype")
        return {column.name: Counter(sorted(filter(None, column.levels or []))) for column in columns}

    def get_column(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]

    def find_column_by_role(self, role: Role) -> Column | None:
        return next((column for column in self.columns if column.role == role), None)


class ColumnOutline(Record):
    name: str
    role: Role
    release: ReleaseClass
    numeric: bool


class Outline(Document):
    """Column names and counts: all that a statistician knows of the manifest while writing the plan.

    `cohorts` counts the specimens by level in each column, by role, that could give the split.
    `subtypes` counts the cases by level in each subtype column. Outlines stored by release 0.1.0 have no `design`.
    """

    survival: bool = False
    time_unit: TimeUnit | None = None
    cohorts: dict[str, dict[str, int]] = {}
    specimens: int
    subjects: int
    cases: int
    controls: int
    others: dict[str, int]
    control_groups: dict[str, int]
    subtypes: dict[str, dict[str, int]] = {}
    competing: int = 0
    columns: list[ColumnOutline]
    design: DesignCounts | None = None

    @property
    def matched(self) -> bool:
        return any(column.role == "matched_set" for column in self.columns)


class Identities(Document):
    """The mapping from pseudonyms to the repository's own IDs."""

    source_ids: dict[str, str]
    # Only for the check of free text. It is empty without a subject column, and in files that 0.1.0 stored.
    subject_ids: list[str] = []

    def list_all_ids(self) -> list[str]:
        return [*self.source_ids.values(), *self.subject_ids]
