"""Decides whether a table's specimens are its rows or its columns."""

from studyvault.errors import Refusal
from studyvault.loading.axes import find_axis_columns
from studyvault.loading.base import LoadRequest
from studyvault.loading.row_indexes import detect_row_indexes, has_index_name
from studyvault.loading.run_headers import count_named_ids, get_run_stem, is_run_header, list_run_names
from studyvault.tables import Table
from studyvault.tables.formatting import format_option, quote_text

_MAX_SEARCHED_COLUMNS = 20


def find_key_column(table: Table, request: LoadRequest) -> str | None:
    """Return the column of specimen IDs, or None if each specimen is a column. Raises a Refusal if both fit."""
    named_column = table.find_column(request.id_column) if request.id_column else None
    declared_column = next((name for name, role in table.declarations.roles.items() if role == "id"), None)
    if declared_column:
        return named_column or declared_column
    key_column = named_column or table.columns[0]
    if table.options.layout in ("transposed", "long"):
        return key_column
    mz_column, time_column = find_axis_columns(table.columns)
    headers = [column for column in table.columns if column != key_column]
    if request.ids is None:
        has_runs = len(list_run_names(filter(is_run_header, headers))) > 1
        if (mz_column and (time_column or not named_column)) or (has_runs and not named_column):
            return None
        return _require_key_column(table, request)

    ids = {*request.ids, *request.other_ids}
    row_count = len(ids.intersection(table.text(key_column)))
    if mz_column and (time_column or not named_column) and not (row_count and table.options.layout):
        return None
    stems = set(map(get_run_stem, request.files or ()))
    column_count = max(_count_header_ids(headers, names) for names in (ids, stems))
    has_runs = (
        column_count > 0 and count_named_ids(list_run_names(headers), ids) > 1 and not table.options.layout
    )
    if column_count and (mz_column or has_runs or column_count > 2 * row_count):
        return None
    if row_count and 2 * column_count >= row_count and not table.options.layout:
        raise Refusal(
            f"The specimens could be this table's rows or its columns: {row_count:,} of their IDs are in the column "
            f"{quote_text(key_column)}, and {column_count:,} are in the header. With {format_option('layout')}, "
            "choose “wide” for one row a specimen, or “transposed” for one column a specimen.",
            code="ambiguous_orientation",
            row_count=row_count,
            column_count=column_count,
        )
    if row_count:
        return named_column or _require_first_column(table, request)
    if not named_column and count_named_ids(headers, ids) > 1:
        return None
    return _require_key_column(table, request)


def _require_key_column(table: Table, request: LoadRequest) -> str:
    return (
        table.require_column(request.id_column)
        if request.id_column
        else _require_first_column(table, request)
    )


def _require_first_column(table: Table, request: LoadRequest) -> str:
    """The default ID column. Refuse a row index beside a column that could hold the IDs, since they may be numbers."""
    first_column, ids = table.columns[0], set(request.ids or ())
    if has_index_name(first_column) and detect_row_indexes(table, [first_column]):
        for column in table.columns[1:_MAX_SEARCHED_COLUMNS]:
            cells = set(table.text(column))
            if 2 * len(cells & ids) > len(table) or (
                not ids and len(cells) == len(table) and not table.is_numeric(column)
            ):
                raise Refusal(
                    f"The IDs could be in {quote_text(column)}, or be the row numbers in {quote_text(first_column)}. "
                    f"Name their column with {format_option('id')}.",
                    code="ambiguous_id_column",
                    columns=[column, first_column],
                )
    return first_column


def _count_header_ids(headers: list[str], ids: set[str]) -> int:
    """How many of `ids` the `headers` name. “IL-6” contains the ID 6 by coincidence, unless most headers hold one."""
    if not ids:
        return 0
    if len(headers) <= 2 * len(ids) and (count := count_named_ids(headers, ids)) >= max(len(headers) / 2, 3):
        return count
    return count_named_ids((header for header in headers if header in ids or is_run_header(header)), ids)
