"""Reader for a column of subjects, which tells a person's ID from a placeholder that many people share."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

from studyvault.errors import Problem
from studyvault.tables.formatting import format_option, quote_text
from studyvault.tables.labels import MISSING_OUTCOMES
from studyvault.tables.normalization import normalize_text
from studyvault.tables.numbers import is_missing
from studyvault.tables.table import Table

# A text without a digit, or a number that data managers use for "none".
_PLACEHOLDER_SHAPE = re.compile(r"\D+|0+(\.0+)?|9{2,}(\.0+)?|-\d+(\.0+)?")
# A placeholder has this many times the rows of the subject at the upper decile, and this share of all rows.
_MIN_ROW_RATIO, _MIN_ROW_SHARE = 5, 0.01
_MAX_PROBLEMS = 1_000


def read_subjects(
    table: Table,
    column: str,
    specimens: Sequence[str],
    problems: list[Problem],
    is_analysed: Sequence[bool] | None = None,
) -> list[str]:
    """Return each row's subject. A row with a declared missing-value code is a subject of its own.

    `specimens` are the rows' IDs. Only the rows flagged in `is_analysed` are searched for placeholders, since
    the others may be repeats of one quality control.
    """
    column = table.require_column(column)
    subjects = cells = table.text(column)
    if table.is_missing_code is not None:
        rows = zip(cells, table.get_values(column), specimens, strict=True)
        subjects = [value or (cell and f"{cell} ({specimen})") for cell, value, specimen in rows]
    if not all(subjects):
        blank_rows = [row for row, subject in zip(table.row_numbers, subjects, strict=True) if not subject]
        problems += [Problem("the subject is blank", row, column) for row in blank_rows[:_MAX_PROBLEMS]]
    counts = Counter(filter(None, subjects if is_analysed is None else compress(subjects, is_analysed)))
    for subject in _list_placeholders(counts):
        message = (
            f"{quote_text(subject)} is the subject of {counts[subject]:,} rows, and looks like a placeholder. "
            f"If each row is another person, give {quote_text(f'{column}={subject}')} with "
            f"{format_option('missing_values')}. If they are one person's, give that person a numbered ID"
        )
        problems.append(Problem(message, table.row_numbers[subjects.index(subject)], column))
    return subjects


def _list_placeholders(counts: Counter[str]) -> list[str]:
    candidates = [name for name, count in counts.items() if count > 1 and _PLACEHOLDER_SHAPE.fullmatch(name)]
    if not candidates:
        return []
    other_counts = sorted(counts.values())[:-1] or [1]
    upper_decile = other_counts[9 * (len(other_counts) - 1) // 10]
    min_count = max(_MIN_ROW_RATIO * upper_decile, _MIN_ROW_SHARE * counts.total())
    return [
        name
        for name in candidates
        if counts[name] >= min_count or is_missing(name) or normalize_text(name) in MISSING_OUTCOMES
    ]
