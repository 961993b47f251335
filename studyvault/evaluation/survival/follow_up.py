"""Time and event from a user's table."""

import re
from collections.abc import Sequence

from studyvault.errors import BadInput, Problem
from studyvault.records.manifest import Outcome
from studyvault.tables import Table
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.labels import MISSING_OUTCOMES, normalize_label
from studyvault.tables.numbers import is_missing

# In a column with such a name, 1 usually means that there was no event.
_CENSORING_NAME = re.compile(
    r"censor|cnsr|(?<![a-z])(cens|alive|living|survived|survivor|event.?free)(?![a-z])", re.IGNORECASE
)
_INVALID_TIME = "The follow-up time must be a plain number, 0 or more."
_MISSING_TIME = f"The follow-up time is missing. Fill it in, or use {format_option('drop_missing_outcome')}."
_R_CODING = "In R's survival package, 2 is the event and 1 is censored"


def read_follow_up(
    table: Table,
    time: str,
    event: str,
    events: Sequence[str],
    censored: Sequence[str],
    problems: list[Problem],
    competing: Sequence[str] = (),
) -> tuple[list[float], list[Outcome]]:
    """An event reads as a case, a censoring as a control, and a competing event as "other".

    Without `events`, the column must be 1 and 0.
    """
    event = table.require_column(event)
    caution = _describe_coding_risk(table, event)
    if not events:
        _require_default_coding(table, event, censored, caution)
        events, censored = ["1"], ["0"]
    time, event_problems = table.require_column(time), list[Problem]()
    if time == event:
        problems.append(Problem("The follow-up time and the event need a column each.", column=time))
    outcomes = table.outcomes(event, event_problems, case=events, control=censored, other=competing)
    # Everyone may have had the event, and then no row is a control.
    problems += (
        event_problems
        if "case" not in outcomes or "control" in outcomes
        else [problem for problem in event_problems if "row is a control" not in problem.message]
    )
    problem_count = len(problems)
    numbers = table.numbers(time, problems)
    if problem_count == len(problems):
        marked = {*numbers.below, *numbers.above}
        cells = table.get_values(time)
        problems += [
            Problem(
                _MISSING_TIME if is_missing(cells[index]) else _INVALID_TIME,
                row,
                time,
            )
            for index, (row, value) in enumerate(zip(table.row_numbers, numbers.values, strict=True))
            if value is None or value < 0 or index in marked
        ]
    if not event_problems:
        note = (
            f"In {quote_text(event)}, the event is {format_list(events)}. "
            f"Events: {outcomes.count('case'):,}. Censored: {outcomes.count('control'):,}."
        )
        note += f" Competing events: {outcomes.count('other'):,}." * bool(competing)
        table.notes.append(f"{note} {caution}." if caution else note)
    return [value or 0.0 for value in numbers.values], outcomes


def split_competing(outcomes: list[Outcome]) -> tuple[list[Outcome], list[bool] | None]:
    """Return a manifest's `outcomes` and `competing`, from the outcomes of `read_follow_up`."""
    flags = [outcome == "other" for outcome in outcomes]
    return ["control" if outcome == "other" else outcome for outcome in outcomes], flags if any(
        flags
    ) else None


def _list_codes(table: Table, column: str) -> list[str]:
    return sorted(set(map(normalize_label, set(table.get_values(column)))) - MISSING_OUTCOMES)


def _describe_coding_risk(table: Table, column: str) -> str:
    """Why 1 may not mean the event in `column`, or "" if nothing suggests so."""
    codes = _list_codes(table, column)
    if codes == ["1", "2"]:
        return _R_CODING
    names = [column, *table.declarations.apply_labels(column, ["1"])]
    if set(codes) <= {"0", "1"} and any(map(_CENSORING_NAME.search, names)):
        return "The column's name or labels suggest that 1 means censored and 0 the event"
    return ""


def _require_default_coding(table: Table, column: str, censored: Sequence[str], caution: str) -> None:
    """Raise BadInput unless 1 is plainly the event. Naming only the `censored` values never settles it."""
    codes = _list_codes(table, column)
    labels = table.declarations.value_labels.get(column, {})
    if caution or labels or not set(codes) <= {"0", "1"} or not set(map(normalize_label, censored)) <= {"0"}:
        values = [f"{code} = {labels[code]}" if code in labels else code for code in codes]
        parts = [
            f"which value means the event? The column holds {format_list(values)}",
            caution,
            f"Name the event's value with {format_option('case')}",
        ]
        raise BadInput([Problem(". ".join(filter(None, parts)), column=column)])
