"""The preview of a sheet that is about to be released."""

from studyvault.display import Paragraph, Section, Table
from studyvault.display.numbers import format_count, format_exact
from studyvault.records.release import Sheet

MAX_ROWS = 8
MAX_COLUMNS = 40
MAX_COUNTED_COLUMNS = 300


def describe_sheet(title: str, sheet: Sheet) -> Section:
    names = list(sheet.columns)
    rows = [
        [code, *(_format_cell(sheet.columns[name][row]) for name in names[:MAX_COLUMNS])]
        for row, code in enumerate(sheet.codes[:MAX_ROWS])
    ]
    value_counts = [
        [name, f"{len(sheet.codes) - sheet.columns[name].count(None):,}"]
        for name in names[:MAX_COUNTED_COLUMNS]
    ]
    blocks: list[Paragraph | Table] = [
        Paragraph(
            text=f"{format_count(len(sheet.codes), 'code')} and {format_count(len(names), 'further column')}."
        ),
        Table(caption="The first rows", columns=["code", *names[:MAX_COLUMNS]], rows=rows),
    ]
    if sheet.histories:
        text = "It says which codes share a subject, in what order and how far apart they were drawn, and gives no date."
        blocks.append(Paragraph(text=text))
    elif sheet.same_subject:
        subjects = format_count(len(sheet.same_subject), "subject")
        text = f"Of the codes with a released outcome, it says which share a subject ({subjects}), and names none."
        blocks.append(Paragraph(text=text))
    if value_counts:
        blocks.append(
            Table(caption="Every column", columns=["Column", "Specimens with a value"], rows=value_counts)
        )
    return Section(title=title, blocks=list(blocks))


def _format_cell(cell: float | str | None) -> str:
    return format_exact(cell) if isinstance(cell, float) else cell or ""
