"""A flow diagram: rows of boxes, each row following from the one above."""

from textwrap import wrap

from studyvault.display.blocks import Chart, Table
from studyvault.display.charts import GREY, PALETTE

_WIDTH, _LINE_HEIGHT, _PADDING, _ROW_GAP = 720, 17, 10, 30


def build_flow_chart(title: str, rows: list[list[str]]) -> Chart:
    """`rows` holds the text of each box, from top to bottom."""
    boxes: list[dict[str, float]] = []
    texts: list[dict[str, float | str]] = []
    links: list[dict[str, float]] = []
    top, previous_centres = 0.0, list[float]()
    for row in rows:
        column_width = _WIDTH / len(row)
        half_width = min(column_width - 24, 400) / 2
        wrapped = [
            [part for line in text.split("\n") for part in wrap(line, int(half_width / 3.7))] for text in row
        ]
        bottom = top + max(map(len, wrapped)) * _LINE_HEIGHT + 2 * _PADDING
        centres = [column_width * (index + 0.5) for index in range(len(row))]
        for centre, lines in zip(centres, wrapped, strict=True):
            boxes.append({"x": centre - half_width, "x2": centre + half_width, "y": top, "y2": bottom})
            texts += [
                {"x": centre, "y": top + _PADDING + _LINE_HEIGHT * (line_index + 0.5), "text": line}
                for line_index, line in enumerate(lines)
            ]
        if previous_centres:
            # Boxes meet at one point between rows, since each follows from all of those above it.
            for ends, start, stop in (
                (previous_centres, top - _ROW_GAP, top - _ROW_GAP * 2 / 3),
                (centres, top - _ROW_GAP / 3, top),
            ):
                junction_y = stop if ends is previous_centres else start
                links += [{"x": x, "x2": x, "y": start, "y2": stop} for x in ends]
                links.append({"x": ends[0], "x2": ends[-1], "y": junction_y, "y2": junction_y})
            links.append(
                {"x": _WIDTH / 2, "x2": _WIDTH / 2, "y": top - _ROW_GAP * 2 / 3, "y2": top - _ROW_GAP / 3}
            )
        top, previous_centres = bottom + _ROW_GAP, centres

    point_encoding = {
        name: {"field": name, "type": "quantitative", "scale": None, "axis": None} for name in ("x", "y")
    }
    range_encoding = point_encoding | {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    layers = [
        (links, {"type": "rule", "color": GREY}, range_encoding),
        (boxes, {"type": "rect", "fill": "#f4f6f8", "stroke": PALETTE[0], "cornerRadius": 4}, range_encoding),
        (
            texts,
            {"type": "text", "fontSize": 13, "color": "#1b2430"},
            point_encoding | {"text": {"field": "text"}},
        ),
    ]
    spec = {
        "width": _WIDTH,
        "height": top - _ROW_GAP,
        "layer": [
            {"data": {"values": values}, "mark": mark, "encoding": encoding}
            for values, mark, encoding in layers
            if values
        ],
    }
    table_rows = [[str(index), text] for index, row in enumerate(rows, 1) for text in row]
    return Chart(
        title=title, spec=spec, table=Table(caption=title, columns=["Level", "Group"], rows=table_rows)
    )
