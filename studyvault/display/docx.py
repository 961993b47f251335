"""Renders a document as an editable Word file."""

import io
import re
from collections.abc import Iterable

from docx import Document
from docx.document import Document as WordDocument
from docx.oxml import OxmlElement
from docx.shared import Mm, Pt

from studyvault.display import charts
from studyvault.display.blocks import Chart, Section, Table
from studyvault.display.layout import compute_column_widths, get_svg_width

_TEXT_WIDTH_MM = 174


def render(
    title: str, sections: Iterable[Section], render_chart: charts.ChartRenderer = charts.render_svg
) -> bytes:
    document = Document()
    page = document.sections[0]
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(18), Mm(18)
    document.core_properties.title, document.core_properties.author = (
        _sanitize_text(title)[:255],
        "StudyVault",
    )
    document.core_properties.comments = ""
    document.add_heading(_sanitize_text(title), 0)
    for section in sections:
        document.add_heading(_sanitize_text(section.title), 1)
        for block in section.blocks:
            if isinstance(block, Table):
                _add_table(document, block)
            elif isinstance(block, Chart):
                svg = render_chart(block.spec)
                _add_caption(document, block.title)
                document.add_picture(
                    io.BytesIO(charts.render_png(svg)),
                    width=Mm(min(get_svg_width(svg) * 0.22, _TEXT_WIDTH_MM)),
                )
            else:
                document.add_paragraph().add_run(_sanitize_text(block.text)).bold = block.tone in (
                    "warning",
                    "serious",
                )
    output = io.BytesIO()
    document.save(output)
    return output.getvalue()


def _add_caption(document: WordDocument, text: str) -> None:
    document.add_paragraph(_sanitize_text(text), "Caption").paragraph_format.keep_with_next = True


def _add_table(document: WordDocument, table: Table) -> None:
    _add_caption(document, table.caption)
    word_table = document.add_table(0, len(table.columns), "Table Grid")
    word_table.autofit = False
    for column, width in zip(word_table.columns, compute_column_widths(table), strict=True):
        column.width = Mm(_TEXT_WIDTH_MM * width)
    for index, texts in enumerate([table.columns, *table.rows]):
        row = word_table.add_row()
        for cell, text in zip(row.cells, texts, strict=True):
            font = cell.paragraphs[0].add_run(_sanitize_text(text)).font
            font.size, font.bold = Pt(8), index == 0
        if index == 0:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    document.add_paragraph().add_run(_sanitize_text(table.note)).font.size = Pt(8)


def _sanitize_text(text: str) -> str:
    """Replace the control characters that XML cannot represent."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)
