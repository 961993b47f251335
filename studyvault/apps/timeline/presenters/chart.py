"""The timeline as a chart: one lane for each person, coloured by what they knew."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.stages import TRANSITIONS_BY_EVENT
from studyvault.apps.timeline.selectors import Level, StudyRecord
from studyvault.display import Chart

LEVEL_LABELS = {
    Level.BLIND: "No outcome",
    Level.SOME_OUTCOMES: "Some outcomes",
    Level.ALL_OUTCOMES: "All outcomes",
    Level.RESULTS: "Outcomes and results",
}
# They darken with the level, so that the order survives printing in grey.
_LEVEL_COLOURS = ["#dfe7ec", "#f6d48a", "#e69f00", "#c24f00"]
_MARKER_LABELS = {
    "plan.signed": "Plan",
    "lock.signed": "Lock",
    "plan.amended": "Amendment",
    "manifest.amended": "Amendment",
}
_MARKER_SHAPES = {"Plan": "square", "Lock": "circle", "Amendment": "triangle-up"}


def build_timeline_chart(record: StudyRecord) -> Chart:
    """The axis is ledger position and not time, since order is what the ledger proves."""
    lanes = _get_lane_labels(record)
    x = {"field": "Entry", "type": "quantitative", "title": "Entry of the public ledger"}
    x_scale = {
        "scale": {"domain": [1, len(record.entries) + 1.5], "nice": False},
        "axis": {"grid": False, "tickMinStep": 1},
    }
    y = {
        "field": "Person",
        "type": "nominal",
        "title": None,
        "sort": list(lanes.values()),
        "axis": {"labelLimit": 260},
    }
    colour_scale = {"domain": list(LEVEL_LABELS.values()), "range": _LEVEL_COLOURS}
    shape_scale = {"domain": list(_MARKER_SHAPES), "range": list(_MARKER_SHAPES.values())}
    markers = [
        {
            "Entry": summary.entry.position,
            "Person": lanes[signature.person],
            "Signed": _MARKER_LABELS[summary.entry.event],
        }
        for summary in record.list_entries(*_MARKER_LABELS)
        for signature in summary.entry.header.signatures
        if signature.person in lanes
    ]
    stages = [
        {
            "Entry": summary.entry.position,
            "Stage": Stage(transition.target_stage).label if transition else summary.title,
        }
        for summary in record.list_entries(*TRANSITIONS_BY_EVENT, "study.restored")
        for transition in [TRANSITIONS_BY_EVENT.get(summary.entry.event)]
    ]
    layers = [
        {
            "data": {"values": list(_iter_segments(record, lanes))},
            "mark": {"type": "bar", "height": 16},
            "encoding": {
                "x": x | x_scale,
                "x2": {"field": "Until"},
                "y": y,
                "color": {"field": "May know", "type": "ordinal", "scale": colour_scale},
            },
        },
        {
            "data": {"values": stages},
            "mark": {"type": "rule", "color": "#555", "strokeDash": [3, 3]},
            "encoding": {"x": x},
        },
        {
            "data": {"values": stages},
            "mark": {"type": "text", "y": -4, "angle": 310, "align": "left", "color": "#222"},
            "encoding": {"x": x, "text": {"field": "Stage"}},
        },
        {
            "data": {"values": markers},
            "mark": {
                "type": "point",
                "filled": True,
                "size": 80,
                "color": "black",
                "stroke": "white",
                "strokeWidth": 1,
                "opacity": 1,
            },
            "encoding": {
                "x": x,
                "y": y,
                "shape": {"field": "Signed", "type": "nominal", "scale": shape_scale},
            },
        },
    ]
    spec = {"width": 620, "height": {"step": 24}, "layer": layers}
    return Chart(title="What each person may have known, at each signature and stage", spec=spec)


def _get_lane_labels(record: StudyRecord) -> dict[str, str]:
    """By user ID. Two people with the same name and role must not share a lane."""
    labels: dict[str, str] = {}
    for index, member in enumerate(record.members, 1):
        label = f"{record.format_name(member)} · {member.team.name if member.team else member.get_role_display().lower()}"
        labels[member.user_id or ""] = f"{label} ({index})" if label in labels.values() else label
    return labels


def _iter_segments(record: StudyRecord, lanes: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Yield a segment for each run of positions at which a person was a member with the same `Level`."""
    changes = record.list_entries("member.joined", "member.left")
    for member in record.members:
        knowledge = record.list_knowledge(member)
        own_changes = {
            summary.entry.position: summary.entry.event
            for summary in changes
            if summary.entry.header.facts["person"] == member.user_id
        }
        is_member, levels = False, []
        for position in range(1, len(record.entries) + 1):
            is_member = own_changes[position] == "member.joined" if position in own_changes else is_member
            level = max(
                (known.level for known in knowledge if known.position <= position), default=Level.BLIND
            )
            levels.append((position, level if is_member else None))
        for run_level, run in groupby(levels, lambda pair: pair[1]):
            if run_level is not None:
                positions = [position for position, _ in run]
                # Knowledge follows the entry at its position, so a signature there is drawn before the change.
                yield {
                    "Person": lanes[member.user_id or ""],
                    "Entry": positions[0] + 0.5,
                    "Until": positions[-1] + 1.5,
                    "May know": LEVEL_LABELS[run_level],
                }
