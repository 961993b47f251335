"""A predicted tissue of origin from a user's table: one column of classes, or one of probabilities for each."""

from collections.abc import Sequence

import numpy as np

from studyvault.errors import Problem
from studyvault.records.model import Origins
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, quote_text
from studyvault.tables.labels import normalize_label

ORIGIN = "origin"


def list_origin_columns(table: Table, name: str = ORIGIN) -> list[str]:
    """Return the columns called `name` or `name:CLASS`."""
    return [
        column
        for column in table.columns
        if normalize_label(column.partition(":")[0]) == normalize_label(name)
    ]


def read_origins(
    table: Table, classes: Sequence[str], problems: list[Problem], name: str = ORIGIN
) -> Origins | None:
    """Return None if the table predicts no origin. A blank row, which names no class, is never correct."""
    columns = [column for column in list_origin_columns(table, name) if any(table.levels(column))]
    if not columns:
        return None
    indices = {normalize_label(label): index for index, label in enumerate(classes)}
    matrix, advice = np.zeros((len(table), len(classes))), f"The classes are {format_list(classes)}."
    is_ranked = all(":" in column for column in columns)
    if not is_ranked and len(columns) > 1:
        problems.append(
            Problem(f"Give a class in “{name}” or probabilities in “{name}:CLASS” columns, not both.")
        )
    elif not is_ranked:
        for index, (row, level) in enumerate(zip(table.row_numbers, table.levels(columns[0]), strict=True)):
            if level and normalize_label(level) not in indices:
                problems.append(
                    Problem(f"{quote_text(level)} is not a class of origin. {advice}", row, columns[0])
                )
            elif level:
                matrix[index, indices[normalize_label(level)]] = 1
    else:
        for column in columns:
            if (class_index := indices.pop(normalize_label(column.partition(":")[2]), None)) is None:
                problems.append(
                    Problem(f"This is not a class of origin, or repeats one. {advice}", column=column)
                )
                continue
            numbers = table.numbers(column, problems)
            matrix[:, class_index] = values = np.nan_to_num(np.array(numbers.values, float))
            invalid_rows = {
                *np.flatnonzero((values < 0) | (values > 1)).tolist(),
                *numbers.below,
                *numbers.above,
            }
            problems += [
                Problem("A probability must be a number from 0 to 1.", table.row_numbers[index], column)
                for index in sorted(invalid_rows)
            ]
    return Origins(probabilities=dict(zip(classes, matrix.T.tolist(), strict=True)), is_ranked=is_ranked)
