"""Renders a document as text for the terminal."""

import re
import textwrap
from collections.abc import Iterable
from itertools import zip_longest

from studyvault.display.blocks import Block, Chart, Paragraph, Section, Table

LINE_WIDTH = 100
_TONE_PREFIXES = {"warning": "Warning: ", "serious": "Serious: "}


def render(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        if blocks := [text for block in section.blocks if (text := _render_block(block))]:
            parts += [f"{section.title}\n{'=' * len(section.title)}", *blocks]
    # A control character in a user's text could otherwise start a terminal escape sequence.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\xa0]", " ", "\n\n".join(parts))


def _render_block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return textwrap.fill(_TONE_PREFIXES.get(block.tone, "") + block.text, LINE_WIDTH)
    if isinstance(block, Chart):
        return _render_table(block.table) if block.table else ""
    return _render_table(block)


def _render_table(table: Table) -> str:
    header = [textwrap.wrap(column, 20, break_long_words=False) for column in table.columns]
    rows = [[_wrap_cell(cell) for cell in row] for row in table.rows]
    widths = [
        max((len(line) for cell in column for line in cell), default=0)
        for column in zip(header, *rows, strict=True)
    ]
    rule = [["-" * width] for width in widths]
    lines = [
        "  ".join(text.ljust(width) for text, width in zip(line, widths, strict=True)).rstrip()
        for row in (header, rule, *rows)
        for line in zip_longest(*row, fillvalue="")
    ]
    caption, note = (textwrap.wrap(text, LINE_WIDTH) for text in (table.caption, table.note))
    return "\n".join([*caption, *lines, *note])


def _wrap_cell(cell: str) -> list[str]:
    return [part for line in cell.splitlines() for part in textwrap.wrap(line, 60)]
