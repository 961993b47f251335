"""Readers for columns of IDs, levels and outcomes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from studyvault.records.manifest import Outcome
from studyvault.tables.formatting import format_list, format_option, quote_text
from studyvault.tables.normalization import normalize_text

CellErrors = list[tuple[int | None, str]]
"""Pairs of a row index and a message. The index is None for an error of the whole column."""
RowFormatter = Callable[[Sequence[int]], str]
"""Formats row indices for a message, such as “rows 2 and 5”."""

_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_INTEGRAL_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))?[.,]0+")
MISSING_OUTCOMES = {"", "na", "n/a", "#n/a", "nan", "null", ".", "?", "missing", "unknown"}


def group_indices(keys: Sequence[str]) -> dict[str, list[int]]:
    """The indices at which each distinct key occurs, in order of first occurrence."""
    indices = defaultdict(list)
    for index, key in enumerate(keys):
        indices[key].append(index)
    return indices


def list_id_errors(cells: Sequence[str], format_rows: RowFormatter) -> CellErrors:
    """Errors for the IDs that are blank, repeated or rounded by a spreadsheet, in row order."""
    errors: CellErrors = []
    # Sorting the hashes takes half the time of building a set, and a quarter of the memory.
    hashes = np.fromiter(map(hash, cells), np.int64, len(cells))
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any() or not all(cells):
        for text, rows in group_indices(cells).items():
            if not text:
                errors += [(row, "the ID is blank") for row in rows]
            elif len(rows) > 1:
                errors.append((rows[1], f"the ID {quote_text(text)} is repeated, in {format_rows(rows)}"))
    if "+" in "".join(cells):
        errors += [
            (row, f"the ID {quote_text(text)} was rounded by a spreadsheet. Format the column as text")
            for row, text in enumerate(cells)
            if _ROUNDED_ID.fullmatch(text)
        ]
    return sorted(errors, key=lambda error: error[0] or 0)


def read_levels(cells: Sequence[str]) -> list[str | None]:
    """Each level takes its most frequent spelling, whatever the order of `cells`. A blank cell is None."""
    counts = Counter(cells)
    spellings: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(normalize_text(text), " ".join(text.split()))
    levels = {text: spellings[normalize_text(text)] or None for text in counts}
    return [levels[text] for text in cells]


def normalize_label(label: str) -> str:
    """As `normalize_text`, but 1, 1.0 and TRUE also have one key, as do 0, 0.0 and FALSE."""
    label = normalize_text(label)
    match = _INTEGRAL_FLOAT.fullmatch(label)
    return (match[1] or "0") if match else {"true": "1", "false": "0"}.get(label, label)


def read_outcomes(
    cells: Sequence[str],
    format_rows: RowFormatter,
    case: Sequence[str],
    control: Sequence[str],
    other: Sequence[str],
) -> tuple[list[Outcome], CellErrors]:
    """Classify `cells` by the labels in `case`, `control` and `other`.

    If `control` is empty, the most frequent remaining label means control. A cell with an error is "other",
    so that it is never counted.
    """
    keys = {text: normalize_label(text) for text in set(cells)}
    rows_by_key = group_indices([keys[text] for text in cells])
    spellings = {key: cells[rows[0]] for key, rows in rows_by_key.items()}
    outcomes: dict[str, Outcome] = {}
    errors: CellErrors = []
    labels_by_outcome: dict[Outcome, Sequence[str]] = {"case": case, "control": control, "other": other}
    for outcome, labels in labels_by_outcome.items():
        for label in labels:
            if (previous := outcomes.setdefault(normalize_label(label), outcome)) != outcome:
                errors.append((None, f"{quote_text(label)} is named as both {previous} and {outcome}"))
    outcomes.pop("", None)
    contents = f"The column holds {format_list([text for text in spellings.values() if text]) or 'nothing'}"
    if not any(outcomes.get(key) == "case" for key in rows_by_key):
        return ["other"] * len(cells), [(None, f"no row has the case value {format_list(case)}. {contents}")]
    unassigned_keys = [key for key in rows_by_key if key not in outcomes and key not in MISSING_OUTCOMES]
    if not control and unassigned_keys:
        outcomes[max(unassigned_keys, key=lambda key: len(rows_by_key[key]))] = "control"
    control_spellings = [spellings[key] for key in rows_by_key if outcomes.get(key) == "control"]
    if not control_spellings:
        errors.append((None, f"no row is a control. {contents}"))
    for key, rows in rows_by_key.items():
        if key in outcomes:
            continue
        if key in MISSING_OUTCOMES:
            message = (
                f"the outcome is {quote_text(spellings[key]) if key else 'blank'} in {format_rows(rows)}. "
                f"Fill it in, or use {format_option('drop_missing_outcome')}"
            )
        else:
            message = (
                f"{quote_text(spellings[key])} in {format_rows(rows)} is neither case ({format_list(case)}) "
                f"nor control ({format_list(control or control_spellings)}). "
                f"Correct it, or give it a class, for example with {format_option('control')}"
            )
        errors.append((rows[0], message))
    return [outcomes.get(keys[text], "other") for text in cells], errors
