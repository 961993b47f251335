"""Extract a run's inputs from a released sheet, which is the workbench's only source of outcomes. Django-free."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyvault.discovery.covariates import Covariates
from studyvault.discovery.detection_limits import get_cells
from studyvault.errors import Refusal
from studyvault.protocol.codes import ALPHABET
from studyvault.records.base import Measured
from studyvault.records.histories import SERIES
from studyvault.records.limit_marks import LimitMarks
from studyvault.records.measurements import Measurements
from studyvault.records.release import EVENT, OUTCOME, PART, TIME, Cell, Sheet
from studyvault.tables.detection_limits import fill_marked_cells
from studyvault.tables.formatting import format_list

# A release does not state its columns' roles, but only matched sets are released under such pseudonyms.
_SET_PSEUDONYM = re.compile(f"set-[{ALPHABET}]{{13}}")


@dataclass(frozen=True)
class SheetSummary:
    """What forms need to know about a sheet. It holds no cell values, so it may be cached."""

    outcome: Literal["binary", "survival"]
    columns: tuple[str, ...]
    has_numeric_columns: bool
    has_pooled_markers: bool


def summarise_sheet(content: bytes) -> SheetSummary:
    sheet = Sheet.model_validate_json(content)
    outcome: Literal["binary", "survival"] = "survival" if sheet.survival else "binary"
    return SheetSummary(
        outcome, tuple(list_usable_columns(sheet)), bool(list_numeric_columns(sheet)), bool(sheet.pooled)
    )


def list_usable_columns(sheet: Sheet) -> list[str]:
    """Return the columns that a model may use, which exclude the outcome and every column released with it."""
    excluded = {PART, *sheet.with_outcome, *((TIME, EVENT) if sheet.survival else (OUTCOME,))}
    excluded |= {SERIES} if sheet.histories else set()
    return [name for name in sheet.columns if name not in excluded]


def list_numeric_columns(sheet: Sheet) -> list[str]:
    """Return the usable numeric columns of the manifest, without the teams' pooled markers."""
    pooled = set(sheet.pooled)
    return [
        name for name in list_usable_columns(sheet) if name not in pooled and _is_numeric(sheet.columns[name])
    ]


def require_columns(usable: Sequence[str], names: Sequence[str]) -> None:
    if unusable := sorted(set(names).difference(usable)):
        raise Refusal(
            f"A model cannot use {format_list(unusable)}. It may use a column that is released for every "
            "specimen, and that does not follow the outcome.",
            code="column_not_usable",
            columns=unusable,
        )


def get_outcomes(sheet: Sheet) -> dict[str, bool]:
    pairs = zip(sheet.codes, sheet.columns[OUTCOME], strict=True)
    return {code: cell == "case" for code, cell in pairs if cell in ("case", "control")}


def get_follow_up(sheet: Sheet) -> dict[str, tuple[float, bool]]:
    rows = zip(sheet.codes, sheet.columns[TIME], sheet.columns[EVENT], strict=True)
    return {code: (time, event == 1) for code, time, event in rows if isinstance(time, float)}


def get_subjects(sheet: Sheet) -> dict[str, str] | None:
    """Map each code to the first code of its subject, or return None if no subject has several specimens."""
    if not sheet.same_subject:
        return None
    return {code: code for code in sheet.codes} | {
        code: codes[0] for codes in sheet.same_subject for code in codes
    }


def get_matched_sets(sheet: Sheet) -> dict[str, str] | None:
    """Return the matched set of each code that has one, or None if the release has no such column."""
    for name in sheet.with_outcome:
        cells = zip(sheet.codes, sheet.columns[name], strict=True)
        sets = {code: str(cell) for code, cell in cells if cell is not None}
        if sets and all(map(_SET_PSEUDONYM.fullmatch, sets.values())):
            return sets
    return None


def get_batches(sheet: Sheet, name: str) -> dict[str, str | None]:
    require_columns(list_usable_columns(sheet), [name])
    cells = [f"{cell:.15g}" if isinstance(cell, float) else cell for cell in sheet.columns[name]]
    return dict(zip(sheet.codes, cells, strict=True))


def get_covariates(sheet: Sheet, names: Sequence[str]) -> Covariates:
    require_columns(list_usable_columns(sheet), names)
    cells = {name: sheet.columns[name] for name in names}
    return {
        name: dict(
            zip(
                sheet.codes,
                get_cells(_parse_cells(column_cells)) if _is_numeric(column_cells) else column_cells,
                strict=True,
            )
        )
        for name, column_cells in cells.items()
    }


def build_measurements(sheet: Sheet, names: Sequence[str]) -> Measurements:
    """Return the numeric columns `names` as features."""
    require_columns(list_usable_columns(sheet), names)
    parsed = [_parse_cells(sheet.columns[name]) for name in names]
    values = np.array([column.values for column in parsed], float).reshape(len(names), len(sheet.codes))
    values = np.ascontiguousarray(values.T)
    limits = LimitMarks.concatenate(
        [LimitMarks.from_measured(column, index) for index, column in enumerate(parsed)]
    )
    fill_marked_cells(values, limits)
    return Measurements(sheet.codes, list(names), values, limits=limits)


def _is_numeric(cells: Sequence[Cell]) -> bool:
    """A categorical column holds only text. A numeric one holds text only beyond a detection limit."""
    return any(isinstance(cell, float) for cell in cells)


def _parse_cells(cells: Sequence[Cell]) -> Measured:
    """The inverse of `Measured.to_cells`."""
    marks = {row: cell for row, cell in enumerate(cells) if isinstance(cell, str)}
    values = [(None if " " in cell else float(cell[1:])) if isinstance(cell, str) else cell for cell in cells]
    below, above = ([row for row, cell in marks.items() if cell[0] == side] for side in "<>")
    return Measured(values=values, below=below, above=above)
