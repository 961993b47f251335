"""A Kaplan-Meier plot over its numbers at risk."""

from collections.abc import Sequence
from typing import Any

from studyvault.display import Chart, Table
from studyvault.display.charts import PALETTE
from studyvault.display.numbers import format_exact
from studyvault.evaluation.results import FollowUp, RiskGroup

WIDTH = 440


def get_curve_quantity(follow_up: FollowUp) -> str:
    return "Cumulative incidence" if follow_up.competing_events else "Survival"


def build_kaplan_meier_chart(
    title: str, test: str, groups: Sequence[RiskGroup], follow_up: FollowUp
) -> Chart:
    names, ticks, whole = [group.label for group in groups], follow_up.ticks, follow_up.everyone.curve
    points = [
        {
            "time": time,
            "survival": survival,
            "low": survival if low is None else low,
            "high": survival if high is None else high,
            "group": group.label,
        }
        for group in groups
        if group.curve
        for time, survival, low, high in zip(group.curve.x, group.curve.y, group.low, group.high, strict=True)
    ]
    at_risk = [
        {"time": tick, "group": group.label, "count": f"{count:,}"}
        for group in groups
        for tick, count in zip(ticks, group.at_risk, strict=True)
    ]
    end = max([ticks[-1], *(whole.x if whole else [])])
    x: dict[str, Any] = {
        "field": "time",
        "type": "quantitative",
        "scale": {"domain": [0, end], "nice": False},
    }
    y = {"type": "quantitative", "title": get_curve_quantity(follow_up), "scale": {"domain": [0, 1]}}
    # The lowest risk is blue and the highest red, however many groups lie between.
    colours = [PALETTE[0], *PALETTE[2:][: len(names) - 2], PALETTE[1]]
    colour = {
        "field": "group",
        "type": "nominal",
        "title": None,
        "scale": {"domain": names, "range": colours},
    }
    axis = {"values": ticks, "title": "Time" + f", {follow_up.unit}" * bool(follow_up.unit)}
    curves = {
        "title": {"text": test, "fontWeight": "normal", "fontSize": 12},
        "width": WIDTH,
        "height": 260,
        "data": {"values": points},
        "encoding": {
            "x": x | {"axis": axis},
            "color": colour | {"legend": {"symbolType": "stroke", "symbolOpacity": 1}},
        },
        "layer": [
            {
                "mark": {"type": "area", "interpolate": "step-after", "opacity": 0.15},
                "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
            },
            {
                "mark": {"type": "line", "interpolate": "step-after", "strokeWidth": 2},
                "encoding": {"y": y | {"field": "survival"}},
            },
        ],
    }
    labels = {
        "title": None,
        "domain": False,
        "ticks": False,
        "labelPadding": 22,
        "labelExpr": "split(datum.label, ' (')[0]",
    }
    numbers = {
        "title": {"text": "Number at risk", "anchor": "start", "fontSize": 12},
        "width": WIDTH,
        "height": 18 * len(names),
        "data": {"values": at_risk},
        "mark": {"type": "text", "fontSize": 12, "color": "black"},
        "encoding": {
            "x": x | {"axis": None},
            "y": {"field": "group", "type": "nominal", "scale": {"domain": names}, "axis": labels},
            "text": {"field": "count"},
        },
    }
    table = Table(
        caption=f"Number at risk. {test}",
        columns=["Risk group", *map(format_exact, ticks)],
        rows=[[group.label, *(f"{count:,}" for count in group.at_risk)] for group in groups],
    )
    return Chart(title=title, spec={"vconcat": [curves, numbers], "spacing": 8}, table=table)
