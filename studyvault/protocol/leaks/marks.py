"""Properties that some specimens share, and the test of whether one nearly gives their class."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from analysis import holm
from analysis.checks import Bools
from studyvault.display.numbers import format_p_value
from studyvault.protocol.leaks.target import ALPHA, MIN_MARKED_COUNT, Target
from studyvault.protocol.leaks.variables import Variable, is_code
from studyvault.records.release import Cell, Leak

# A mark reveals a class if this share of its rows is of the class, and it is this much commoner there.
MIN_CLASS_SHARE = 2 / 3
MIN_LIKELIHOOD_RATIO = 10
# A covariate may be a good marker, whose tail is of one class too. It must be nearly the whole class.
COVARIATE_TAIL_COVERAGE = 0.8
COVARIATE_TAIL_RATIO = 50
# An assay's floor or ceiling may hold one class only, unless it holds this share of that class.
ASSAY_FLOOR_COVERAGE = 0.95
# In a continuous column, a value is tested if it is this much commoner than the values around it.
SPIKE_RATIO = 5
MISSING_VALUE_CODES = {-9999, -999, -99, -9, -1, 99, 999, 9999}


class Mark(NamedTuple):
    """A property that some `rows` of a column share. `test` is the `Leak.test` that it would have.

    `population` masks the eligible rows, or is None for all. The mark is the best of `trial_count` candidates.
    """

    column: str
    test: str
    description: str
    rows: np.ndarray
    population: Bools | None = None
    trial_count: int = 1


def find_revealing_marks(marks: Iterable[Mark], target: Target) -> list[Leak]:
    """Return a leak for each mark that nearly gives a class and is significant after Holm correction."""
    everyone = np.ones(len(target.classes), bool)
    candidates, p_values, tested_count = [], [], 0
    for mark in marks:
        population = everyone if mark.population is None else mark.population
        if MIN_MARKED_COUNT <= len(mark.rows) < population.sum():
            tested_count += 1
            if name := _find_revealed_group(mark.rows, population, target):
                candidates.append((mark, name))
                p_values.append(min(1, mark.trial_count * _compute_p(mark.rows, population, name, target)))
    if not candidates:
        return []
    leaks = []
    adjusted_p_values = holm(p_values + [1] * (tested_count - len(p_values)))
    for (mark, name), adjusted_p in zip(candidates, adjusted_p_values, strict=False):
        if adjusted_p is not None and adjusted_p < ALPHA:
            size, class_count = len(mark.rows), target.groups[name][mark.rows].sum()
            share = "all" if class_count == size else f"{class_count:,}"
            message = (
                f"{mark.description} in {size:,} specimens, {share} of them {name} "
                f"(Holm p {format_p_value(adjusted_p)})."
            )
            leaks.append(Leak(column=mark.column, test=mark.test, message=message))
    return leaks


def iter_missingness_marks(variable: Variable) -> Iterator[Mark]:
    is_missing = np.array([cell is None for cell in variable.cells])
    yield Mark(variable.name, "missingness", "It is missing", np.flatnonzero(is_missing))
    yield Mark(variable.name, "missingness", "It has a value", np.flatnonzero(~is_missing))


def iter_level_marks(variable: Variable) -> Iterator[Mark]:
    rows: dict[Cell, list[int]] = {}
    for row, cell in enumerate(variable.cells):
        rows.setdefault(cell, []).append(row)
    rows.pop(None, None)
    for cell, level_rows in rows.items() if len(rows) > 1 else []:
        if len(level_rows) >= MIN_MARKED_COUNT:
            yield Mark(variable.name, "level", f"It is “{cell}”", np.array(level_rows))


def iter_value_marks(variable: Variable, target: Target) -> Iterator[Mark]:
    """Yield the levels and tails that are tested in a variable of this kind."""
    if variable.kind == "code":
        return
    is_continuous = variable.kind != "serial" and not is_code(variable.values)
    for mark in iter_level_marks(variable):
        if not is_continuous or _is_artificial_value(variable, mark.rows, target):
            yield mark
    if variable.kind != "assay" and not is_code(variable.values):
        yield from _iter_tail_marks(variable, target)


def _is_artificial_value(variable: Variable, rows: np.ndarray, target: Target) -> bool:
    """Whether the value in `rows` of a continuous variable is a code, a default or an imputed constant."""
    cell = variable.cells[rows[0]]
    if isinstance(cell, str):
        return variable.kind != "assay"
    levels, counts = np.unique_counts(variable.values[~np.isnan(variable.values)])
    index = int(np.searchsorted(levels, cell or 0))
    if variable.kind == "assay" and index in (0, len(levels) - 1) and cell not in MISSING_VALUE_CODES:
        coverages = sorted(group[rows].sum() / max(group.sum(), 1) for group in (target.cases, ~target.cases))
        return bool(coverages[0] <= 1 - ASSAY_FLOOR_COVERAGE and coverages[1] >= ASSAY_FLOOR_COVERAGE)
    nearby_counts = np.sort(counts[max(index - 10, 0) : index + 11])
    return bool(len(rows) >= SPIKE_RATIO * nearby_counts[-min(3, len(nearby_counts))])


def _iter_tail_marks(variable: Variable, target: Target) -> Iterator[Mark]:
    """Yield, for each end and class, the tail that separates it best among those that nearly give it."""
    is_serial = variable.kind == "serial"
    min_ratio = MIN_LIKELIHOOD_RATIO if is_serial else COVARIATE_TAIL_RATIO
    min_coverage = 0 if is_serial else COVARIATE_TAIL_COVERAGE
    for sign, direction in ((1, "at or below"), (-1, "at or above")):
        values = sign * variable.values
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        sizes = np.flatnonzero(np.diff(values[order])) + 1
        for group in (target.cases, ~target.cases):
            counts = np.cumsum(group[order])[sizes - 1]
            coverage = counts / max(int(group.sum()), 1)
            other_coverage = (sizes - counts) / max(int((~group).sum()), 1)
            is_eligible = (coverage >= np.maximum(min_ratio * other_coverage, min_coverage)) & (
                counts >= np.maximum(MIN_CLASS_SHARE * sizes, MIN_MARKED_COUNT)
            )
            if is_eligible.any():
                rows = order[: sizes[np.argmax(np.where(is_eligible, coverage - other_coverage, -1))]]
                description = f"It is {direction} “{variable.cells[rows[-1]]}”"
                yield Mark(variable.name, "tail", description, rows, trial_count=4 * len(sizes))


def _find_revealed_group(rows: np.ndarray, population: Bools, target: Target) -> str | None:
    """Return the name of the group with the most of `rows`, among those that `rows` nearly give."""
    counts = {name: int(group[rows].sum()) for name, group in target.groups.items()}
    for name in sorted(counts, key=lambda name: -counts[name]):
        group, count = target.groups[name], counts[name]
        if count >= MIN_CLASS_SHARE * len(rows):
            group_size, other_size = (group & population).sum(), (~group & population).sum()
            if count * other_size >= MIN_LIKELIHOOD_RATIO * (len(rows) - count) * group_size:
                return name
    return None


def _compute_p(rows: np.ndarray, population: Bools, name: str, target: Target) -> float:
    """Return twice Fisher's one-sided p, counting specimens or subjects, whichever gives the greater."""
    group = target.groups[name]
    subsets = (rows[group[rows]], np.flatnonzero(population), np.flatnonzero(group & population), rows)
    tables = {tuple(map(count, subsets)) for count in (len, target.count_subjects)}
    return 2 * max(float(hypergeom.sf(class_count - 1, *margins)) for class_count, *margins in tables)
