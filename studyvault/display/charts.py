"""The colours and theme of Vega-Lite charts, and their rendering as SVG and PNG."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
lazy import resource

lazy import vl_convert

Spec = dict[str, Any]
ChartRenderer = Callable[[Spec], str]
"""Renders a Vega-Lite specification as SVG."""

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. Their yellow is
# left out, as it is too faint for a line on white.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#767676"

# vl-convert's JavaScript engine, V8, reserves 64 GiB, of which it uses about 100 MB.
_RENDERER_ADDRESS_SPACE_BYTES = 65 << 30
_ADDRESS_SPACE_NOTICE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="460" height="60" viewBox="0 0 460 60">'
    '<g font-family="Liberation Sans, Arial, Helvetica, sans-serif" font-size="12">'
    '<text x="5" y="25">This chart was not drawn, because the address space is limited (ulimit -v).</text>'
    '<text x="5" y="43">Charts need 65 GiB of it. To limit memory, use a cgroup instead.</text>'
    "</g></svg>"
)


def apply_theme(spec: Spec) -> Spec:
    """`spec` with the default size, colours and fonts, unless it has its own `config`."""
    font_sizes = {"labelFontSize": 12, "titleFontSize": 12}
    config = {
        "font": "Liberation Sans, Arial, Helvetica, sans-serif",
        "view": {"continuousWidth": 420, "continuousHeight": 320, "stroke": None},
        "range": {"category": PALETTE},
        "mark": {"color": PALETTE[0]},
        "axis": font_sizes | {"gridColor": "#e8e8e8", "labelSeparation": 6},
        "legend": font_sizes | {"labelLimit": 380},
    }
    return {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", "config": config} | spec


@cache
def _has_renderer_address_space() -> bool:
    """Whether V8 can start. If it cannot reserve its address space, it aborts the process."""
    if (
        sys.platform != "linux"
        or (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY
    ):
        return True
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    return limit - used_bytes >= _RENDERER_ADDRESS_SPACE_BYTES


def render_svg(spec: Spec) -> str:
    """Under a limit on address space that V8 cannot start within, return a notice in place of the chart."""
    if not _has_renderer_address_space():
        return _ADDRESS_SPACE_NOTICE
    # With no base URL allowed, a specification cannot make the server fetch anything.
    return vl_convert.vegalite_to_svg(apply_theme(spec), allowed_base_urls=[])


def render_png(svg: str) -> bytes:
    """Rasterise `svg` at print resolution."""
    return vl_convert.svg_to_png(svg, scale=3)
