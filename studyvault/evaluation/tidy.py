"""The data behind a result, as one table with a row for each specimen."""

from collections.abc import Collection, Iterator

import numpy as np

from analysis.checks import Floats
from studyvault.evaluation.presenters.formatting import ResultsFormatter
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import COMPARATOR, Results
from studyvault.evaluation.step import Step
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan
from studyvault.records.release import EVENT, OUTCOME, TIME, Cell


def build_tidy_table(
    step: Step,
    results: Results,
    specimens: Collection[str],
    hidden_columns: Collection[str],
    hidden_teams: Collection[str] = (),
) -> dict[str, list[Cell]]:
    """Return the columns, for the scored part of `specimens`.

    Nothing in them depends on `hidden_columns`, and the models of `hidden_teams` are left out.
    """
    cohort, manifest, formatter = step.cohort, step.cohort.manifest, ResultsFormatter(results, in_study=True)
    rows = [row for row in np.flatnonzero(cohort.part).tolist() if manifest.specimens[row] in specimens]
    # A subject is named after its first specimen, since subjects' own pseudonyms are never released.
    subjects = {manifest.subjects[row]: manifest.specimens[row] for row in reversed(rows)}
    columns: list[tuple[str, list[Cell]]] = [
        ("specimen", list(manifest.specimens)),
        ("subject", [subjects.get(subject) for subject in manifest.subjects]),
    ]
    if manifest.time is None:
        columns.append((OUTCOME, list(manifest.outcomes)))
    else:
        columns += [(TIME, list(manifest.time)), (EVENT, list(manifest.causes))]
    if _list_group_columns(manifest, cohort.plan).isdisjoint(hidden_columns):
        columns.append(("primary", _to_cells(cohort.primary.astype(np.float64))))
    for model in results.models:
        is_hidden = model.team in hidden_teams or (
            model.id.startswith(COMPARATOR) and model.name in hidden_columns
        )
        if (readings := step.all_readings.get(model.id)) and not is_hidden:
            columns += _list_model_columns(formatter.format_name(model), readings, cohort.plan)
    columns += [
        (column.name, column.to_cells()) for column in manifest.columns if column.name not in hidden_columns
    ]
    table: dict[str, list[Cell]] = {}
    for name, cells in columns:
        while name in table:
            name += " (2)"
        table[name] = [cells[row] for row in rows]
    return table


def _list_group_columns(manifest: Manifest, plan: Plan) -> set[str | None]:
    """Return the names of the columns that decide which specimens are primary."""
    roles = {"days": bool(plan.time_windows), "control_group": plan.primary_control_group is not None}
    return {
        plan.primary_subtype_column,
        *(column.name for column in manifest.columns if roles.get(column.role)),
    }


def _list_model_columns(name: str, readings: Readings, plan: Plan) -> Iterator[tuple[str, list[Cell]]]:
    if readings.scores is not None:
        is_lower = readings.direction == "lower"
        yield (
            f"score: {name}" + " (lower means case)" * is_lower,
            _to_cells(-readings.scores if is_lower else readings.scores),
        )
    if readings.calls is not None:
        yield f"call: {name}", _to_cells(readings.calls)
    if readings.origins is not None:
        for label, values in zip(plan.origin_classes, readings.origins.T, strict=True):
            yield f"origin {label}: {name}", _to_cells(values)


def _to_cells(values: Floats) -> list[Cell]:
    return [
        None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
        for value in values.tolist()
    ]
