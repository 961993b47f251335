"""SomaScan ADAT: a block of reagent annotations above the values, and a block of sample annotations beside them."""

import re

import numpy as np

from studyvault.tables.declarations import DeclaredRole
from studyvault.tables.formats.conversion import Column, Conversion, build_damage_refusal, select_cells
from studyvault.tables.formatting import format_row_numbers
from studyvault.tables.grid import RawSheet

_FORMAT = "SomaScan ADAT file"
_ROLES: dict[str, DeclaredRole] = {"SampleId": "id", "PlateId": "batch"}
_BOOKKEEPING_FIELD = re.compile(
    r"Plate.*|Scanner.*|SlideId|Subarray|SampleType|PercentDilution|Barcode.*|.*Scale.*|ANML.*|RowCheck|.*Notes"
)
_CONTROL_SAMPLE_TYPES = {"QC", "Calibrator", "Buffer"}
_CONTROL_REAGENT_TYPE = re.compile(
    r"Hybridization Control.*|Spuriomer|Non-Biotin|Non-Cleavable", re.IGNORECASE
)


def convert_adat(sheet: RawSheet, first_cells: list[str]) -> Conversion | None:
    if "^HEADER" not in first_cells:
        return None
    labels = sheet.to_grid().get_column(0)
    if "^TABLE_BEGIN" not in labels:
        raise build_damage_refusal(_FORMAT, "it has no ^TABLE_BEGIN line")
    start = labels.index("^TABLE_BEGIN") + 1
    header = next((row for row in range(start, len(sheet)) if labels[row]), None)
    if header is None:
        raise build_damage_refusal(_FORMAT, "it has no samples")
    fields = sheet.get_row(header)
    label_column = next((index for index, cell in enumerate(sheet.get_row(start)) if cell), 0)
    reagents = {
        row[0]: row[1:] for index in range(start, header) if (row := sheet.get_row(index)[label_column:])
    }
    if "SeqId" not in reagents:
        raise build_damage_refusal(_FORMAT, "it has no SeqId row")
    columns: dict[int, Column] = {
        index: (name, _ROLES.get(name, "bookkeeping" if _BOOKKEEPING_FIELD.fullmatch(name) else "annotation"))
        for index, name in enumerate(fields[:label_column])
    }
    controls = {i for i, text in enumerate(reagents.get("Type", [])) if _CONTROL_REAGENT_TYPE.fullmatch(text)}
    for index, sequence_id in enumerate(reagents["SeqId"]):
        # SomaDataIO's names, without the version that older files append. Targets are neither unique nor stable.
        name = "seq." + sequence_id.partition("_")[0].replace("-", ".")
        columns[label_column + 1 + index] = (name, "bookkeeping" if index in controls else "feature")
    notes = [f"{len(controls):,} control reagents are not features."] if controls else []
    rows = np.arange(header + 1, len(sheet))
    if "SampleType" in fields:
        sample_types = sheet.to_grid().get_text(rows, np.array([fields.index("SampleType")]))
        is_control = np.isin(sample_types, list(_CONTROL_SAMPLE_TYPES))
        if is_control.any():
            location = format_row_numbers(sheet.row_numbers[rows[is_control]].tolist())
            notes.append(f"Skipped {location}: calibrators, buffers and QC samples.")
            rows = rows[~is_control]
    return select_cells(_FORMAT, sheet, header, rows, columns, notes)
