"""Loads a table with one row a feature, such as a peak table or an expression matrix."""

import re
from collections import Counter
from itertools import compress, takewhile

import numpy as np

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.axes import find_axis_columns, is_spectrum_axis, parse_axes
from studyvault.loading.base import LoadedMeasurements, LoadRequest
from studyvault.loading.roles import Assignment, group_columns
from studyvault.loading.row_indexes import detect_row_indexes
from studyvault.loading.run_headers import (
    count_named_ids,
    get_run_stem,
    is_run_header,
    list_run_names,
    select_run_columns,
)
from studyvault.records.measurements import Measurements
from studyvault.records.reading import Reading
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, format_option
from studyvault.tables.normalization import normalize_text

_ANNOTATION_COLUMN = re.compile(
    r"(row |alignment |peak |feature ?)?id|(mz|rt)(min|max)|npeaks|charge|column a|pcgroup|fold|tstat|pvalue|anova|ms_level"
)
_MAX_ANNOTATION_COLUMNS = 20
_MIN_ZERO_SHARE = 0.01


def load_specimen_columns(table: Table, request: LoadRequest) -> LoadedMeasurements:
    table = _drop_decoy_rows(table)
    mz_column, time_column = find_axis_columns(table.columns)
    name_column = None if mz_column else _find_name_column(table)
    assigned = {
        column: assignment
        for column, assignment in (
            (time_column if mz_column else None, Assignment("retention_time")),
            (mz_column, Assignment("mz")),
            (name_column, Assignment("feature_name")),
        )
        if column
    }
    ids = {*(request.ids or ()), *request.other_ids}
    excluded = {table.find_column(name) for name, role in request.roles.items() if role == "unused"}
    count_columns = _list_peak_count_columns(table)
    for column in table.columns:
        if column in assigned or column in ids:
            continue
        if column in excluded:
            assigned[column] = Assignment("unused", "as requested")
        elif _ANNOTATION_COLUMN.fullmatch(normalize_text(column)) or column in count_columns:
            assigned[column] = Assignment("bookkeeping", "describes the feature")
        elif not table.is_numeric(column):
            assigned[column] = Assignment("unused", "not numbers")
    headers = [column for column in table.columns if column not in assigned]

    ids_by_stem = {get_run_stem(name): key for name, key in (request.files or {}).items()}
    uses_files = bool(ids_by_stem) and count_named_ids(headers, ids_by_stem) > 0
    names = (
        ids_by_stem if uses_files else ids if request.ids is not None else list_run_names(headers) or headers
    )
    runs = select_run_columns(headers, names, request.quantity)
    if not runs.keys:
        raise Refusal(
            f"No column's name holds a known ID. The columns are {format_list(table.columns)}.",
            code="no_matching_column",
        )
    sources = list(runs.keys)
    keys = [ids_by_stem[name] if uses_files else name for name in runs.keys.values()]
    assigned |= dict.fromkeys(sources, Assignment("quantity", runs.quantity or ""))
    assigned |= dict.fromkeys(runs.other_quantities, Assignment("unused", "another quantity"))
    unmatched = [column for column in headers if column not in assigned]
    assigned |= dict.fromkeys(unmatched, Assignment("unused", "names no known specimen"))
    if runs.quantity:
        unmatched = [column for column in unmatched if is_run_header(column) and list_run_names([column])]

    measurements = _read_features(table, sources, keys, name_column, mz_column, time_column)
    notes, column_names = list(table.notes), [*table.columns, *measurements.features]
    reserved_names = set(map(normalize_text, request.roles))
    is_reserved = np.array([normalize_text(name) in reserved_names for name in measurements.features])
    if is_reserved.all():
        raise Refusal("No feature is left.", code="no_feature_left")
    if is_reserved.any():
        notes.append(
            f"These rows are not features: {format_list(list(compress(measurements.features, is_reserved)))}."
        )
        measurements = measurements.take_features(np.flatnonzero(~is_reserved))
    if len(runs.quantities) > 1:
        notes.append(
            f"Each run has {format_list(runs.quantities, 30)}. To read another, use {format_option('quantity')}."
        )
    if replicated := [key for key, count in Counter(keys).items() if count > 1]:
        notes.append(f"Read as replicates, since several columns name them: {format_list(replicated)}.")
    if runs.quantity and (zero_share := (measurements.values == 0).mean()) >= _MIN_ZERO_SHARE:
        notes.append(
            f"{zero_share:.0%} of the values are 0, and were read as 0. "
            f"If 0 means not measured, declare it with {format_option('missing_values')}."
        )
    reading = Reading(
        file_name=request.file_name,
        orientation="specimen_columns",
        columns=group_columns({column: assigned[column] for column in table.columns}),
        quantity=runs.quantity,
        quantities=runs.quantities,
        notes=notes,
    )
    return LoadedMeasurements(
        measurements, sources, unmatched, reading, uses_files=uses_files, column_names=column_names
    )


def _read_features(
    table: Table,
    sources: list[str],
    keys: list[str],
    name_column: str | None,
    mz_column: str | None,
    time_column: str | None,
) -> Measurements:
    problems: list[Problem] = []
    if name_column:
        features = table.ids(name_column, problems)
        mz, times = parse_axes(features)
    else:
        mz, times = (
            _read_axis(table, column, problems) if column else None for column in (mz_column, time_column)
        )
        peaks = np.transpose([axis for axis in (mz, times) if axis is not None])
        features = _deduplicate_names(["@".join(map(repr, peak)) for peak in peaks.tolist()])
    if problems:
        raise BadInput(problems)
    # Detection limits belong to a feature, so the cells are read along the file's rows.
    values, limits = table.transpose(sources, features).read_marked_matrix(features, problems)
    if problems:
        raise BadInput(problems)
    return Measurements(
        keys,
        features,
        values,
        mz=mz,
        retention_time=times,
        spectra=is_spectrum_axis(mz, times),
        limits=limits,
    )


def _drop_decoy_rows(table: Table) -> Table:
    """MaxQuant marks the hits in its reversed database, which are no proteins, with a plus sign."""
    marks = table.text("Reverse") if "Reverse" in table.columns else []
    if set(marks) != {"", "+"}:
        return table
    table.notes.append(f"Left out as decoys, since “Reverse” marks them: {marks.count('+'):,} of the rows.")
    return table.take_rows([row for row, mark in enumerate(marks) if not mark])


def _find_name_column(table: Table) -> str:
    """The first column, unless it is a row index or has repeats, and a column of text has distinct names."""
    first = table.columns[0]

    def is_distinct(column: str) -> bool:
        return len(set(table.text(column)) - {""}) == len(table)

    if is_distinct(first) and detect_row_indexes(table, [first]).get(first) != "certain":
        return first
    candidates = table.columns[1:_MAX_ANNOTATION_COLUMNS]
    return next(
        (column for column in candidates if not table.is_numeric(column) and is_distinct(column)), first
    )


def _list_peak_count_columns(table: Table) -> list[str]:
    """XCMS follows `npeaks` with one column a class, which counts the samples that have the peak."""
    if "npeaks" not in table.columns:
        return []
    peak_counts = table.matrix(["npeaks"], [])[:, 0]

    def is_count(column: str) -> bool:
        values = table.matrix([column], [])[:, 0]
        return bool(((values % 1 == 0) & (values <= peak_counts)).all())

    return list(takewhile(is_count, table.columns[table.columns.index("npeaks") + 1 :]))


def _read_axis(table: Table, column: str, problems: list[Problem]) -> np.ndarray:
    problem_count = len(problems)
    numbers = table.numbers(column, problems)
    values = np.array(numbers.values, float)
    values[numbers.below + numbers.above] = np.nan
    if len(problems) == problem_count:
        problems += [
            Problem(
                "every peak needs a plain number here, with no limit mark", table.row_numbers[row], column
            )
            for row in np.flatnonzero(np.isnan(values)).tolist()
        ]
    return values


def _deduplicate_names(names: list[str]) -> list[str]:
    """Append its occurrence number to each repeated name."""
    counts, unique_names = Counter[str](), []
    for name in names:
        counts[name] += 1
        unique_names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return unique_names
