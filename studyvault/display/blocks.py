"""The blocks of a document. Their text is plain, and each renderer escapes it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from studyvault.records.base import Record

Tone = Literal["plain", "note", "good", "warning", "serious"]


class Paragraph(Record):
    kind: Literal["paragraph"] = "paragraph"
    text: str
    tone: Tone = "plain"


class Table(Record):
    """A line break in a cell separates a figure from its interval or denominator."""

    kind: Literal["table"] = "table"
    caption: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""

    @model_validator(mode="after")
    def _validate_row_lengths(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(
                f"each of rows must have {len(self.columns)} cells, in the table “{self.caption}”"
            )
        return self


class Chart(Record):
    """`spec` is Vega-Lite with inline data. `table` stands in for it where no picture can be shown."""

    kind: Literal["chart"] = "chart"
    title: str
    spec: dict[str, Any]
    table: Table | None = None


Block = Annotated[Paragraph | Table | Chart, Field(discriminator="kind")]


class Section(Record):
    title: str
    blocks: list[Block]
