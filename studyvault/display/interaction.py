"""Browser-only chart features: tooltips, and series that are toggled from the legend."""

from collections.abc import Iterator
from copy import deepcopy

from studyvault.display.charts import Spec, apply_theme


def add_interactivity(spec: Spec) -> Spec:
    spec = deepcopy(apply_theme(spec))
    spec["config"].setdefault("mark", {})["tooltip"] = True
    series = [
        unit
        for unit in _iter_unit_specs(spec)
        if (colour := unit.get("encoding", {}).get("color", {})).get("type") == "nominal"
        and "field" in colour
        and colour.get("legend", True)
        and "opacity" not in unit["encoding"]
    ]
    if series:
        field = series[0]["encoding"]["color"]["field"]
        selection = {
            "name": "chosen_series",
            "select": {"type": "point", "fields": [field], "toggle": "true"},
            "bind": "legend",
        }
        series[0]["params"] = [*series[0].get("params", []), selection]
        for unit in series:
            if unit["encoding"]["color"]["field"] == field:
                opacity = unit["mark"].get("opacity", 1) if isinstance(unit["mark"], dict) else 1
                unit["encoding"]["opacity"] = {
                    "condition": {"param": "chosen_series", "value": opacity},
                    "value": 0.08,
                }
    return spec


def _iter_unit_specs(spec: Spec) -> Iterator[Spec]:
    if "mark" in spec:
        yield spec
    for part in (*spec.get("layer", ()), *spec.get("vconcat", ()), *spec.get("hconcat", ())):
        yield from _iter_unit_specs(part)
