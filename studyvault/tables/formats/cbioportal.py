"""cBioPortal clinical files: rows of attribute metadata that start with #, and then the header."""

from studyvault.tables.formats.conversion import Column, Conversion, blank_missing_values, select_cells
from studyvault.tables.grid import RawSheet

_DATA_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
_MISSING_VALUES = [
    f"[{spelling}]"
    for text in (
        *("Not Available", "Not Applicable", "Not Evaluated", "Unknown"),
        *("Pending", "Discrepancy", "Completed", "Null"),
    )
    for spelling in (text, text.lower(), text.upper())
]


def convert_cbioportal(sheet: RawSheet, first_cells: list[str]) -> Conversion | None:
    type_row = next(
        (row for row, text in enumerate(first_cells) if text.upper() in ("#STRING", "#NUMBER")), None
    )
    if type_row is None:
        return None
    data_types = [cell.lstrip("#").upper() for cell in sheet.get_row(type_row)]
    header = next((row for row in range(type_row, len(first_cells)) if first_cells[row][:1] != "#"), None)
    if header is None or not _DATA_TYPES.issuperset(data_types[:2]):
        return None
    names = sheet.get_row(header)
    id_column = "SAMPLE_ID" if "SAMPLE_ID" in names else "PATIENT_ID"
    text_columns = {index for index, data_type in enumerate(data_types) if data_type != "NUMBER"}
    columns: dict[int, Column] = {
        index: (name, "id" if name == id_column else "annotation" if index in text_columns else None)
        for index, name in enumerate(names)
    }
    conversion = select_cells(
        "cBioPortal clinical file", sheet, header, range(header + 1, len(sheet)), columns
    )
    return blank_missing_values(conversion, _MISSING_VALUES)
