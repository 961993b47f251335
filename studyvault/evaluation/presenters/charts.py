"""Vega-Lite specifications for results."""

from collections.abc import Sequence
from typing import Any

from studyvault.display import Chart
from studyvault.display.charts import GREY, PALETTE
from studyvault.evaluation.results import Curve, Estimate

DASHES = [[1, 0], [7, 3], [2, 2], [8, 3, 2, 3]]
SHAPES = ["circle", "square", "triangle-up", "diamond"]
UNIT_SCALE = {"scale": {"domain": [0, 1]}}


def build_line_chart(
    title: str,
    curves: Sequence[tuple[str, Curve]],
    styles: dict[str, int],
    x: dict[str, Any],
    y: dict[str, Any],
    *,
    guide: Curve | None = None,
    points: bool = False,
    clip: bool = False,
) -> Chart:
    """One line a curve, over a faint guide. A style counts through the colours, then through the dashes."""
    names = list(dict.fromkeys(name for name, _ in curves))
    values = [
        {"x": a, "y": b, "order": order, "line": line, "name": name}
        for line, (name, curve) in enumerate(curves)
        for order, (a, b) in enumerate(zip(curve.x, curve.y, strict=True))
    ]
    axes = {"x": {"field": "x", "type": "quantitative"} | x, "y": {"field": "y", "type": "quantitative"} | y}
    named = {"field": "name", "type": "nominal", "title": None}
    dashes = [DASHES[styles[name] // len(PALETTE) % len(DASHES)] for name in names]
    colours = [PALETTE[styles[name] % len(PALETTE)] for name in names]
    encoding = axes | {
        "order": {"field": "order"},
        "detail": {"field": "line"},
        "color": named | {"scale": {"domain": names, "range": colours}},
    }
    if any(dash != DASHES[0] for dash in dashes):
        encoding["strokeDash"] = named | {"scale": {"domain": names, "range": dashes}}
    mark = {"type": "line", "strokeWidth": 2, "point": points, "clip": clip}
    layers = [{"data": {"values": values}, "mark": mark, "encoding": encoding}]
    if guide:
        faint = {"type": "line", "color": GREY, "strokeWidth": 1, "strokeDash": [4, 4], "clip": True}
        corners = [{"x": a, "y": b} for a, b in zip(guide.x, guide.y, strict=True)]
        layers.insert(0, {"data": {"values": corners}, "mark": faint, "encoding": axes})
    return Chart(title=title, spec={"width": 400, "height": 360, "layer": layers})


def build_roc_chart(title: str, curves: Sequence[tuple[str, Curve]], styles: dict[str, int]) -> Chart:
    x, y = {"title": "1 − specificity"} | UNIT_SCALE, {"title": "Sensitivity"} | UNIT_SCALE
    return build_line_chart(title, curves, styles, x, y, guide=Curve(x=[0, 1], y=[0, 1]))


def build_calibration_chart(title: str, curves: Sequence[tuple[str, Curve]], styles: dict[str, int]) -> Chart:
    top = max(risk for _, curve in curves for risk in (*curve.x, *curve.y))
    x, y, ideal = {"title": "Predicted risk"}, {"title": "Observed risk"}, Curve(x=[0, top], y=[0, top])
    return build_line_chart(title, curves, styles, x, y, guide=ideal, points=True)


def build_decision_chart(
    curves: Sequence[tuple[str, Curve]], styles: dict[str, int], risk: float, x_scale: dict[str, Any]
) -> Chart:
    """`risk` is the population's, which gives the net benefit of acting on everyone."""
    thresholds = max((curve.x for _, curve in curves), key=len)
    return build_line_chart(
        "Decision curves (exploratory). The dashed line is acting on everyone, and zero on nobody",
        curves,
        styles,
        {"title": "Risk threshold", "scale": x_scale},
        {"title": "Net benefit", "scale": {"domain": [-risk / 2, risk], "nice": False}},
        guide=Curve(x=thresholds, y=[risk - (1 - risk) * t / (1 - t) for t in thresholds]),
        clip=True,
    )


def build_forest_chart(
    title: str, rows: Sequence[tuple[str, str, Estimate]], styles: dict[str, int], axis: str
) -> Chart:
    """`rows` holds a label, a model's name and its estimate of a proportion. Each label gets one band."""
    labels, names = (list(dict.fromkeys(str(row[index]) for row in rows)) for index in (0, 1))
    values = [
        {"label": label, "name": name, "value": item.value, "low": item.low, "high": item.high}
        for label, name, item in rows
        if item.value is not None
    ]
    colours = [PALETTE[styles[name] % len(PALETTE)] for name in names]
    named = {"field": "name", "type": "nominal", "title": None}
    x = {"type": "quantitative", "title": axis, "axis": {"format": ".0%"}} | UNIT_SCALE
    shapes = [SHAPES[styles[name] // len(PALETTE) % len(SHAPES)] for name in names]
    spec = {
        "width": 400,
        "height": len(labels) * (10 + 10 * len(names)),
        "data": {"values": values},
        "encoding": {
            "y": {
                "field": "label",
                "type": "nominal",
                "title": None,
                "scale": {"domain": labels, "paddingInner": 0.35},
            },
            "yOffset": {"field": "name", "type": "nominal", "scale": {"domain": names}},
            "color": named | {"scale": {"domain": names, "range": colours}},
        },
        "layer": [
            {
                "mark": {"type": "rule", "strokeWidth": 1.5},
                "encoding": {"x": x | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "point", "filled": True, "size": 45, "opacity": 1},
                "encoding": {
                    "x": x | {"field": "value"},
                    "shape": named | {"scale": {"domain": names, "range": shapes}},
                },
            },
        ],
    }
    return Chart(title=title, spec=spec)
