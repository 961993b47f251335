"""Computes a manifest's `DesignCounts`. The verifier repeats it, so a change here changes the stored format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import ceil, floor, fsum, inf, log10

from studyvault.records.design_counts import (
    ALL_CONTROLS,
    ClassCounts,
    CohortCounts,
    ColumnCounts,
    DesignCounts,
    WeightEfficiency,
)
from studyvault.records.manifest import Column, Manifest, Role

DAY_BOUNDS = [90, 180, 270, 365, 545, 730, 1095, 1460, 1825, 3650]
# No set of fewer subjects is counted by outcome, and a class of fewer supports no analysis.
MIN_GROUP_SIZE = 10
# The share of cases that may lack a comparable control.
MAX_UNMATCHED_SHARE = 0.1


def count_design(manifest: Manifest, split_roles: Iterable[Role]) -> DesignCounts:
    counter = _ManifestCounter(manifest)
    return DesignCounts(
        day_bounds=DAY_BOUNDS,
        total=counter.count_classes(range(len(manifest.specimens))),
        cohorts={role: counter.count_cohorts(role) for role in split_roles},
        columns={column.name: counter.count_column(column) for column in manifest.columns},
        weight_efficiency=counter.compute_weight_efficiency(),
    )


class _ManifestCounter:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        days, groups = manifest.find_column_by_role("days"), manifest.find_column_by_role("control_group")
        self.days = days.numbers.values if days and days.numbers else [None] * len(manifest.specimens)
        self.case_rows = {row for row, outcome in enumerate(manifest.outcomes) if outcome == "case"}
        self.control_rows: dict[str, set[int]] = defaultdict(set, {ALL_CONTROLS: set()})
        for row, outcome in enumerate(manifest.outcomes):
            if outcome == "control":
                self.control_rows[ALL_CONTROLS].add(row)
                if groups and groups.levels and (group := groups.levels[row]):
                    self.control_rows[group].add(row)
        # Sorted, since insertion order would reveal the first specimen's group.
        self.control_rows = dict(sorted(self.control_rows.items()))

    def count_subjects(self, rows: Iterable[int]) -> int:
        return len({self.manifest.subjects[row] for row in rows})

    def count_classes(self, rows: Sequence[int]) -> ClassCounts:
        cases = self.case_rows.intersection(rows)
        rows_by_window = [
            [row for row in cases if (days := self.days[row]) is not None and 0 <= days <= bound]
            for bound in (*DAY_BOUNDS, inf)
        ]
        return ClassCounts(
            cases=self.count_subjects(cases),
            cases_within=[self.count_subjects(window_rows) for window_rows in rows_by_window],
            case_specimens_within=[len(window_rows) for window_rows in rows_by_window],
            controls={
                group: self.count_subjects(members.intersection(rows))
                for group, members in self.control_rows.items()
            },
        )

    def compute_weight_efficiency(self) -> WeightEfficiency | None:
        column = self.manifest.find_column_by_role("weight")
        if column is None or column.numbers is None:
            return None
        values = column.numbers.values

        def compute_share(rows: set[int]) -> float:
            weights = [values[row] or 0.0 for row in rows]
            return (
                round(fsum(weights) ** 2 / (len(rows) * fsum(weight**2 for weight in weights)), 2)
                if rows
                else 1.0
            )

        return WeightEfficiency(
            cases=compute_share(self.case_rows),
            controls={group: compute_share(rows) for group, rows in self.control_rows.items()},
        )

    def count_cohorts(self, role: Role) -> list[CohortCounts]:
        """Small cohorts are pooled, so that no choice of training cohorts isolates a few subjects' outcomes."""
        column, rows_by_level = self.manifest.find_column_by_role(role), defaultdict(list)
        assert column is not None
        for row, level in enumerate(column.to_cells()):
            rows_by_level[str(level)].append(row)
        sizes = {level: self.count_subjects(rows) for level, rows in rows_by_level.items()}
        pools: list[list[str]] = [[]]
        for level in sorted(sizes, key=lambda level: (sizes[level], level)):
            if sizes[level] >= MIN_GROUP_SIZE and sum(map(sizes.__getitem__, pools[-1])) >= MIN_GROUP_SIZE:
                pools.append([])
            pools[-1].append(level)
        return [
            CohortCounts(
                levels=pool,
                **dict(self.count_classes([row for level in pool for row in rows_by_level[level]])),
            )
            for pool in pools
        ]

    def count_column(self, column: Column) -> ColumnCounts:
        cells = column.to_cells()
        levels = Counter(cell for cell in cells if cell is not None)
        counts = ColumnCounts(level_count=len(levels), missing_count=len(cells) - levels.total())
        # The comparator's association with the outcome is a result, which must not influence the plan.
        if column.role in ("comparator", "days", "control_group", "subtype", "weight", "entry", "draw_time"):
            return counts
        case_levels = Counter(cells[row] for row in self.case_rows)
        control_levels = {
            group: Counter(cells[row] for row in rows if cells[row] is not None)
            for group, rows in self.control_rows.items()
        }
        max_unmatched = MAX_UNMATCHED_SHARE * len(self.case_rows)
        fields: dict[str, object] = {
            "has_small_level": any(
                min(case_levels[level], control_levels[ALL_CONTROLS][level]) < MIN_GROUP_SIZE
                for level in levels
            ),
            "no_strata_overlap": [
                group
                for group, present in control_levels.items()
                if sum(count for level, count in case_levels.items() if level not in present) > max_unmatched
            ],
        }
        if column.numbers:
            values = column.numbers.values
            fields["split_range"] = _get_split_range(sorted(value for value in values if value is not None))
            fields["no_range_overlap"] = [
                group
                for group, rows in self.control_rows.items()
                if self._count_cases_outside(values, rows) > max_unmatched
            ]
        return counts.model_copy(update=fields)

    def _count_cases_outside(self, values: list[float | None], control_rows: set[int]) -> int:
        control_values = [value for row in control_rows if (value := values[row]) is not None]
        low, high = min(control_values, default=inf), max(control_values, default=-inf)
        return sum((value := values[row]) is None or not low <= value <= high for row in self.case_rows)


def _get_split_range(ascending: list[float]) -> tuple[float, float] | None:
    """Return the range that leaves `MIN_GROUP_SIZE` values at each end, rounded outwards to hide exact values."""
    if len(ascending) < 2 * MIN_GROUP_SIZE:
        return None
    low, high = ascending[MIN_GROUP_SIZE - 1], ascending[-MIN_GROUP_SIZE]
    if not 1e-100 < high - low < 1e100:
        return None
    exponent = floor(log10(high - low)) - 1
    step = 10.0**exponent
    return round(floor(low / step) * step, -exponent), round(ceil(high / step) * step, -exponent)
