"""The study population: the flow of specimens, the population table and the case table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.display import Block, Section, Table
from studyvault.display.flow import build_flow_chart
from studyvault.display.numbers import format_count, format_exact, format_number, format_percent
from studyvault.evaluation import Results
from studyvault.protocol.sheets import build_full_sheet
from studyvault.records.histories import ELAPSED_TIME, SERIES
from studyvault.records.manifest import Manifest
from studyvault.records.release import EVENT, OUTCOME, PART, Cell, Sheet, Split

MAX_LEVELS = 12


@dataclass(frozen=True)
class Population:
    """The specimens, with only the `columns` that the reader may see.

    `signed_count` is the size of the manifest when the plan was first signed, or None if the reader may not know it.
    """

    signed_count: int | None
    outcomes: list[str]
    parts: list[Cell] | None
    columns: dict[str, list[Cell]]


def load_population(viewer: Viewer) -> Population | None:
    """Return None for a viewer who may not see the outcomes."""
    if viewer.holds_outcomes and viewer.study.manifest:
        columns = _load_manifest_columns(viewer, viewer.study.manifest.file_id)
        signed_count = _count_signed_specimens(viewer)
    elif viewer.is_unblinded:
        columns, signed_count = _load_released_columns(viewer), None
    else:
        return None
    if EVENT in columns and OUTCOME not in columns:
        outcomes = [("censored", "event", "competing event")[int(event or 0)] for event in columns.pop(EVENT)]
    else:
        outcomes = [str(outcome) for outcome in columns.pop(OUTCOME)]
    if ELAPSED_TIME in columns:
        columns.pop(SERIES, None)
    return Population(signed_count, outcomes, columns.pop(PART, None), columns)


def _load_manifest_columns(viewer: Viewer, file_id: str) -> dict[str, list[Cell]]:
    study, split = viewer.study, None
    manifest = gate.load_document(Manifest, viewer.user, file_id, "report")
    if study.split_id and study.plan and study.plan.settings.step2:
        split = gate.load_document(Split, viewer.user, study.split_id, "report")
    columns = dict(build_full_sheet(manifest, split, []).columns)
    for column in manifest.columns:
        if column.name not in columns and column.role != "draw_time":
            columns[column.name] = column.to_cells()
    if matched_sets := manifest.find_column_by_role("matched_set"):
        del columns[matched_sets.name]
    return columns


def _count_signed_specimens(viewer: Viewer) -> int | None:
    if (first_plan := viewer.study.plans.first()) is None:
        return None
    file_id = first_plan.entry.header.files["manifest"].id
    return len(gate.load_document(Manifest, viewer.user, file_id, "report").specimens)


def _load_released_columns(viewer: Viewer) -> dict[str, list[Cell]]:
    """Return the columns of Step 3's full data, without the teams' markers."""
    file_id = viewer.study.releases.filter(step=3).latest("entry__position").file_id
    sheet = gate.load_document(Sheet, viewer.user, file_id, "report")
    marker_prefixes = tuple(f"{team.name}:" for team in viewer.study.teams.all())
    return {name: cells for name, cells in sheet.columns.items() if not name.startswith(marker_prefixes)}


def describe_population(population: Population, results: list[Results]) -> Iterator[Section]:
    classes = {
        name: [row for row, outcome in enumerate(population.outcomes) if outcome == name]
        for name in sorted(set(population.outcomes))
    }
    case_rows = classes.get("case", [])
    other_rows = [row for name, rows in classes.items() if name != "case" for row in rows]
    case_columns = {
        name: cells
        for name, cells in population.columns.items()
        if all(cells[row] is None for row in other_rows)
    }
    common_columns = {name: cells for name, cells in population.columns.items() if name not in case_columns}
    blocks: list[Block] = [build_flow_chart("Flow of specimens", list(_list_flow_rows(population, results)))]
    if common_columns:
        blocks.append(_build_characteristics_table("The population", common_columns, classes))
    if case_columns:
        blocks.append(_build_characteristics_table("The cases", case_columns, {"case": case_rows}))
    yield Section(title="Specimens", blocks=blocks)


def _list_flow_rows(population: Population, results: list[Results]) -> Iterator[list[str]]:
    total = len(population.outcomes)
    if (signed_count := population.signed_count) and signed_count > total:
        yield [
            f"{format_count(signed_count, 'specimen')} in the signed manifest\n{signed_count - total:,} later withdrawn"
        ]
    yield [f"{format_count(total, 'specimen')} in the study\n{_format_class_counts(population.outcomes)}"]
    if population.parts:
        pairs = list(zip(population.parts, population.outcomes, strict=True))
        names = sorted({str(part) for part in population.parts})
        yield [
            f"{name.capitalize()} part\n{_format_class_counts([outcome for part, outcome in pairs if part == name])}"
            for name in names
        ]
    if results:
        yield [
            f"Scored in Step {step.step}, on {'the validation part' if step.part == 'validation' else 'all specimens'}\n"
            + "\n".join(f"{group.label}: {group.specimens:,}" for group in step.groups[:MAX_LEVELS])
            for step in results
        ]


def _format_class_counts(outcomes: list[str]) -> str:
    return ", ".join(
        format_count(count, name) if name in ("case", "control", "event") else f"{count:,} {name}"
        for name, count in sorted(Counter(outcomes).items())
    )


def _build_characteristics_table(
    caption: str, columns: dict[str, list[Cell]], classes: dict[str, list[int]]
) -> Table:
    rows: list[list[str]] = []
    for name, cells in columns.items():
        groups = [[cells[row] for row in members] for members in classes.values()]
        levels = {cell for cell in cells if cell is not None}
        numbers = {cell for cell in levels if isinstance(cell, float)}
        if len(numbers) > 5:
            rows.append([name, "median (quartiles)", *map(_format_quartiles, groups)])
            levels -= numbers
        if len(levels) > MAX_LEVELS:
            rows.append(
                [name, "distinct values", *(f"{len(levels.intersection(group)):,}" for group in groups)]
            )
            levels = set()
        for level in [*sorted(levels, key=str), *[None] * any(None in group for group in groups)]:
            label = (
                "no value" if level is None else format_exact(level) if isinstance(level, float) else level
            )
            shares = [
                f"{group.count(level):,} ({format_percent(group.count(level) / len(group))})"
                for group in groups
            ]
            rows.append([name, label, *shares])
    display_rows = [
        ["" if index and row[0] == rows[index - 1][0] else row[0], *row[1:]] for index, row in enumerate(rows)
    ]
    headings = [f"{name.capitalize()} (n = {len(members):,})" for name, members in classes.items()]
    note = "Counts are of specimens. Medians are of measured values, and those beyond a detection limit are counted apart."
    return Table(
        caption=caption, columns=["Characteristic", "Value", *headings], rows=display_rows, note=note
    )


def _format_quartiles(cells: list[Cell]) -> str:
    values = [cell for cell in cells if isinstance(cell, float)]
    if not values:
        return format_number(None)
    low, median, high = (format_number(float(value)) for value in np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})"
