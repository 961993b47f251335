"""Settings, manifests and uploads as sections, which pages render and the API returns."""

from datetime import datetime
from itertools import batched

from pydantic import BaseModel

from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.fields import tabulate_settings
from studyvault.protocol.manifest import ROLE_NAMES
from studyvault.records.drafts import DraftReport
from studyvault.records.manifest import Outline, ReleaseClass

# A wider table would not fit a terminal.
MAX_TABLE_COLUMNS = 8
SETTINGS_COLUMNS = ["Setting", "Value"]
RELEASE_LABELS: dict[ReleaseClass, str] = {
    "never": "never",
    "step1": "at Step 1",
    "step2": "at Step 2",
    "with_outcome": "with the outcome",
}


def describe_settings(title: str, record: BaseModel, outcome: str = "binary") -> Section:
    tables: list[Block] = [
        Table(caption=heading, columns=SETTINGS_COLUMNS, rows=[list(row) for row in rows])
        for heading, rows in tabulate_settings(record, outcome)
    ]
    return Section(title=title, blocks=tables)


def describe_outline(outline: Outline, title: str = "The manifest") -> Section:
    text = f"{outline.specimens:,} specimens from {outline.subjects:,} subjects: {_format_outcomes(outline)}."
    for role, levels in outline.cohorts.items():
        text += f" By {role}: {', '.join(f'{name} ({count:,})' for name, count in levels.items())}."
    for name, levels in outline.subtypes.items():
        text += f" Cases by {name}: {', '.join(f'{level} ({count:,})' for level, count in levels.items())}."
    blocks: list[Block] = [Paragraph(text=text)]
    rows = [
        [
            column.name,
            ROLE_NAMES[column.role],
            "numbers" if column.numeric else "text",
            RELEASE_LABELS[column.release],
        ]
        for column in outline.columns
    ]
    if rows:
        blocks.append(Table(caption="", columns=["Column", "Use", "Holds", "Released"], rows=rows))
    return Section(title=title, blocks=blocks)


def describe_file_preview(file_name: str, report: DraftReport, *, all_columns: bool = False) -> Section:
    """Describe how an upload was read, with its first rows.

    Columns beyond `MAX_TABLE_COLUMNS` are only named, unless `all_columns` puts them in further tables.
    """
    blocks: list[Block] = [Paragraph(text=note) for note in report.notes]
    column_batches = list(batched(range(len(report.columns)), MAX_TABLE_COLUMNS, strict=False))
    omitted_columns = [] if all_columns else report.columns[MAX_TABLE_COLUMNS:]
    for indices in column_batches if all_columns else column_batches[:1]:
        caption = f"The first of {report.row_count:,} rows" if indices[0] == 0 else "The same rows, continued"
        blocks.append(
            Table(
                caption=caption,
                columns=[report.columns[index] or "(no name)" for index in indices],
                rows=[[row[index] for index in indices] for row in report.rows],
                note=f"Further columns: {', '.join(omitted_columns)}." if omitted_columns else "",
            )
        )
    return Section(title=f"What was understood of {file_name}", blocks=blocks)


def format_utc_time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _format_outcomes(outline: Outline) -> str:
    if outline.survival:
        follow_up = f", with follow-up in {outline.time_unit}" if outline.time_unit else ""
        competing = f", {outline.competing:,} competing events" * bool(outline.competing)
        return f"{outline.cases:,} events{competing} and {outline.controls - outline.competing:,} censored{follow_up}"
    groups = ", ".join(f"{count:,} {name}" for name, count in outline.control_groups.items())
    others = "".join(f", {count:,} {name}" for name, count in outline.others.items())
    return (
        f"{outline.cases:,} cases and {outline.controls:,} controls{f' ({groups})' if groups else ''}{others}"
    )
