"""The base classes of all records, and `Measured`, a column of numbers with limit marks."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Document(Record):
    """A record that is the whole of a sealed file."""

    format: Literal[1] = 1


class Measured(Record):
    """A column of numbers. `below` and `above` list the rows that lie beyond a detection limit.

    Such a row's value is the limit, or None where the lab gave none (`< LOD`). Any other None is missing.
    """

    values: list[float | None]
    below: list[int] = []
    above: list[int] = []

    def take(self, rows: Sequence[int | None]) -> Measured:
        """These rows in this order, with a missing value for each None."""
        below, above = set(self.below), set(self.above)
        return Measured.model_construct(
            values=[None if row is None else self.values[row] for row in rows],
            below=[index for index, row in enumerate(rows) if row in below] if below else [],
            above=[index for index, row in enumerate(rows) if row in above] if above else [],
        )

    def to_cells(self) -> list[float | str | None]:
        """The values as a spreadsheet would hold them, with their limit marks."""
        cells: list[float | str | None] = list(self.values)
        for sign, rows in (("<", self.below), (">", self.above)):
            for row in rows:
                cells[row] = format_limit_mark(sign, self.values[row])
        return cells


def format_limit_mark(sign: str, limit: float | None) -> str:
    """The text of a cell beyond a detection limit. `sign` is "<" or ">", and `limit` is None if unnamed."""
    return {"<": "< LOD", ">": "> ULOQ"}[sign] if limit is None else f"{sign}{limit!r}"
