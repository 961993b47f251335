"""Vega-Lite charts of features and spectra. User-supplied text appears only in data values and titles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from analysis.checks import Floats
from studyvault.discovery.report import Series
from studyvault.display import Chart
from studyvault.display.charts import GREY, PALETTE

Spec = dict[str, Any]
CHART_SIZE = {"width": 680, "height": 200}
MAX_TRACE_BINS = 500


def _build_axis(field: str, title: str | None, **scale: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": {"tickCount": 8}}


def _build_legend(names: Sequence[str], colours: Sequence[str]) -> Spec:
    scale = {"domain": list(names), "range": list(colours[: len(names)])}
    return {"field": "name", "title": None, "scale": scale, "legend": {"orient": "top"}}


def build_stem_chart(
    title: str, series: Series, y_title: str, by_mz: bool, cutoffs: Mapping[str, Sequence[float]]
) -> Chart:
    """Draw a vertical line for each feature, and a horizontal line at each of `cutoffs`."""
    rows = zip(series.at, series.values, series.names, strict=True)
    layers: list[Spec] = [
        {
            "data": {"values": [{"x": x, "y": value, "feature": name} for x, value, name in rows]},
            "mark": {"type": "rule", "color": PALETTE[0], "strokeWidth": 1.5 if len(series.at) > 100 else 4},
            "encoding": {
                "x": _build_axis("x", "m/z" if by_mz else "column number", zero=False, nice=False, padding=6),
                "y": _build_axis("y", y_title),
                "y2": {"datum": 0},
                "tooltip": [{"field": "feature"}, {"field": "y", "title": y_title}],
            },
        }
    ]
    if cutoffs:
        layers.append(
            {
                "data": {
                    "values": [{"y": cutoff, "name": name} for name in cutoffs for cutoff in cutoffs[name]]
                },
                "mark": {"type": "rule", "strokeDash": [4, 4]},
                "encoding": {
                    "y": _build_axis("y", y_title),
                    "color": _build_legend(list(cutoffs), [PALETTE[1], GREY]),
                },
            }
        )
    return Chart(title=title, spec=CHART_SIZE | {"layer": layers})


def build_spectrum_chart(
    title: str,
    mz: Floats,
    lines: Mapping[str, Floats],
    *,
    dots: Sequence[int] = (),
    spans: Sequence[tuple[float, float]] = (),
) -> Chart:
    """Draw `lines` on one m/z axis, the first in grey. `dots` index the last line, and `spans` are shaded."""
    x = _build_axis("x", "m/z", domain=[float(mz[0]), float(mz[-1])], nice=False)
    y = _build_axis("y", "intensity", zero=False)

    def build_points(values: Floats, indices: Sequence[int], **extra_fields: str) -> list[Spec]:
        return [{"x": float(f"{mz[i]:.8g}"), "y": float(f"{values[i]:.5g}")} | extra_fields for i in indices]

    line_points = [
        point
        for name, line in lines.items()
        for point in build_points(line, _downsample_trace(line), name=name)
    ]
    colours = ["#b0b0b0", *PALETTE] if len(lines) > 1 else PALETTE
    layers: list[Spec] = [
        {
            "data": {"values": [{"x": low, "to": high} for low, high in spans]},
            "mark": {"type": "rect", "color": PALETTE[4], "opacity": 0.25, "stroke": "white", "clip": True},
            "encoding": {"x": x, "x2": {"field": "to"}},
        },
        {
            "data": {"values": line_points},
            "mark": {"type": "line", "strokeWidth": 1},
            "encoding": {"x": x, "y": y, "color": _build_legend(list(lines), colours)},
        },
        {
            "data": {"values": build_points([*lines.values()][-1], dots)},
            "mark": {"type": "circle", "size": 16, "color": PALETTE[1], "opacity": 1},
            "encoding": {"x": x, "y": y, "tooltip": [{"field": "x", "title": "m/z"}]},
        },
    ]
    return Chart(
        title=title, spec=CHART_SIZE | {"layer": [layer for layer in layers if layer["data"]["values"]]}
    )


def _downsample_trace(values: Floats) -> list[int]:
    """Return the indices of the minimum and maximum of each bin, so that no peak is lost."""
    bins = np.array_split(np.arange(len(values)), min(MAX_TRACE_BINS, len(values)))
    return sorted(
        {
            int(bin_indices[find_extreme(values[bin_indices])])
            for bin_indices in bins
            for find_extreme in (np.argmin, np.argmax)
        }
    )
