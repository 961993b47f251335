"""Renders a document as a PDF, with Typst."""

import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

lazy import typst

from studyvault.display import charts
from studyvault.display.blocks import Block, Chart, Section, Table
from studyvault.display.layout import compute_column_widths, get_svg_width


def render(
    title: str, sections: Iterable[Section], render_chart: charts.ChartRenderer = charts.render_svg
) -> bytes:
    def serialize_block(block: Block) -> dict[str, Any]:
        if isinstance(block, Chart):
            svg = render_chart(block.spec)
            return {"kind": "chart", "title": block.title, "svg": svg, "width": get_svg_width(svg)}
        return block.model_dump() | (
            {"widths": compute_column_widths(block)} if isinstance(block, Table) else {}
        )

    serialized_sections = [
        {"title": section.title, "blocks": list(map(serialize_block, section.blocks))} for section in sections
    ]
    template = files("studyvault.display").joinpath("document.typ").read_bytes()
    return typst.compile(
        template,
        format="pdf",
        sys_inputs={"document": json.dumps({"title": title, "sections": serialized_sections})},
    )
