"""The text of limit marks, and the preview of shared measurements."""

import math

import numpy as np

from studyvault.apps.measurements.documents import Label
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import format_count, format_number
from studyvault.records.base import format_limit_mark
from studyvault.records.limit_marks import ABOVE, BELOW
from studyvault.records.measurements import Measurements
from studyvault.records.release import CODE
from studyvault.tables.formatting import format_list

MAX_PREVIEW_ROWS = 8
MAX_PREVIEW_FEATURES = 8
MAX_LISTED_FEATURES = 300
MAX_SUMMARY_ROWS = 300


def format_mark(side: int, limit: float) -> str:
    return format_limit_mark("<" if side == BELOW else ">", None if math.isnan(limit) else float(limit))


def format_row_marks(measurements: Measurements, row: int) -> dict[int, str]:
    """Return the text of each marked cell of `row`, by column index."""
    if not (limits := measurements.limits):
        return {}
    span = limits.get_row_slice(row)
    marks = map(format_mark, limits.sides[span].tolist(), limits.values[span].tolist(), strict=True)
    return dict(zip(limits.columns[span].tolist(), marks, strict=True))


def _build_limit_table(measurements: Measurements) -> Table | None:
    """Return a table with one row a marked feature, or None if there is no mark."""
    if not (limits := measurements.limits):
        return None
    groups, rows = list(limits.group_by_column()), []
    for column, marks in groups[:MAX_SUMMARY_ROWS]:
        cells = [measurements.features[column]]
        for side in (BELOW, ABOVE):
            values = limits.values[marks[limits.sides[marks] == side]]
            texts = [format_mark(side, limit) for limit in np.unique(values)]
            if len(texts) > 3:
                texts = [f"{len(texts):,} limits, from {texts[0]} to {texts[-1]}"]
            cells += [f"{len(values):,}", ", ".join(texts)]
        rows.append(cells)
    caption = "Values beyond a detection limit"
    if len(groups) > len(rows):
        caption += f", in the first {len(rows):,} of {len(groups):,} features that have any"
    return Table(
        caption=caption, columns=["Feature", "Below", "Written as", "Above", "Written as"], rows=rows
    )


def describe_shared_copy(
    team_name: str, label: Label, team_copy: Measurements, specimen_count: int
) -> Section:
    unmeasured_count = specimen_count - label.specimens
    rows = []
    for row, values in enumerate(team_copy.values[:MAX_PREVIEW_ROWS, :MAX_PREVIEW_FEATURES].tolist()):
        marks = format_row_marks(team_copy, row)
        texts = ["" if math.isnan(value) else format_number(value, 6) for value in values]
        rows.append([team_copy.keys[row], *(marks.get(column, text) for column, text in enumerate(texts))])
    blocks: list[Block] = [
        Paragraph(
            text=f"“{label.title}”: {label.shape}."
            + f" None for {format_count(unmeasured_count, 'specimen')}." * bool(unmeasured_count)
        ),
        Table(
            caption="The first rows and features",
            columns=[CODE, *team_copy.features[:MAX_PREVIEW_FEATURES]],
            rows=rows,
        ),
    ]
    if team_copy.mz is None:
        blocks.append(
            Paragraph(text=f"The features are {format_list(team_copy.features, MAX_LISTED_FEATURES)}.")
        )
    else:
        blocks.append(
            Paragraph(text=f"The features run from m/z {team_copy.mz.min():g} to {team_copy.mz.max():g}.")
        )
    if summary := _build_limit_table(team_copy):
        blocks.append(summary)
    return Section(title=f"What each team gets (shown for {team_name})", blocks=blocks)
