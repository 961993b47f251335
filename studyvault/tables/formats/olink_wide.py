"""Olink's wide export: rows that describe the assays, then one row a sample, then rows of limits."""

import re

from studyvault.tables.formats.conversion import (
    Column,
    Conversion,
    blank_missing_values,
    build_damage_refusal,
    qualify_repeated_names,
    select_cells,
)
from studyvault.tables.formatting import format_row_numbers
from studyvault.tables.grid import RawSheet

_FORMAT = "Olink wide export"
_HEADER_LABELS = ("panel", "assay", "uniprot id", "olinkid", "unit")
_FOOTER_LABEL = re.compile(
    r"((plate|max) ?)?lod|[lu]loq|missing data freq\.?|normalization|assay warning|lowest quantifiable level"
)


def convert_olink_wide(sheet: RawSheet, first_cells: list[str]) -> Conversion | None:
    if not {"panel", "assay", "olinkid"} <= {cell.lower() for cell in first_cells}:
        return None
    grid = sheet.to_grid()
    labels = [cell.lower() for cell in grid.get_column(0)]
    if labels.count("olinkid") > 1:
        raise build_damage_refusal(_FORMAT, "it joins several exports. Export the plates together")
    header_rows = {
        label: labels.index(label) for label in _HEADER_LABELS if label in labels[: len(first_cells)]
    }
    panels, assays, olink_ids = (grid.get_row(header_rows[label]) for label in ("panel", "assay", "olinkid"))
    details = grid.get_row(header_rows.get("uniprot id", header_rows["olinkid"]))
    indices = [index for index in range(1, len(assays)) if assays[index]]
    names = qualify_repeated_names(
        [assays[index] for index in indices],
        [olink_ids[index] or f"{panels[index]} {details[index]}".strip() for index in indices],
    )
    columns: dict[int, Column] = {0: ("SampleID", "id")}
    for index, name in zip(indices, names, strict=True):
        if assays[index] == "Plate ID":
            columns[index] = (name, "batch")
        elif olink_ids[index] and "ctrl" not in name.lower():
            columns[index] = (name, "feature")
        else:
            # A column that a user added belongs to no panel.
            columns[index] = (name, "bookkeeping" if panels[index] else "annotation")
    body = range(max(header_rows.values()) + 1, len(sheet))
    rows = [row for row in body if not _FOOTER_LABEL.fullmatch(labels[row])]
    notes = ["Values below the LOD are read as measured."]
    for index in indices:
        if assays[index] == "QC Warning":
            cells = grid.get_column(index)
            if flagged := [
                int(sheet.row_numbers[row]) for row in rows if cells[row].lower().startswith("warn")
            ]:
                notes.append(f"Samples with a QC warning are included: {format_row_numbers(flagged)}.")
    conversion = select_cells(_FORMAT, sheet, header_rows["assay"], rows, columns, notes)
    return blank_missing_values(conversion, ["No Data"])
