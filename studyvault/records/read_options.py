"""The options that resolve what `read_table` cannot detect in a file."""

from typing import Literal

from pydantic import Field

from studyvault.records.base import Record


class ReadOptions(Record):
    sheet: str | None = Field(
        default=None, title="Sheet", description="The sheet to read, when a workbook holds several tables."
    )
    encoding: str | None = Field(
        default=None,
        title="Encoding",
        description="The encoding of a text file that is not UTF-8, such as windows-1252.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, title="Decimal mark", description="Decides what a number such as 1,234 means."
    )
    header_row: int | None = Field(
        default=None, ge=1, title="Header row", description="The number of the row that names the columns."
    )
    layout: Literal["wide", "long", "transposed"] | None = Field(
        default=None,
        title="Layout",
        description="Wide (the default) has one row a specimen, long one row a measurement, "
        "and transposed one column a specimen.",
    )
    long_id: str | None = Field(
        default=None,
        title="Specimen column",
        description="In a long table, the column that names the specimen.",
    )
    long_name: str | None = Field(
        default=None, title="Marker column", description="In a long table, the column that names the marker."
    )
    long_value: str | None = Field(
        default=None, title="Value column", description="In a long table, the column that holds the value."
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        default=None, title="Date order", description="Decides what a date such as 04/05/2020 means."
    )
    missing_values: list[str] = Field(
        default=[],
        title="Missing-value codes",
        description="A code such as -999 that means missing. Write age=99 to limit a code to one column.",
    )
    measured_values: list[str] = Field(
        default=[],
        title="Values that are not codes",
        description="A number such as 9999 that looks like a missing-value code, but was measured.",
    )
    drop_missing_outcome: bool = Field(
        default=False,
        title="Leave out rows without an outcome",
        description="In a table of outcomes, rows that lack the outcome or follow-up time are left out and counted.",
    )
