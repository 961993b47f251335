"""A REDCap data dictionary, as the project's page or the API exports it."""

from dataclasses import dataclass

from studyvault.errors import Refusal
from studyvault.tables.grid import RawSheet

# REDCap fixes the order of the columns. Their names differ between the page and the API.
_NAME, _TYPE, _CHOICES, _IDENTIFIER = 0, 3, 5, 10
_FIRST_HEADERS = ("Variable / Field Name", "field_name")
_FIXED_LABELS = {"yesno": {"1": "Yes", "0": "No"}, "truefalse": {"1": "True", "0": "False"}}


@dataclass(frozen=True)
class DataDictionary:
    fields: set[str]
    identifiers: set[str]
    """The fields that identify a person."""
    labels: dict[str, dict[str, str]]


def parse_data_dictionary(sheet: RawSheet, column_names: list[str]) -> DataDictionary:
    """`column_names` are those of the export that the dictionary must describe."""
    rows = [sheet.get_row(row) + [""] * (_IDENTIFIER + 1) for row in range(len(sheet))]
    if len(rows) < 2 or rows[0][_NAME] not in _FIRST_HEADERS or rows[1][_NAME] != column_names[0]:
        raise Refusal(
            "The dictionary in the archive is not the REDCap data dictionary of this table, whose first column "
            "must be the record ID. Export raw data, not labels, or give the table alone.",
            code="dictionary_mismatch",
        )
    labels = {}
    for row in rows[1:]:
        if row[_TYPE] in ("radio", "dropdown"):
            choices = (choice.partition(",") for choice in row[_CHOICES].split("|"))
            labels[row[_NAME]] = {code.strip(): label.strip() for code, _, label in choices}
        elif row[_TYPE] in _FIXED_LABELS:
            labels[row[_NAME]] = _FIXED_LABELS[row[_TYPE]]
    identifiers = {row[_NAME] for row in rows[1:] if row[_IDENTIFIER].lower() == "y"}
    return DataDictionary({row[_NAME] for row in rows[1:]}, identifiers, labels)
