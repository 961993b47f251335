"""Column and chart widths for the PDF and Word renderers."""

import re

from studyvault.display.blocks import Table


def compute_column_widths(table: Table) -> list[float]:
    """Each column's fraction of the page width. It fits the longest word, and grows with the longest line."""
    widths = []
    for heading, *cells in zip(table.columns, *table.rows, strict=True):
        lines = [line for cell in cells for line in cell.split("\n")]
        longest_word = max(
            (len(word) for text in (heading, *lines) for word in re.split(r"[ \n]", text)), default=1
        )
        widths.append(max(min(longest_word, 40), min(max(map(len, lines), default=0), 60) * 0.75) + 2.5)
    return [width / sum(widths) for width in widths]


def get_svg_width(svg: str) -> float:
    match = re.search(r'width="([\d.]+)"', svg)
    return float(match[1]) if match else 500
