"""The subjects and times of draw that `fit` and `predict` read for the PEB rule."""

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.evaluation.draw_times import read_draw_times
from studyvault.records.histories import Histories
from studyvault.tables import Table


def read_histories(table: Table | None, subject: str | None, draw_time: str | None) -> Histories:
    """Return the history of each row of `table`."""
    if table is None or not (subject and draw_time):
        raise Refusal("The PEB rule needs a table with --subject and --draw-time.", code="histories_required")
    subjects, numbers = table.text(subject), dict[str, int]()
    problems = [
        Problem("The subject is blank.", row, subject)
        for row, name in zip(table.row_numbers, subjects, strict=True)
        if not name
    ]
    times = read_draw_times(table, draw_time, subjects, None, problems)
    if problems:
        raise BadInput(problems)
    return Histories(
        series=[numbers.setdefault(name, len(numbers)) for name in subjects],
        draws=[time or 0.0 for time in times.values],
    )
