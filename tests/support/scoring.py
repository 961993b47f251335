"""Small studies to score, and a simulated one of Zhu's shape."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from studyvault.evaluation import Entrant, Results, score_step
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest, ReleaseClass
from studyvault.records.model import Model, Predictions
from studyvault.records.plan import Plan
from studyvault.records.release import Cell

ROLES = {"CA125": "comparator", "days": "days", "group": "control_group", "matched": "matched_set"}


def build_measured(cells: Iterable[Cell]) -> Measured:
    """From numbers, None, and text such as "<5" or "<"."""
    cells = list(cells)
    marks = [cell[0] if isinstance(cell, str) else "" for cell in cells]
    values = [cell[1:] or None if mark else cell for cell, mark in zip(cells, marks, strict=True)]
    return Measured(
        values=[None if value is None or value != value else float(value) for value in values],
        below=[row for row, mark in enumerate(marks) if mark == "<"],
        above=[row for row, mark in enumerate(marks) if mark == ">"],
    )


def build_manifest(
    outcomes: Sequence[str],
    subjects: Iterable[object] | None = None,
    release: ReleaseClass = "never",
    **columns: Iterable[Cell],
) -> Manifest:
    """`outcomes` has C for a case, K for a control and B for benign disease."""
    specimens = [f"s{row:05}" for row in range(len(outcomes))]
    return Manifest(
        specimens=specimens,
        subjects=specimens if subjects is None else [str(subject) for subject in subjects],
        outcomes=[{"C": "case", "K": "control", "B": "other"}[outcome] for outcome in outcomes],
        labels=[{"C": "cancer", "K": "healthy", "B": "benign"}[outcome] for outcome in outcomes],
        columns=[
            Column(name=name, role=ROLES.get(name, "covariate"), release=release, **_build_cells(name, cells))
            for name, cells in columns.items()
        ],
    )


def _build_cells(name: str, cells: Iterable[Cell]) -> dict[str, Any]:
    return {"levels": list(cells)} if name in ("group", "site") else {"numbers": build_measured(cells)}


def build_entrant(
    team: str,
    scores: Sequence[Cell] | None = None,
    calls: Sequence[int | None] | None = None,
    *,
    step: int = 1,
    rows: Iterable[int] | None = None,
    markers: Mapping[str, Iterable[Cell]] | None = None,
    model: dict[str, Any] | None = None,
    **overrides: Any,
) -> Entrant:
    """Predictions for the manifest's rows in order, or for `rows` of it."""
    size = len(scores if calls is None else calls)
    rows = list(range(size) if rows is None else rows)
    scores = None if scores is None else build_measured(scores).take(rows)
    calls = None if calls is None else [None if calls[row] is None else bool(calls[row]) for row in rows]
    predictions = Predictions(
        model=Model(**{"name": f"{team} panel", "description": "A model."} | (model or {})),
        codes=[f"{team}{row}" for row in rows],
        scores=scores,
        calls=calls,
        failed=["failed" if cell is None else None for cell in (scores.to_cells() if scores else calls)],
        markers={name: build_measured(cells).take(rows) for name, cells in (markers or {}).items()},
    )
    fields = {"id": f"{team}{step}", "primary": True, "blind": True} | overrides
    return Entrant(
        team=team, step=step, predictions=predictions, specimens=[f"s{r:05}" for r in rows], **fields
    )


def score_study(
    manifest: Manifest,
    *entrants: Entrant,
    step: int = 1,
    training: Iterable[int] | None = None,
    seed: int = 1,
    planned: bool = True,
    **plan: Any,
) -> Results:
    training = None if training is None else {manifest.specimens[row] for row in training}
    arguments = {"training": training, "entrants": entrants, "seed": seed, "planned": planned}
    return score_step(step=step, plan=Plan(**plan), manifest=manifest, **arguments)


ZHU_PLAN = {"comparator": "CA125", "comparator_cutoff": 35, "primary_control_group": "general"}
FULL_PLAN = ZHU_PLAN | {
    "measures": ["sensitivity", "specificity", "auc", "sensitivity_at_specificity", "partial_auc"],
    "comparisons": ["comparator", "steps", "teams"],
    "subgroups": [{"column": "age", "split_at": 65}],
    "adjust_for": ["age"],
    "minimum_auc": 0.8,
    "minimum_sensitivity_at_specificity": 0.1,
    "minimum_sensitivity": 0.4,
    "minimum_specificity": 0.9,
    "prevalence": 0.004,
    "calibration": True,
    "sensitivity_by_time": True,
    "interpolate": True,
}


def simulate_zhu_study(scale: int = 1) -> tuple[Manifest, list[Entrant], range]:
    """The manifest, ten entrants and the training rows. E gives only calls in Step 1, and B in Step 2."""
    rng = np.random.default_rng(2011)
    days = np.repeat([200, 500, 1000, np.nan], np.array([67, 26, 25, 951]) * scale)
    days += rng.integers(-130, 160, len(days))
    size, case = len(days), ~np.isnan(days)
    signal = np.where(days <= 365, 1.7, 0.4) * case
    group = np.repeat([None, "general", "family history", "raised"], np.array([118, 476, 238, 237]) * scale)
    ca125 = np.exp(2.4 + 0.55 * (signal + (group == "raised") + rng.normal(size=size)))
    columns = {"CA125": ca125, "days": days, "group": group, "age": rng.integers(55, 75, size)}
    entrants = []
    for number, team in enumerate("ABCDE"):
        logs = {f"m{i}": signal * rng.uniform(0, 0.7) + rng.normal(size=size) for i in range(6 - number // 3)}
        markers = {name: np.exp(values) for name, values in logs.items()}
        for step in (1, 2):
            total = sum(rng.uniform(0.3, 1) * values for values in logs.values()) + 2 * np.log(ca125) - 8
            risks = [None if rng.random() < 0.01 else risk for risk in 1 / (1 + np.exp(3 - total))]
            calls = [None if risk is None else risk >= 0.05 for risk in risks]
            calls_only = (team, step) in (("E", 1), ("B", 2))
            model = {} if calls_only else {"cutoff": 0.05, "scores_are_risks": True}
            rows = range(size) if step == 1 else range(1, size, 2)
            scores = None if calls_only else risks
            entrants.append(
                build_entrant(team, scores, calls, step=step, rows=rows, markers=markers, model=model)
            )
    return build_manifest(np.where(case, "C", "K"), **columns), entrants, range(0, size, 2)
