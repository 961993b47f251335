"""The groups that a plan makes of a manifest, each as a mask over the manifest's rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import coo_array, csgraph

from analysis.accuracy.failures import Failures, Imputation, assess_failures, impute_calls, impute_scores
from analysis.checks import Bools, Floats, Ints
from studyvault.display.numbers import format_exact
from studyvault.evaluation.cutoffs import compute_calls
from studyvault.evaluation.estimators import Estimators
from studyvault.evaluation.readings import Readings
from studyvault.records.manifest import Column, Manifest, Role
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Subgroup

MISSING_LEVEL = "not recorded"
MAX_LEVELS = 20
# Fewer sets than this, with several cases each, are strata of the design and not a sample of sets.
MIN_RESAMPLED_SETS = 30


@dataclass(frozen=True)
class Sample:
    """The arguments of a statistic. `subject` numbers the independent units: see `Cohort.clusters`."""

    rows: Bools
    outcome: Bools
    values: Floats
    subject: Ints
    weight: Floats | None = None

    @property
    def design(self) -> dict[str, Any]:
        """The keyword arguments that describe the sampling."""
        return {"subject": self.subject, "weight": self.weight}

    @property
    def cases(self) -> int:
        return int(self.outcome.sum())

    @property
    def controls(self) -> int:
        return len(self.outcome) - self.cases


@dataclass(frozen=True)
class Cohort:
    """`part` marks the specimens that are scored. No group reaches outside it."""

    manifest: Manifest
    plan: Plan
    part: Bools
    estimators: Estimators = field(default_factory=Estimators)

    @cached_property
    def _row_indices(self) -> dict[str, int]:
        return {specimen: row for row, specimen in enumerate(self.manifest.specimens)}

    def get_positions(self, specimens: Sequence[str]) -> Ints:
        """For each manifest row, its position in `specimens`, or -1."""
        rows = np.array([self._row_indices.get(specimen, -1) for specimen in specimens], dtype=np.int64)
        known = np.flatnonzero(rows >= 0)
        positions = np.full(len(self.part), -1, dtype=np.int64)
        positions[rows[known]] = known
        if (positions >= 0).sum() != len(known):
            raise ValueError("specimens has a duplicate: pass only the primary aliquot of each")
        return positions

    @cached_property
    def subjects(self) -> Ints:
        return np.unique(self.manifest.subjects, return_inverse=True)[1]

    @property
    def is_matched(self) -> bool:
        return not self.survival and self.manifest.find_column_by_role("matched_set") is not None

    @cached_property
    def clusters(self) -> Ints:
        """The units that intervals, tests and folds treat as independent: matched sets, or else subjects."""
        column = self.manifest.find_column_by_role("matched_set") if self.is_matched else None
        # Weights break the matching, unless the verdicts rest on comparisons within sets.
        if column is None or (self.plan.weighted and self.plan.primary_auc != "adjusted"):
            return self.subjects
        cells = column.to_cells()
        labels = {label: index for index, label in enumerate(sorted(set(cells) - {None}, key=str))}
        sets = np.array([labels.get(cell, -1) for cell in cells], dtype=np.int64)
        if len(labels) < min(MIN_RESAMPLED_SETS, self.count_subjects(self.cases) / 2):
            return self.subjects
        # A subject who served in two sets joins them.
        size, matched = len(sets), sets >= 0
        edges = coo_array(
            (np.ones(matched.sum()), (self.subjects[matched], size + sets[matched])), (2 * size, 2 * size)
        )
        return csgraph.connected_components(edges, directed=False)[1][self.subjects].astype(np.int64)

    @property
    def adjustment_columns(self) -> list[str]:
        """The plan's, or else the matched sets."""
        column = self.manifest.find_column_by_role("matched_set") if self.is_matched else None
        return self.plan.adjust_for or ([column.name] if column else [])

    def count_subjects(self, rows: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self.subjects[rows])))

    def select_sample(self, values: Floats, rows: Bools) -> Sample:
        """The rows that have a value. `values` may have several columns."""
        rows = rows & ~np.isnan(values.reshape(len(rows), -1 if len(rows) else 1)).any(axis=1)
        weight = None if self.weights is None else self.weights[rows]
        return Sample(rows, self.cases[rows], values[rows], self.clusters[rows], weight)

    @cached_property
    def weights(self) -> Floats | None:
        return self._get_numbers("weight") if self.plan.weighted else None

    @cached_property
    def prevalence(self) -> float | None:
        """The plan's, or else the weighted share of cases among the primary specimens."""
        if self.plan.prevalence or self.weights is None or self.survival:
            return self.plan.prevalence
        cases, controls = (self.weights[rows].sum() for rows in (self.primary_cases, self.primary_controls))
        return float(cases / (cases + controls)) if cases and controls else None

    @cached_property
    def entry(self) -> Floats | None:
        return self._get_numbers("entry")

    @cached_property
    def draw_times(self) -> Floats | None:
        return self._get_numbers("draw_time")

    @cached_property
    def causes(self) -> Ints:
        return np.array(self.manifest.causes)

    def _get_numbers(self, role: Role) -> Floats | None:
        column = self.manifest.find_column_by_role(role)
        return np.array(column.numbers.values, dtype=float) if column and column.numbers else None

    @cached_property
    def cases(self) -> Bools:
        return self.part & (np.array(self.manifest.outcomes, dtype=object) == "case")

    @cached_property
    def controls(self) -> Bools:
        return self.part & (np.array(self.manifest.outcomes, dtype=object) == "control")

    @cached_property
    def others(self) -> dict[str, Bools]:
        return _group_by_level(self.manifest.labels, self.part & ~self.cases & ~self.controls)

    @cached_property
    def time(self) -> Floats:
        return np.array(self.manifest.time, dtype=float)

    @property
    def survival(self) -> bool:
        return self.manifest.time is not None

    @cached_property
    def cohorts(self) -> dict[str, Bools]:
        """The primary specimens of each cohort or site, where those give the split."""
        role = self.plan.split_by
        column = None if role == "random" else self.manifest.find_column_by_role(role)
        levels = _group_by_level(column.to_cells(), self.primary) if column else {}
        return levels if len(levels) > 1 else {}

    def assess_failures(self, readings: Readings) -> Failures:
        rows = readings.due & self.primary
        return assess_failures(
            self.cases[rows], ~readings.complete[rows], self.plan.failure_limit, subject=self.subjects[rows]
        )

    def impute(self, readings: Readings, imputation: Imputation) -> Readings:
        """`readings` on the primary specimens alone, with a value for each failed assay."""
        rows = readings.due & self.primary
        scores, calls = np.full((2, len(rows)), np.nan)
        if readings.scores is not None:
            scores[rows] = impute_scores(self.cases[rows], readings.scores[rows], imputation)
        if readings.calls is not None:
            calls[rows] = impute_calls(self.cases[rows], readings.calls[rows], imputation)
        return replace(
            readings,
            scores=None if readings.scores is None else scores,
            calls=None if readings.calls is None else calls,
        )

    @cached_property
    def days(self) -> Floats | None:
        return self._get_numbers("days")

    @cached_property
    def windows(self) -> dict[str, Bools]:
        """The sets of cases that are scored. The first is primary: the plan's subtype, or the first time window."""
        name, levels = self.plan.primary_subtype_column, self.plan.primary_subtype_levels
        if name is None:
            return self.time_windows
        in_subtype = np.array([cell in levels for cell in self.manifest.get_column(name).to_cells()])
        return {f"{name}: {', '.join(levels)}": self.window_cases & in_subtype} | self.time_windows

    @property
    def window_cases(self) -> Bools:
        """The cases of the first time window, of every subtype."""
        return next(iter(self.time_windows.values()))

    @cached_property
    def time_windows(self) -> dict[str, Bools]:
        bounds = self.plan.time_windows
        if self.days is None or not bounds:
            return {"Events" if self.survival else "All cases": self.cases}
        index = np.full(len(self.part), -1)
        for row in np.flatnonzero(self.cases & ~np.isnan(self.days)):
            if (window := self.plan.find_time_window(self.days[row])) is not None:
                index[row] = window
        return {
            f"Over {bounds[i - 1]} and up to {bound} days" if i else f"Within {bound} days": index == i
            for i, bound in enumerate(bounds)
        }

    @cached_property
    def control_groups(self) -> dict[str, Bools]:
        """The first is primary."""
        column, primary = self.manifest.find_column_by_role("control_group"), self.plan.primary_control_group
        if column is None or primary is None:
            return {"Censored" if self.survival else "All controls": self.controls}
        groups = _group_by_level(column.to_cells(), self.controls)
        return {primary: groups.pop(primary, np.zeros_like(self.part))} | groups

    @property
    def primary_cases(self) -> Bools:
        return next(iter(self.windows.values()))

    @property
    def primary_controls(self) -> Bools:
        return next(iter(self.control_groups.values()))

    @property
    def primary(self) -> Bools:
        return self.primary_cases | self.primary_controls

    @cached_property
    def subgroups(self) -> dict[str, Bools | str]:
        """The primary specimens of each subgroup, or why a column gives none."""
        groups: dict[str, Bools | str] = {}
        for subgroup in self.plan.subgroups:
            levels = self.split_rows(subgroup, self.primary)
            if isinstance(levels, str):
                groups[subgroup.column] = levels
            else:
                groups |= {f"{subgroup.column}: {level}": rows for level, rows in levels.items()}
        return groups

    def get_column(self, name: str | None) -> Column | None:
        return next((column for column in self.manifest.columns if column.name == name), None)

    def split_rows(self, subgroup: Subgroup, within: Bools) -> dict[str, Bools] | str:
        """The rows of each level, or why the column gives none."""
        threshold, column = subgroup.split_at, self.get_column(subgroup.column)
        if column is None or (threshold is not None and column.numbers is None):
            return "the manifest has no such column"
        cells = column.to_cells()
        if threshold is not None and column.numbers:
            sides = {0.0: f"below {format_exact(threshold)}", 1.0: f"at least {format_exact(threshold)}"}
            cells = [sides.get(side) for side in compute_calls(column.numbers, ">=", threshold)]
        levels = _group_by_level(cells, within)
        if len(levels) > MAX_LEVELS and column.role != "subtype":
            return f"the column has more than {MAX_LEVELS} values, and the plan does not split it"
        return levels


def _group_by_level(cells: Iterable[float | str | None], within: Bools) -> dict[str, Bools]:
    rows: dict[str, list[int]] = {}
    for row, (cell, inside) in enumerate(zip(cells, within.tolist(), strict=True)):
        if inside:
            name = MISSING_LEVEL if cell is None else cell if isinstance(cell, str) else format_exact(cell)
            rows.setdefault(name, []).append(row)
    return {name: np.bincount(rows[name], minlength=len(within)) > 0 for name in sorted(rows)}
