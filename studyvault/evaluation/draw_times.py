"""Times of draw, from a user's table."""

from collections.abc import Sequence

from studyvault.errors import Problem
from studyvault.records.base import Measured
from studyvault.tables import Table


def read_draw_times(
    table: Table, name: str, subjects: Sequence[str], outcomes: Sequence[str] | None, problems: list[Problem]
) -> Measured:
    """Read numbers in any one unit, or dates as day numbers. `outcomes` must be constant within a subject."""
    problem_count = len(problems)
    times = (
        table.numbers(name, problems)
        if table.is_numeric(name)
        else Measured(values=[day and day.toordinal() for day in table.dates(name, problems)])
    )
    if problem_count < len(problems):
        return times
    if len(set(subjects)) == len(subjects):
        message = "No subject has more than one draw. Check that the column of subjects is named."
        problems.append(Problem(message, column=name))
    row_numbers: dict[tuple[str, float], int] = {}
    subject_outcomes: dict[str, str] = {}
    for index, (row, subject, time) in enumerate(
        zip(table.row_numbers, subjects, times.to_cells(), strict=True)
    ):
        if not isinstance(time, float):
            problems.append(Problem("The time of draw must be a date or a number.", row, name))
        elif (first_row := row_numbers.setdefault((subject, time), row)) != row:
            message = f"Row {first_row} has the same subject and time of draw, so the two have no order."
            problems.append(Problem(message, row, name))
        if outcomes and subject_outcomes.setdefault(subject, outcomes[index]) != outcomes[index]:
            message = "This subject has another outcome in an earlier row. Every draw of a case is a case."
            problems.append(Problem(message, row, name))
    return times
