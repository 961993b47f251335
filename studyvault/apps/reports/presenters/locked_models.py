"""The locked models, and their markers by panel and step."""

from collections.abc import Iterator

from studyvault.display import Section, Table
from studyvault.evaluation import Results
from studyvault.evaluation.results import ModelResult

MAX_MARKERS = 150


def list_locked_models(results: list[Results]) -> list[ModelResult]:
    """Return each team's models once, in the step for which they were locked."""
    return [
        model
        for step_results in results
        for model in step_results.models
        if model.role == "model" and model.step == step_results.step
    ]


def describe_models(results: list[Results]) -> Iterator[Section]:
    models = list_locked_models(results)
    if not models:
        return
    teams = list(dict.fromkeys(model.team or "" for model in models))
    steps: dict[str, dict[str, set[int]]] = {}
    for model in models:
        for marker in model.markers:
            steps.setdefault(marker, {}).setdefault(model.team or "", set()).add(model.step or 0)
    markers = sorted(steps, key=lambda marker: (-len(steps[marker]), marker))
    rows = [
        [
            marker,
            *(" and ".join(f"Step {step}" for step in sorted(steps[marker].get(team, ()))) for team in teams),
        ]
        for marker in markers[:MAX_MARKERS]
    ]
    note = f"The first {MAX_MARKERS} of {len(markers):,} markers." if len(markers) > MAX_MARKERS else ""
    tables = [
        Table(
            caption="The locked models",
            columns=["Team", "Step", "Model", "Description"],
            rows=[[model.team or "", str(model.step), model.name, model.description] for model in models],
        )
    ]
    if rows:
        tables.append(
            Table(caption="Markers by panel and step", columns=["Marker", *teams], rows=rows, note=note)
        )
    yield Section(title="Models and markers", blocks=list(tables))
