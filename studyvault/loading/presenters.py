"""Describes a `Reading` for pages, reports and the terminal."""

from studyvault.display import Block, Paragraph, Section, Table
from studyvault.records.reading import ColumnGroup, Reading
from studyvault.tables.formatting import format_list

_ORIENTATIONS = {
    "specimen_rows": "Each row is a specimen.",
    "specimen_columns": "Each column of a quantity is a specimen, and each row is a feature.",
    "spectrum_files": "Each file is a spectrum.",
}
_ROLE_LABELS = {"id": "ID", "mz": "m/z", "time": "Follow-up time"}
_MAX_FULL_LIST, _SHORT_LIST = 60, 5


def describe_reading(reading: Reading) -> Section:
    blocks: list[Block] = [Paragraph(text=_ORIENTATIONS[reading.orientation])]
    if reading.columns:
        rows = [
            [
                _ROLE_LABELS.get(group.role, group.role.replace("_", " ").capitalize())
                + (f": {group.reason}" if group.reason else ""),
                _format_names(group),
            ]
            for group in reading.columns
        ]
        blocks.append(Table(caption="The role of each column", columns=["Role", "Columns"], rows=rows))
    blocks += [Paragraph(text=text, tone="warning") for text in reading.questions]
    blocks += [Paragraph(text=text, tone="note") for text in reading.notes]
    return Section(title=f"How {reading.file_name or 'the file'} was read", blocks=blocks)


def _format_names(group: ColumnGroup) -> str:
    if group.count <= _MAX_FULL_LIST:
        return format_list(group.names, group.count)
    return f"{group.count:,} columns, starting with {format_list(group.names[:_SHORT_LIST])}"
