"""Draws the training part. docs/bundle.md specifies the rule, so that anyone can repeat it."""

import hmac
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise

from studyvault.records.manifest import Manifest, Role
from studyvault.records.plan import Plan
from studyvault.records.release import Split


def draw_split(manifest: Manifest, plan: Plan, seed: bytes) -> Split:
    units = _get_rows_by_unit(manifest)
    if plan.tranche_fractions and not plan.step2:
        training = []
    elif plan.split_by == "random":
        training = _draw_units(manifest, plan, seed, units, Fraction(str(plan.training_fraction)))
    else:
        levels = _get_levels(manifest, plan.split_by)
        training = [
            unit for unit, rows in units.items() if all(levels[row] in plan.training_cohorts for row in rows)
        ]
    training_rows = [row for unit in training for row in units[unit]]
    return Split(
        specimens=sorted(manifest.specimens[row] for row in training_rows),
        subjects=sorted({manifest.subjects[row] for row in training_rows}),
        tranches=_draw_tranches(manifest, plan, seed, units, set(training)) if plan.tranche_fractions else [],
    )


def _draw_tranches(
    manifest: Manifest, plan: Plan, seed: bytes, units: dict[str, list[int]], training: set[str]
) -> list[list[str]]:
    """Draw each tranche from the units that remain. If tranches arrive, every unit is in the first."""
    remaining = {unit: rows for unit, rows in units.items() if unit not in training}
    fractions = [Fraction(str(value)) for value in plan.tranche_fractions if plan.tranche_source == "drawn"]
    tranches = []
    for number, (start, end) in enumerate(pairwise([Fraction(0), *fractions, Fraction(1)]), 1):
        tranche_seed = hmac.digest(seed, f"tranche {number}".encode(), "sha256")
        drawn = _draw_units(manifest, plan, tranche_seed, remaining, (end - start) / (1 - start))
        tranches.append(sorted(manifest.specimens[row] for unit in drawn for row in remaining.pop(unit)))
    return tranches


def count_cohort_specimens(manifest: Manifest) -> dict[str, dict[str, int]]:
    """Count specimens by level, for each role whose column has no blank and divides no subject or matched set."""
    roles: list[Role] = ["cohort", "site"]
    units = _get_rows_by_unit(manifest).values()
    return {
        role: Counter(sorted(levels))
        for role in roles
        if all(levels := _get_levels(manifest, role))
        and all(len({levels[row] for row in rows}) == 1 for rows in units)
    }


def _get_rows_by_unit(manifest: Manifest) -> dict[str, list[int]]:
    """Group manifest rows by sampling unit: the matched set if there is one, and otherwise the subject."""
    units: dict[str, list[int]] = defaultdict(list)
    for row, (matched_set, subject) in enumerate(
        zip(_get_levels(manifest, "matched_set"), manifest.subjects, strict=True)
    ):
        units[matched_set or subject].append(row)
    return units


def _draw_units(
    manifest: Manifest, plan: Plan, seed: bytes, units: dict[str, list[int]], fraction: Fraction
) -> list[str]:
    values = _get_stratum_columns(manifest, plan)
    strata: dict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
    for unit, rows in units.items():
        strata[tuple(tuple(sorted({column[row] for row in rows})) for column in values)].append(unit)

    # Rounding the running total keeps many small strata from all rounding the same way.
    unit_count = 0
    drawn: list[str] = []
    for stratum in sorted(strata):
        ranked = sorted(strata[stratum], key=lambda unit: hmac.digest(seed, unit.encode(), "sha256"))
        unit_count += len(ranked)
        drawn += ranked[: int(unit_count * fraction + Fraction(1, 2)) - len(drawn)]
    return drawn


def _get_stratum_columns(manifest: Manifest, plan: Plan) -> list[list[str]]:
    days = manifest.find_column_by_role("days")
    elapsed = days.numbers.values if days and days.numbers else [None] * len(manifest.specimens)
    windows = [
        plan.find_time_window(time) if outcome == "case" else None
        for time, outcome in zip(elapsed, manifest.outcomes, strict=True)
    ]
    values = {
        "outcome": list[str](manifest.outcomes),
        "time_window": ["" if window is None else str(window) for window in windows],
        "control_group": _get_levels(manifest, "control_group"),
        "site": _get_levels(manifest, "site"),
    }
    return [column for name, column in values.items() if name in plan.strata] + [
        ["" if cell is None else str(cell) for cell in manifest.get_column(name).to_cells()]
        for name in plan.strata_columns
    ]


def _get_levels(manifest: Manifest, role: Role) -> list[str]:
    column = manifest.find_column_by_role(role)
    return (
        [level or "" for level in column.levels]
        if column and column.levels
        else [""] * len(manifest.specimens)
    )
