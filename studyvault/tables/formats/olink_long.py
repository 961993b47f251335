"""Olink's long export, as text or Parquet: one row for each sample and assay."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.tables import limits
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.formats.conversion import (
    Column,
    Conversion,
    blank_missing_values,
    build_conversion,
    qualify_repeated_names,
)
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.grid import Grid
from studyvault.tables.region import DataRegion

_FORMAT = "Olink long export"
_QUANTITIES = ("NPX", "Quantified_value", "Ct")
OLINK_NAMES = (
    *_QUANTITIES,
    "SampleID",
    "SampleType",
    "SampleQC",
    "QC_Warning",
    "PlateID",
    "OlinkID",
    "Assay",
    "AssayType",
    "Panel",
)
_CONTROL_SAMPLE_TYPE = re.compile(r"((sample|plate|negative)[ _])?control|calibrator", re.IGNORECASE)
_CONTROL_ASSAY = re.compile(
    r".*ctrl.*|(incubation|amplification|extension|detection) control.*", re.IGNORECASE
)
_ASSAY_COLUMN = re.compile(
    r"OlinkID|UniProt|Assay.*|Panel.*|Block|MissingFreq|.*(LOD|LOQ|LQL|NPX)|Count|Unit"
)
_BOOKKEEPING_COLUMN = re.compile(
    r"Index|WellID|Sample_?(Type|QC)|QC.*|Normalization|.*Version|DataAnalysis.*"
)


def is_olink_long(names: Collection[str]) -> bool:
    return {"SampleID", "OlinkID", "Assay"} <= set(names) and any(name in names for name in _QUANTITIES)


def convert_olink_long(region: DataRegion, quantity: str | None) -> Conversion:
    """One row a sample and one column an assay. A sample that was measured again gets another row."""
    quantity, notes = _select_quantity(region.names, quantity), list(region.notes)
    region = _drop_controls(region, notes)
    grid, names = region.grid, region.names
    _, sample_codes = grid.factorize_column(names.index("SampleID"))
    olink_ids, assay_codes = grid.factorize_column(names.index("OlinkID"))
    if "" in olink_ids:
        rows = region.row_numbers[assay_codes == olink_ids.index("")][: limits.MAX_LAYOUT_PROBLEMS]
        raise BadInput(Problem("the cell is blank", row, "OlinkID") for row in rows.tolist())
    occurrences = _count_occurrences(sample_codes.astype(np.int64) * len(olink_ids) + assay_codes)
    _, first_rows, row_codes = np.unique(
        sample_codes * (occurrences.max() + 1) + occurrences, return_index=True, return_inverse=True
    )
    limits.check_count(len(first_rows) * len(olink_ids), limits.MAX_CELLS, "pairs of specimen and marker")
    columns, source_columns, source_rows = _select_sample_columns(region, quantity, row_codes, first_rows)
    assay_rows = np.unique(assay_codes, return_index=True)[1]
    assays = grid.get_text(assay_rows, np.array([names.index("Assay")]))
    columns += [(name, "feature") for name in qualify_repeated_names(assays, olink_ids)]
    value_rows = np.full((len(first_rows), len(olink_ids)), -1)
    value_rows[row_codes, assay_codes] = np.arange(grid.row_count)
    rows = np.column_stack([*source_rows, value_rows])
    source_columns += [names.index(quantity)] * len(olink_ids)
    indices = np.where(rows < 0, BLANK_CELL, grid.locate_cells(rows, np.array(source_columns)))
    notes.append(
        f"Read {quote_text(quantity)} for {len(olink_ids):,} assays. Values below the LOD are as measured."
    )
    for name in sorted({"QC_Warning", "SampleQC"}.intersection(names)):
        flags, flag_codes = grid.factorize_column(names.index(name))
        is_flagged = np.array([flag.upper().startswith(("WARN", "FAIL")) for flag in flags])[flag_codes]
        if count := len(np.unique(row_codes[is_flagged])):
            notes.append(f"Samples with a QC warning or failure are included: {count:,}.")
    conversion = build_conversion(
        _FORMAT, Grid.from_indices(grid.store, indices), columns, region.row_numbers[first_rows], notes
    )

    def locate_in_file(row: int, column: int) -> tuple[int, str]:
        return int(region.row_numbers[max(rows[row, column], first_rows[row])]), names[source_columns[column]]

    return blank_missing_values(replace(conversion, locate_in_file=locate_in_file), ["No Data"])


def _select_quantity(names: Sequence[str], quantity: str | None) -> str:
    candidates = [name for name in names if name.lower() == (quantity or "").lower()]
    if not quantity:
        candidates = [name for name in _QUANTITIES if name in names and name != "Ct"] or ["Ct"]
    if len(candidates) != 1:
        quantities = [name for name in names if name in _QUANTITIES or name.endswith("NPX")]
        raise Refusal(
            f"The {_FORMAT} holds {format_list(quantities)}. Choose one with {format_option('long_value')}.",
            code="ambiguous_quantity",
            quantities=quantities,
        )
    return candidates[0]


def _drop_controls(region: DataRegion, notes: list[str]) -> DataRegion:
    is_control = np.zeros(region.grid.row_count, bool)
    for index, name in enumerate(region.names):
        if name in ("SampleType", "Assay", "AssayType"):
            pattern = _CONTROL_SAMPLE_TYPE if name.startswith("Sample") else _CONTROL_ASSAY
            values, codes = region.grid.factorize_column(index)
            is_control |= np.array([bool(pattern.fullmatch(value)) for value in values])[codes]
    if is_control.all():
        raise Refusal(f"The {_FORMAT} holds only controls.", code="no_data_rows", file_format=_FORMAT)
    if is_control.any():
        notes.append(f"Skipped the rows of Olink's control samples and control assays: {is_control.sum():,}.")
    rows = np.flatnonzero(~is_control)
    grid = region.grid.take(rows, range(len(region.names)))
    return replace(region, grid=grid, row_numbers=region.row_numbers[rows])


def _count_occurrences(keys: np.ndarray) -> np.ndarray:
    """For each of `keys`, the number of equal keys before it."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def _select_sample_columns(
    region: DataRegion, quantity: str, row_codes: np.ndarray, first_rows: np.ndarray
) -> tuple[list[Column], list[int], list[np.ndarray]]:
    """The columns with one value a sample, the index in `region` of each, and the rows of `region` that fill it."""
    columns: list[Column] = [("SampleID", "id")]
    source_columns, source_rows = [region.names.index("SampleID")], [first_rows]
    for index, name in enumerate(region.names):
        if name in ("SampleID", quantity, *_QUANTITIES) or _ASSAY_COLUMN.fullmatch(name):
            continue
        codes = region.grid.factorize_column(index)[1]
        rows_by_name = {name: first_rows} if (codes == codes[first_rows][row_codes]).all() else {}
        if not rows_by_name and name == "PlateID" and "Panel" in region.names:
            # Each panel is run on its own plates.
            panels, panel_codes = region.grid.factorize_column(region.names.index("Panel"))
            limits.check_count(len(panels), limits.MARGIN, "panels")
            rows = np.full((len(panels), len(first_rows)), -1)
            rows[panel_codes, row_codes] = np.arange(len(codes))
            rows_by_name = {f"{name} ({panel})": row for panel, row in zip(panels, rows, strict=True)}
        for column, rows in rows_by_name.items():
            is_bookkeeping = _BOOKKEEPING_COLUMN.fullmatch(name)
            columns.append(
                (column, "batch" if name == "PlateID" else "bookkeeping" if is_bookkeeping else "annotation")
            )
            source_columns.append(index)
            source_rows.append(rows)
    return columns, source_columns, source_rows
