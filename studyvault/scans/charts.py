"""Vega-Lite charts of a report. Users' text goes only in data and titles, never in a field or expression."""

from typing import Any

from studyvault.display import Chart
from studyvault.display.charts import GREY, PALETTE
from studyvault.scans.report import BatchP, MeanSpectra, OrderCounts, Points, Profile

Spec = dict[str, Any]
CHART_WIDTH = 680
MAX_LEGEND_ENTRIES = 20
_ZOOM = [{"name": "zoom", "select": {"type": "interval", "encodings": ["x"]}, "bind": "scales"}]
_CLASSES = ["Case", "Control"]
_COLOUR = {
    "field": "outcome",
    "title": None,
    "scale": {"domain": _CLASSES, "range": [PALETTE[1], PALETTE[0]]},
}
_SHAPE = {
    "field": "outcome",
    "title": None,
    "scale": {"domain": _CLASSES, "range": ["triangle-up", "circle"]},
}
_MARK = {"type": "point", "filled": True, "size": 40, "opacity": 0.7}


def _encode_quantity(field: str, title: str | None, **scale: Any) -> Spec:
    spec = {"field": field, "type": "quantitative", "title": title}
    return spec | {"scale": {"zero": False} | scale, "axis": {"tickCount": 8}}


def _build_data(**columns: Any) -> Spec:
    return {"values": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}


def _list_class_labels(points: Points) -> list[str]:
    return [_CLASSES[not is_case] for is_case in points.is_case]


def build_profile_chart(p_profile: Profile, threshold_log10: float) -> Chart:
    low, high = p_profile.x[0], p_profile.x[-1]
    axis_title = "m/z" if p_profile.is_mz else "column number"
    x = _encode_quantity("x", axis_title, nice=False, padding=6)
    spans = [
        {
            "x": low if span.low is None else max(low, span.low),
            "to": high if span.high is None else min(high, span.high),
        }
        for span in p_profile.shaded
    ]
    spans = [span for span in spans if span["x"] <= span["to"]]
    shading = {
        "data": {"values": spans},
        "mark": {"type": "rect", "color": PALETTE[4], "opacity": 0.3, "clip": True},
        "encoding": {"x": x, "x2": {"field": "to"}},
    }
    points = {
        "data": _build_data(
            x=p_profile.x, y=[-value for value in p_profile.log10_p], feature=p_profile.features
        ),
        "params": _ZOOM,
        "mark": {"type": "circle", "size": 10 if len(p_profile.x) > 300 else 40, "clip": True},
        "encoding": {
            "x": x,
            "y": _encode_quantity("y", "−log10 p", zero=True),
            "tooltip": [{"field": "feature"}, {"field": "y", "title": "−log10 p"}],
        },
    }
    threshold_line = {
        "data": {"values": [{"y": -threshold_log10}]},
        "mark": {"type": "rule", "color": GREY, "strokeDash": [4, 4]},
        "encoding": {"y": {"field": "y", "type": "quantitative"}},
    }
    layers = [shading, points, threshold_line] if spans else [points, threshold_line]
    title = f"−log10 p against {axis_title}. The dashed line is the threshold" + (
        "; the range checked for artefacts is shaded" * bool(spans)
    )
    return Chart(title=title, spec={"width": CHART_WIDTH, "height": 280, "layer": layers})


def build_mean_spectra_chart(spectra: MeanSpectra) -> Chart:
    x = _encode_quantity("mz", "m/z", nice=False)
    means = {
        "transform": [{"fold": _CLASSES, "as": ["outcome", "mean"]}],
        "params": _ZOOM,
        "mark": {"type": "line", "strokeWidth": 1.3, "clip": True},
        "encoding": {
            "x": x | {"title": None},
            "y": _encode_quantity("mean", "Mean intensity"),
            "color": _COLOUR,
        },
    }
    p_values = {
        "mark": {"type": "area", "color": GREY, "clip": True},
        "encoding": {"x": x, "y": _encode_quantity("y", "−log10 p", zero=True)},
    }
    spec = {
        "data": _build_data(
            mz=spectra.mz,
            Case=spectra.cases,
            Control=spectra.controls,
            y=[-value for value in spectra.log10_p],
        ),
        "vconcat": [
            means | {"width": CHART_WIDTH - 70, "height": 190},
            p_values | {"width": CHART_WIDTH - 70, "height": 80},
        ],
        "resolve": {"scale": {"x": "shared"}},
    }
    return Chart(title=spectra.title, spec=spec)


def build_scatter_chart(points: Points, *, by_batch: bool = False) -> Chart:
    columns: Spec = {"x": points.x, "y": points.y, "outcome": _list_class_labels(points)}
    colour: Spec = _COLOUR
    if by_batch and points.batch:
        columns["batch"], batch_count = points.batch, len(set(points.batch))
        colour = {"field": "batch", "title": "Batch"}
        colour |= {"scale": {"scheme": "tableau20"}} if batch_count > len(PALETTE) else {}
        colour |= {"legend": None} if batch_count > MAX_LEGEND_ENTRIES else {}
    encoding = {
        "x": _encode_quantity("x", points.axes[0]),
        "y": _encode_quantity("y", points.axes[1]),
        "color": colour,
        "shape": _SHAPE,
    }
    title = points.title + (" by batch" if by_batch else "")
    return Chart(title=title, spec={"data": _build_data(**columns), "mark": _MARK, "encoding": encoding})


def build_feature_by_batch_chart(points: Points) -> Chart:
    encoding = {
        "x": {
            "field": "batch",
            "title": "Batch",
            "axis": {"labelAngle": 0, "labelOverlap": True, "labelLimit": 110},
        },
        "xOffset": {"field": "outcome", "scale": {"domain": _CLASSES}},
        "y": _encode_quantity("value", points.axes[0]),
        "color": _COLOUR,
        "shape": _SHAPE,
    }
    data = _build_data(value=points.x, batch=points.batch, outcome=_list_class_labels(points))
    return Chart(
        title=points.title,
        spec={"width": CHART_WIDTH - 70, "height": 260, "data": data, "mark": _MARK, "encoding": encoding},
    )


def build_p_histogram_chart(histograms: list[BatchP]) -> Chart:
    values = [
        {
            "batch": histogram.batch,
            "p": index / len(histogram.counts),
            "to": (index + 1) / len(histogram.counts),
            "features": feature_count,
        }
        for histogram in histograms
        for index, feature_count in enumerate(histogram.counts)
    ]
    encoding = {
        "x": _encode_quantity("p", "p", domain=[0, 1]) | {"bin": "binned", "axis": {"values": [0, 0.5, 1]}},
        "x2": {"field": "to"},
        "y": _encode_quantity("features", "Features", zero=True),
        "facet": {"field": "batch", "title": "Batch", "columns": 4},
    }
    spec = {"width": 140, "height": 110, "data": {"values": values}, "mark": "bar", "encoding": encoding}
    return Chart(title="p of t-tests within each batch. Chance alone gives a flat histogram", spec=spec)


def build_order_chart(counts: OrderCounts) -> Chart:
    values = []
    for start, stop, cases, controls in zip(
        counts.edges, counts.edges[1:], counts.cases, counts.controls, strict=False
    ):
        share = cases / (cases + controls)
        values += [
            {"x": start, "to": stop, "outcome": name, "y": low, "top": high}
            for name, low, high in (("Case", 0, share), ("Control", share, 1))
        ]
    encoding = {
        "x": _encode_quantity("x", f"Place in the {counts.name}", nice=False),
        "x2": {"field": "to"},
        "y": _encode_quantity("y", "Share", domain=[0, 1]) | {"axis": {"format": "%", "values": [0, 0.5, 1]}},
        "y2": {"field": "top"},
        "color": _COLOUR,
    }
    spec = {
        "width": CHART_WIDTH - 70,
        "height": 90,
        "data": {"values": values},
        "mark": "rect",
        "encoding": encoding,
    }
    return Chart(title=f"Outcome along the {counts.name}", spec=spec)
