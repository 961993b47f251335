"""Sampling weights and times of entry, from a user's table."""

from collections.abc import Sequence

from studyvault.errors import Problem
from studyvault.records.base import Measured
from studyvault.records.manifest import Role
from studyvault.tables import Table

# Far beyond any design, and small enough that products of weights stay finite.
WEIGHT_RANGE = 1e-12, 1e12


def read_design_column(
    table: Table, name: str, role: Role, time: Sequence[float] | None, problems: list[Problem]
) -> Measured:
    """Read a "weight" or an "entry" column, which needs a plain number in every row."""
    problem_count = len(problems)
    numbers = table.numbers(name, problems)
    if problem_count < len(problems):
        return numbers
    marked = {*numbers.below, *numbers.above}
    for index, (row, value) in enumerate(zip(table.row_numbers, numbers.values, strict=True)):
        is_plain = value is not None and index not in marked
        if role == "weight" and not (is_plain and WEIGHT_RANGE[0] < (value or 0) < WEIGHT_RANGE[1]):
            problems.append(Problem("A sampling weight must be a number above 0.", row, name))
        elif role == "entry" and time and not (is_plain and 0 <= (value or 0) < time[index]):
            message = (
                "The time of entry must be 0 or more, and less than the follow-up time, on the same clock."
            )
            problems.append(Problem(message, row, name))
    return numbers
