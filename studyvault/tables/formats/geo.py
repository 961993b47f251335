"""GEO series matrices: sample annotations in !Sample_ lines, and then one row a probe."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from studyvault.tables import limits
from studyvault.tables.formats.conversion import Column, Conversion, build_conversion, build_damage_refusal
from studyvault.tables.grid import Grid, RawSheet
from studyvault.tables.region import check_row_widths

_FORMAT = "GEO series matrix"
_ANNOTATION_LABEL = re.compile(r"!Sample_(title|platform_id|(source_name|characteristics)_ch(\d))")


def convert_geo(sheet: RawSheet, first_cells: list[str]) -> Conversion | None:
    if not any(cell.startswith("!Series_") for cell in first_cells):
        return None
    labels = sheet.to_grid().get_column(0)
    try:
        header, end = labels.index("!series_matrix_table_begin") + 1, labels.index("!series_matrix_table_end")
    except ValueError:
        raise build_damage_refusal(_FORMAT) from None
    ids, rows = sheet.get_row(header)[1:], np.arange(header + 1, end)
    if not ids or any(labels[end + 1 :]):
        raise build_damage_refusal(_FORMAT, "it must hold exactly one table of samples")
    limits.check_count(len(rows), limits.MAX_FEATURES, "features")
    check_row_widths(sheet, rows, len(ids) + 1)
    annotations = {"geo_accession": ids} | _read_annotations(sheet, labels[:header], len(ids))
    columns: list[Column] = [
        (name, "id" if name == "geo_accession" else "annotation") for name in annotations
    ]
    columns += [(labels[row], "feature") for row in rows]
    values = sheet.to_grid().take(rows, range(1, len(ids) + 1)).get_indices()
    indices = np.vstack([*map(sheet.store.add_text, annotations.values()), values])
    notes = [] if len(rows) else ["It has no measurements: look among the series' supplementary files."]
    grid = Grid.from_indices(sheet.store, indices.T)
    conversion = build_conversion(_FORMAT, grid, columns, np.arange(len(ids)) + 2, notes)
    row_numbers = sheet.row_numbers[np.concatenate([np.full(len(annotations), header), rows])].tolist()
    return replace(conversion, locate_in_file=lambda sample, column: (row_numbers[column], ids[sample]))


def _read_annotations(sheet: RawSheet, labels: list[str], sample_count: int) -> dict[str, list[str]]:
    """One column for each key of the “key: value” cells, which move up a line where a sample lacks a key."""
    annotations: dict[str, list[str]] = defaultdict(lambda: [""] * sample_count)
    for row, label in enumerate(labels):
        if not (match := _ANNOTATION_LABEL.fullmatch(label)):
            continue
        for sample, cell in enumerate(sheet.get_row(row)[1 : sample_count + 1]):
            name, value = match[1], cell
            if match[2] == "characteristics" and ":" in cell:
                key, value = map(str.strip, cell.split(":", 1))
                name = key if match[3] == "1" else f"{key}:ch{match[3]}"
            if value:
                annotations[name][sample] = "; ".join(filter(None, [annotations[name][sample], value]))
                limits.check_count(len(annotations), limits.MARGIN, "sample characteristics")
    return annotations
