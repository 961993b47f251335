"""Parsing of uploaded files into measurements of known specimens."""

from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import fmean
from typing import IO

import numpy as np

from studyvault.apps.measurements.documents import RunLayout, UploadRequest, UploadSettings
from studyvault.apps.measurements.transforms import drop_features
from studyvault.display.numbers import format_count
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.measurements import load_measurements
from studyvault.loading.roles import build_sheet_reading
from studyvault.loading.sheets import (
    build_roles,
    is_run_file_name,
    read_levels,
    read_numbers,
    read_sample_sheet,
)
from studyvault.records.measurements import Measurements
from studyvault.records.reading import Reading
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.normalization import normalize_text


def parse_upload(
    request: UploadRequest,
    content: IO[bytes],
    sheet: bytes | None,
    ids: Collection[str],
    id_column: str,
    reserved_columns: Sequence[str],
    progress: Callable[[float], None],
) -> tuple[Measurements, RunLayout, list[Reading]]:
    """Return the measurements, their run layout and the reading of each file.

    `id_column` is the default name of the ID column. `reserved_columns` are never features.
    """
    settings, options = request.reading, request.options
    id_column = settings.id_column or id_column
    layout_roles = build_roles(batch=settings.batch_column, run_order=settings.run_order_column)
    sheet_table = None
    if sheet is not None:
        sheet_table = read_sample_sheet(
            sheet, options, [id_column, *layout_roles], "The samples sheet", settings.samples_sheet
        )
    loaded = load_measurements(
        content,
        name=request.file_name,
        id_column=id_column,
        ids=ids,
        files=None if sheet_table is None else _read_file_ids(sheet_table, id_column),
        roles=layout_roles,
        exclude=[*reserved_columns, *settings.exclude],
        features=settings.include,
        quantity=settings.quantity,
        run_column=settings.batch_column if sheet_table is None else None,
        replicate_column=settings.replicate_column,
        options=options,
        progress=progress,
    )
    if sheet_table is not None and not (layout_roles or loaded.uses_files):
        raise Refusal(
            f"Nothing uses the samples sheet, whose columns are {format_list(sheet_table.columns)}. Name one with "
            f"{format_option('batch')} or {format_option('run_order')}, or upload the file without the sheet.",
            code="samples_sheet_unused",
        )
    if unknown_columns := [name for name in settings.exclude if not loaded.has_column(name)]:
        raise BadInput(
            Problem(f"There is no column {quote_text(name)} to leave out.") for name in unknown_columns
        )
    measurements = drop_features(loaded.measurements, [*reserved_columns, *settings.exclude])
    measured_ids = set(measurements.keys)
    layout = _read_run_layout(
        loaded.table if sheet_table is None else sheet_table, id_column, settings, measured_ids
    )

    # Reading the run order may have added a note to the table.
    notes = list(dict.fromkeys([*loaded.notes, *(loaded.table.notes if loaded.table else ())]))
    if dropped_columns := [
        name
        for name in reserved_columns
        if loaded.has_column(name) and normalize_text(name) != normalize_text(id_column)
    ]:
        notes.append(f"Left out, since they are the study's own columns: {format_list(dropped_columns)}.")
    if loaded.unmatched:
        notes.append(f"Left out for matching no specimen: {format_list(loaded.unmatched)}.")
    if unmeasured_ids := sorted(set(ids) - measured_ids):
        notes.append(
            f"No measurements for {format_count(len(unmeasured_ids), 'specimen')}: {format_list(unmeasured_ids)}."
        )
    readings = [loaded.reading.model_copy(update={"notes": notes})]
    if sheet_table is not None:
        roles = layout_roles | build_roles(id=sheet_table.find_column(id_column) or sheet_table.columns[0])
        readings.append(build_sheet_reading(sheet_table, "the samples sheet", roles))
    return measurements, layout, readings


def _read_ids(table: Table, id_column: str) -> list[str]:
    return table.text(table.find_column(id_column) or table.columns[0])


def _read_file_ids(table: Table, id_column: str) -> dict[str, str] | None:
    """Map file names to IDs, using the first column that has the file name of a run in every row."""
    for column in table.columns[:100]:
        names = table.text(column)
        if all(map(is_run_file_name, names)):
            if problems := list(_find_duplicate_file_names(table, column)):
                raise BadInput(problems)
            return dict(zip(names, _read_ids(table, id_column), strict=True))
    return None


def _find_duplicate_file_names(table: Table, column: str) -> Iterator[Problem]:
    first_rows: dict[str, int] = {}
    for row, name in zip(table.row_numbers, table.text(column), strict=True):
        if (first_row := first_rows.setdefault(name, row)) != row:
            yield Problem(f"The samples sheet already names this file in row {first_row}.", row, column)


def _read_run_layout(
    table: Table | None, id_column: str, settings: UploadSettings, measured_ids: set[str]
) -> RunLayout:
    if not (settings.batch_column or settings.run_order_column):
        return RunLayout()
    if table is None:
        raise Refusal(
            "Batch and run order need a samples sheet, since the file has no row a specimen.",
            code="layout_needs_sample_sheet",
        )
    ids, problems = _read_ids(table, id_column), list[Problem]()
    batches: dict[str, set[str]] = {}
    positions: dict[str, list[float]] = {}
    if settings.batch_column:
        for key, level in zip(ids, read_levels(table, settings.batch_column), strict=True):
            if level and key in measured_ids:
                batches.setdefault(key, set()).add(level)
    if settings.run_order_column:
        for key, position in zip(ids, read_numbers(table, settings.run_order_column, problems), strict=True):
            if position is not None and not np.isnan(position) and key in measured_ids:
                positions.setdefault(key, []).append(position)
    problems += [
        Problem(f"The samples sheet has no row for {quote_text(key)}.")
        for key in sorted(measured_ids - set(ids))
    ]
    for column, values in ((settings.batch_column, batches), (settings.run_order_column, positions)):
        if column and not values and not problems:
            problems.append(Problem("It has no value for any measured specimen.", column=column))
    if problems:
        raise BadInput(problems)
    return RunLayout(
        batch={key: " + ".join(sorted(levels)) for key, levels in batches.items()} or None,
        run_order={key: fmean(numbers) for key, numbers in positions.items()} or None,
    )
