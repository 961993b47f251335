"""Loads a table with one row a specimen, or one row a run or replicate of a specimen."""

from collections.abc import Sequence

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.loading.axes import is_spectrum_axis, list_axis_names, parse_axes
from studyvault.loading.base import LoadedMeasurements, LoadRequest
from studyvault.loading.matching import IdMatcher
from studyvault.loading.roles import assign_roles, group_columns, list_design_questions
from studyvault.records.measurements import Measurements
from studyvault.records.reading import Reading
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, format_option, format_row_numbers, quote_text


def load_specimen_rows(table: Table, request: LoadRequest, key_column: str) -> LoadedMeasurements:
    if request.quantity and not request.is_scoring:
        raise Refusal(
            f"The table has one row a specimen, so {format_option('quantity')} does not apply.",
            code="no_quantities",
        )
    problems: list[Problem] = []
    index_columns = [
        table.require_column(name) for name in (request.run_column, request.replicate_column) if name
    ]
    assignments = assign_roles(table, request, key_column, problems)
    features = [column for column, assignment in assignments.items() if assignment.role == "feature"]
    all_keys = _match_keys(table, request, key_column)
    known_ids = set(all_keys if request.ids is None else request.ids)
    rows = [row for row, key in enumerate(all_keys) if key in known_ids]
    if not rows:
        raise Refusal(
            f"No ID in the column {quote_text(key_column)} is a known one. It holds {format_list(all_keys, 3)}.",
            code="no_matching_row",
            column=key_column,
        )
    ignored_ids = set(request.other_ids)
    if "" not in known_ids | ignored_ids and "" in all_keys and known_ids <= set(all_keys):
        # No specimen lacks a row, so these are blanks or standards.
        ignored_ids.add("")
        blank_rows = [number for number, key in zip(table.row_numbers, all_keys, strict=True) if not key]
        table.notes.append(f"Left out for having no ID: {format_row_numbers(blank_rows)}.")
    _check_keys(table, key_column, index_columns, all_keys, known_ids, ignored_ids, problems)
    if not features:
        names = [column for column, assignment in assignments.items() if assignment.role == "bookkeeping"]
        hint = (
            f". If {format_list(names)} was measured, name it with {format_option('include')}"
            if names
            else ""
        )
        raise BadInput([*problems, Problem(f"the table has no column of numbers to scan{hint}")])
    if len(rows) < len(table):
        table = table.take_rows(rows)
    values, limits = table.read_marked_matrix(features, problems)
    if problems:
        raise BadInput(problems)
    # A format's own feature names, such as GEO's probe IDs, may be numbers that are no m/z.
    has_declared_names = "feature" in table.declarations.roles.values()
    mz, times = (None, None) if has_declared_names else parse_axes(features)
    keys = [all_keys[row] for row in rows]
    measurements = Measurements(
        keys,
        features,
        values,
        runs=table.text(request.run_column) if request.run_column else [],
        mz=mz,
        retention_time=times,
        spectra=is_spectrum_axis(mz, times),
        limits=limits,
    )
    notes = list(table.notes)
    if mz is None and not has_declared_names and 2 * len(list_axis_names(features)) > len(features):
        notes.append(
            "Some features have no m/z, so the table has no m/z axis and no m/z range applies to it."
        )
    reading = Reading(
        file_name=request.file_name,
        orientation="specimen_rows",
        columns=group_columns(assignments),
        notes=notes,
        questions=[]
        if request.is_scoring
        else list(list_design_questions(table, assignments, request.roles.values())),
    )
    accepted_ids = known_ids | ignored_ids
    unmatched = [key for key in dict.fromkeys(all_keys) if key not in accepted_ids]
    return LoadedMeasurements(measurements, keys, unmatched, reading, table, column_names=table.columns)


def _match_keys(table: Table, request: LoadRequest, key_column: str) -> list[str]:
    """Each row's ID. The headers of a transposed file may contain it, as “Sample 7” contains “7”."""
    cells = table.text(key_column)
    if table.options.layout != "transposed" or not request.ids or not set(cells).isdisjoint(request.ids):
        return cells
    matcher = IdMatcher([*request.ids, *request.other_ids])
    return [matcher.match_name(cell) or cell for cell in cells]


def _check_keys(
    table: Table,
    key_column: str,
    index_columns: Sequence[str],
    keys: Sequence[str],
    known_ids: set[str],
    other_ids: set[str],
    problems: list[Problem],
) -> None:
    """Report IDs that are blank, rounded or repeated. An unknown ID, such as QC, may repeat, since it is left out."""
    first_rows: dict[tuple[str, ...], int] = {}
    checked_rows = []
    for row, cells in enumerate(zip(keys, *map(table.text, index_columns), strict=True)):
        if cells[0] in other_ids:
            continue
        is_known = cells[0] in known_ids
        first_row = first_rows.setdefault(cells, row)
        if cells[0] and is_known and index_columns and first_row != row:
            message = f"{format_list([key_column, *index_columns])} repeat those of row {table.row_numbers[first_row]}"
            problems.append(Problem(message, table.row_numbers[row]))
        is_first_use = first_rows.setdefault(cells[:1], row) == row
        if is_first_use or not cells[0] or (is_known and not index_columns):
            checked_rows.append(row)
    table.take_rows(checked_rows).ids(key_column, problems)
