"""Detects columns that number a table's rows, whatever their headers."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from studyvault.tables import Table
from studyvault.tables.matrices import parse_plain_numbers

# What pandas, readr, SAS and Stata call a row index. R leaves it unnamed.
_INDEX_NAME = re.compile(
    r"column [a-z]+|unnamed: ?[\d.]+|\.\.\.\d+|level_0|_*index_level_0_*|row([ _.]?(names?|no|num|number|id))?|_n_?|#",
    re.IGNORECASE,
)
# These may also name a marker.
_POSSIBLE_INDEX_NAME = re.compile(r"X(\.\d+)?|[Ii]ndex|Obs|OBS|No\.?|Nr\.?")
_HEAD_ROWS = 24
_MIN_UNIT_STEP_SHARE = 0.8
_MIN_CONSECUTIVE_ROWS, _MIN_PERMUTED_ROWS, _MIN_SORTED_ROWS = 5, 8, 12
# In a short table, some of many columns of counts match by chance, so only those at its edges are examined.
_MIN_ROWS_FOR_ALL_COLUMNS, _EDGE_COLUMNS = 20, 10
# More permutations than this are a matrix of ranks.
_MAX_PERMUTED_COLUMNS = 3

Certainty = Literal["certain", "possible"]


def has_index_name(column: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(column) or _POSSIBLE_INDEX_NAME.fullmatch(column))


def detect_row_indexes(table: Table, columns: Sequence[str]) -> dict[str, Certainty]:
    """Return those of `columns` that are row indexes, or that may be: sorted or permuted integers."""
    row_count = len(table)
    if row_count < _MIN_ROWS_FOR_ALL_COLUMNS and len(columns) > 2 * _EDGE_COLUMNS:
        columns = [*columns[:_EDGE_COLUMNS], *columns[-_EDGE_COLUMNS:]]
    positions = {name: index for index, name in enumerate(table.columns)}
    grid = table.grid.take(np.arange(row_count), [positions[name] for name in columns])
    head, _ = parse_plain_numbers(
        grid.take(np.arange(min(row_count, _HEAD_ROWS)), np.arange(len(columns))), "."
    )
    indexes: dict[str, Certainty] = {}
    permuted = []
    for index in np.flatnonzero(((head % 1 == 0) & (head >= 0)).all(axis=0)).tolist():
        name = columns[index]
        head_values = head[:, index].tolist()
        is_candidate = _is_consecutive(head[:, index]) or (
            len(set(head_values)) == len(head_values)
            and (has_index_name(name) or max(head_values) <= row_count or head_values == sorted(head_values))
        )
        if not is_candidate:
            continue
        values = parse_plain_numbers(grid.take(np.arange(row_count), [index]), ".")[0][:, 0]
        if (values % 1 != 0).any():
            continue
        is_distinct = len(np.unique(values)) == row_count
        if (row_count >= _MIN_CONSECUTIVE_ROWS and _is_consecutive(values)) or (
            is_distinct and _INDEX_NAME.fullmatch(name)
        ):
            indexes[name] = "certain"
        elif is_distinct and row_count >= _MIN_PERMUTED_ROWS and values.max() <= row_count:
            permuted.append(name)
        elif (
            is_distinct
            and row_count >= _MIN_SORTED_ROWS
            and (has_index_name(name) or (np.diff(values) > 0).all())
        ):
            indexes[name] = "possible"
    if len(permuted) <= _MAX_PERMUTED_COLUMNS:
        indexes |= dict.fromkeys(permuted, "possible")
    return indexes


def _is_consecutive(values: np.ndarray) -> bool:
    """Allows for deleted rows, and for numbering that restarts where files were joined."""
    steps = np.diff(values)
    return bool(len(steps)) and max((steps == 1).mean(), (steps == -1).mean()) >= _MIN_UNIT_STEP_SHARE
