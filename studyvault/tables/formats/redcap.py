"""REDCap exports, which have one row for each record, event and instance of a repeating instrument."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from studyvault.errors import BadInput, Problem
from studyvault.tables import limits
from studyvault.tables.cells import BLANK_CELL
from studyvault.tables.declarations import DeclaredRole
from studyvault.tables.formats.conversion import (
    Column,
    Conversion,
    build_conversion,
    qualify_repeated_names,
    select_value_labels,
)
from studyvault.tables.formats.redcap_dictionary import DataDictionary
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.grid import Grid
from studyvault.tables.region import DataRegion
from studyvault.tables.sheet_choice import require_sheet

_FORMAT = "REDCap export"
# Each name in a raw export, and in an export of labels.
_EVENT = ("redcap_event_name", "Event Name")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_ACCESS_GROUP = ("redcap_data_access_group", "Data Access Group")
REDCAP_NAMES = (_EVENT[0], _INSTRUMENT[0], _INSTANCE[0])
_BOOKKEEPING_COLUMN = re.compile(r"redcap_\w+|\w+_(complete|timestamp)|Complete\?.*|Repeat Instance")
_ARM_SUFFIX = re.compile(r"_arm_\d+$| \(Arm \d+: .*\)$")
_ALL_RECORDS, _ALL_EVENTS = "all records", "all events"


def is_redcap(names: Collection[str]) -> bool:
    has_labels = "Complete?" in names and (_EVENT[1] in names or _INSTANCE[1] in names)
    return has_labels or _EVENT[0] in names or _INSTANCE[0] in names


@dataclass(frozen=True)
class _Export:
    """Each array has one element, or one row, for each row of the file."""

    region: DataRegion
    cells: np.ndarray
    """Cell indices, with `BLANK_CELL` for an empty cell."""
    records: np.ndarray
    """The index of the row's record, in order of appearance."""
    events: list[str]
    instruments: list[str]
    occasions: list[str]
    """The event and the instance, such as “visit_1.2”."""
    fields: list[int]
    """The indices of the columns that hold the record's data."""


def convert_redcap(region: DataRegion, sheet: str | None, dictionary: DataDictionary | None) -> Conversion:
    """One row a record, or, if `sheet` names an event or a repeating instrument, one row for each of its rows."""
    numbers = [str(index + 1) for index in range(len(region.names))]
    names = [
        qualified if name == "Complete?" else name
        for name, qualified in zip(region.names, qualify_repeated_names(region.names, numbers), strict=True)
    ]
    export, notes = _parse_export(replace(region, names=names)), list(region.notes)
    sheets = [_ALL_RECORDS, *([_ALL_EVENTS] if any(export.events) else [])]
    sheets += filter(None, dict.fromkeys([*export.events, *export.instruments]))
    sheet = require_sheet(sheet, sheets) if sheet else _ALL_RECORDS
    if sheet != _ALL_RECORDS:
        rows, cells = _select_rows(export, sheet)
        columns = [(name, name) for name in names]
        notes.append(
            f"Read the rows of {quote_text(sheet)}, with the fields that their records have only once."
        )
    elif export.records.max() + 1 == len(export.records):
        rows, cells, columns = np.arange(len(export.records)), export.cells, [(name, name) for name in names]
    else:
        rows, cells, columns = _pivot_records(export)
        notes.append(
            "Each record is one row, and a repeated field has a column for each event and instance. "
            f"For other rows, choose among {format_list(sheets[1:])} with {format_option('sheet')}."
        )
    grid = Grid.from_indices(region.grid.store, cells)
    has_unique_ids = len(np.unique(export.records[rows])) == len(rows)
    roles: list[Column] = [(name, _get_role(field, dictionary)) for name, field in columns]
    roles[0] = (names[0], "id" if has_unique_ids else "annotation")
    labels: Mapping[str, Mapping[str, str]] = {}
    if dictionary:
        indices = {name: index for index, (name, _) in enumerate(columns)}
        labels = {name: dictionary.labels[field] for name, field in columns if field in dictionary.labels}
        labels = select_value_labels(labels, lambda name: grid.get_column(indices[name]), notes)
        notes.append(f"The data dictionary labels the codes of {len(labels):,} of the columns.")
    conversion = build_conversion(_FORMAT, grid, roles, region.row_numbers[rows], notes)

    def locate_in_file(row: int, column: int) -> tuple[int, str]:
        matches = np.flatnonzero(export.cells[:, names.index(columns[column][1])] == cells[row, column])
        source_row = matches[0] if len(matches) and cells[row, column] != BLANK_CELL else rows[row]
        return int(region.row_numbers[source_row]), columns[column][1]

    declarations = replace(conversion.declarations, value_labels=labels)
    return replace(conversion, declarations=declarations, sheets=sheets, locate_in_file=locate_in_file)


def _get_role(field: str, dictionary: DataDictionary | None) -> DeclaredRole | None:
    if field in (*_EVENT, *_ACCESS_GROUP) or (dictionary and field in dictionary.identifiers):
        return "annotation"
    is_defined = dictionary and field in dictionary.fields
    return "bookkeeping" if _BOOKKEEPING_COLUMN.fullmatch(field) and not is_defined else None


def _parse_export(region: DataRegion) -> _Export:
    grid, names = region.grid, region.names
    events, instruments, instances = (
        next(
            (grid.get_column(names.index(name)) for name in spellings if name in names), [""] * grid.row_count
        )
        for spellings in (_EVENT, _INSTRUMENT, _INSTANCE)
    )
    # R writes NA in every cell that REDCap left empty.
    empty_values = ["", "NA"] if "NA" in instances else [""]
    instruments, instances = (
        ["" if cell in empty_values else cell for cell in column] for column in (instruments, instances)
    )
    ids, records = grid.factorize_column(0)
    keys = list(zip(records.tolist(), events, instruments, instances, strict=True))
    first_rows: dict[tuple[int, str, str, str], int] = {}
    problems = []
    for row_number, key in zip(region.row_numbers.tolist(), keys, strict=True):
        if not ids[key[0]] or names[0] in (*_EVENT, *_INSTRUMENT):
            problems.append(Problem("the first column must hold the record ID", row_number))
        elif (first_row := first_rows.setdefault(key, row_number)) != row_number:
            problems.append(
                Problem(f"the record, event and instance repeat those of row {first_row}", row_number)
            )
    if problems:
        raise BadInput(problems[: limits.MAX_LAYOUT_PROBLEMS])
    # Arms have the same events under different names, and a record is usually in one arm.
    merged_keys = [(record, _ARM_SUFFIX.sub("", event), *others) for record, event, *others in keys]
    occasion_keys = merged_keys if len(set(merged_keys)) == len(keys) else keys
    occasions = [".".join(filter(None, [key[1], key[3]])) for key in occasion_keys]
    cells = grid.get_indices()
    for text in empty_values:
        cells[grid.store.equals(cells.ravel(), text).reshape(cells.shape)] = BLANK_CELL
    key_names = (*_EVENT, *_INSTRUMENT, *_INSTANCE, *_ACCESS_GROUP)
    fields = [index for index, name in enumerate(names) if index and name not in key_names]
    return _Export(region, cells, records, events, instruments, occasions, fields)


def _group_filled_rows(export: _Export, field: int) -> dict[str, list[int]]:
    """The rows in which the column `field` has a value, by occasion."""
    groups: dict[str, list[int]] = {}
    for row in np.flatnonzero(export.cells[:, field] != BLANK_CELL).tolist():
        groups.setdefault(export.occasions[row], []).append(row)
    return groups


def _collect_by_record(export: _Export, field: int, rows: list[int]) -> np.ndarray:
    """Each record's cell of the column `field` among `rows`."""
    cells = np.full(export.records.max() + 1, BLANK_CELL, np.int32)
    cells[export.records[rows]] = export.cells[rows, field]
    if np.count_nonzero(cells != BLANK_CELL) < len(rows):
        name = export.region.names[field]
        raise BadInput([Problem("a record has values in several instruments of one event", column=name)])
    return cells


def _pivot_records(export: _Export) -> tuple[np.ndarray, np.ndarray, list[tuple[str, str]]]:
    """Each record's first row, the cells, and the name and source field of each column."""
    names, first_rows = export.region.names, np.unique(export.records, return_index=True)[1]
    kept = [0, *(index for index, name in enumerate(names) if name in _ACCESS_GROUP)]
    columns = [(names[index], names[index]) for index in kept]
    cells = [export.cells[first_rows, index] for index in kept]
    arms = [match[0].strip("_ ()") if (match := _ARM_SUFFIX.search(event)) else "" for event in export.events]
    if len(set(arms)) > 1 and len(set(zip(export.records.tolist(), arms, strict=True))) == len(first_rows):
        columns.append(("redcap_arm", next(name for name in _EVENT if name in names)))
        cells.append(export.region.grid.store.add_text([arms[row] for row in first_rows]))
    for field in export.fields:
        groups = _group_filled_rows(export, field) or {"": []}
        limits.check_count((len(cells) + len(groups)) * len(first_rows), limits.MAX_CELLS, "cells")
        for occasion, rows in groups.items():
            name = f"{names[field]}.{occasion}" if len(groups) > 1 and occasion else names[field]
            columns.append((name, names[field]))
            cells.append(_collect_by_record(export, field, rows))
    return first_rows, np.column_stack(cells), columns


def _select_rows(export: _Export, sheet: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `sheet` and their cells, with the values that they inherit from their event or record."""
    events, instruments = np.array(export.events), np.array(export.instruments)
    is_event_row = instruments == ""
    if sheet in export.instruments:
        rows = np.flatnonzero(instruments == sheet)
    else:
        rows = np.flatnonzero(is_event_row & ((events == sheet) | (sheet == _ALL_EVENTS)))
    keys = list(zip(export.records.tolist(), export.events, strict=True))
    cells = export.cells[rows]
    if sheet in export.instruments:
        event_rows = {keys[row]: row for row in np.flatnonzero(is_event_row)}
        inherited = export.cells[[event_rows.get(keys[row], row) for row in rows]]
        cells = np.where(cells == BLANK_CELL, inherited, cells)
    for field in export.fields:
        groups = list(_group_filled_rows(export, field).values())
        # A field of the selected instrument is never inherited, even if only its first instance has values.
        if len(groups) == 1 and is_event_row[groups[0]].all():
            cells[:, field] = _collect_by_record(export, field, groups[0])[export.records[rows]]
    return rows, cells
