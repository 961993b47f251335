"""Random selection of matched controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Floats, Ints, as_booleans
from analysis.design.cohort import Cohort
from analysis.design.matching import Match, cross_levels
from analysis.design.random_stream import RandomStream


@dataclass(frozen=True, eq=False)
class ControlGroup:
    """A group of controls for `matched_sample` to draw.

    Parameters
    ----------
    name : str
        Unique name of the group.
    ratio : int
        Number of controls per case, at least 1.
    members : array_like of bool, shape (n,), optional
        True for the specimens that belong to the group. By default, all.
    """

    name: str
    ratio: int
    members: ArrayLike | None = None


@dataclass(frozen=True)
class ShortStratum:
    """A stratum with too few eligible controls in one group.

    Attributes
    ----------
    group : str
        Name of the control group.
    stratum : tuple of (str, str)
        The name and value of each matching variable.
    cases : tuple of int
        Row indices of the stratum's cases in the cohort.
    wanted : int
        Number of controls required.
    drawn : int
        Number of controls drawn.
    """

    group: str
    stratum: tuple[tuple[str, str], ...]
    cases: tuple[int, ...]
    wanted: int
    drawn: int


class Matcher:
    """Draws controls for cells: sets of cases with one stratum and one value of each caliper variable."""

    def __init__(
        self,
        cohort: Cohort,
        match: Sequence[Match],
        columns: Mapping[str, np.ndarray],
        stream: RandomStream,
        weights: bool,
    ) -> None:
        self.cohort, self.match, self.columns, self.stream = cohort, match, dict(columns), stream
        rows = cohort.rows
        self.calipers: list[tuple[Floats, float]] = [
            (columns[variable.name], variable.within * (1 + 1e-9))
            for variable in match
            if variable.within is not None
        ]
        self.stratum = np.full(cohort.size, -1)
        levels = [
            variable.get_levels(columns[variable.name][rows]) for variable in match if variable.within is None
        ]
        levels += [
            np.unique(item.marks[rows], return_inverse=True)[1] for item in match if item.marks is not None
        ]
        self.stratum[rows] = cross_levels(levels, len(rows))
        cases, others = rows[cohort.case[rows]], rows[~cohort.case[rows]]
        self.cases = cases = cases[stream.draw_permutation(len(cases))]
        # A stable sort of narrow integers takes linear time.
        compact_strata = self.stratum[others].astype(np.min_scalar_type(self.stratum.max()))
        self.others = others[compact_strata.argsort(kind="stable")]
        cell = cross_levels(
            [self.stratum[cases], *(values[cases] for values, _ in self.calipers)], len(cases)
        )
        self.cells = np.split(cell.argsort(kind="stable"), np.bincount(cell).cumsum()[:-1])
        self.is_sampled = np.zeros(cohort.subject.max() + 1, bool)
        self.short: list[ShortStratum] = []
        self.probability = cohort.case.astype(np.float64) if weights else None

    def draw_controls(self, group: ControlGroup) -> tuple[Ints, Ints, int]:
        """Return the controls' rows, the index of each one's case, and the number of eligible subjects."""
        subject, pool = self.cohort.subject, self.others
        if group.members is not None:
            pool = pool[as_booleans(group.members, f"the group “{group.name}”", self.cohort.size)[pool]]
        pool = pool[~self.is_sampled[subject[pool]]]
        # An entry is one subject's specimens in one stratum, so extra draws do not raise a subject's probability.
        strata = self.stratum[pool]
        starts = np.flatnonzero(np.diff(subject[pool], prepend=-1) | np.diff(strata, prepend=-1))
        cell_case_rows = self.cases[[cell[0] for cell in self.cells]]
        first, last = (
            strata[starts].searchsorted(self.stratum[cell_case_rows], side) for side in ("left", "right")
        )
        edges, sizes = np.r_[starts, len(pool)], np.array([len(cell) for cell in self.cells])
        # The cell with the fewest candidates per case goes first. Every case gets one control before any gets two.
        cell_order = np.lexsort((self.stream.draw_uniforms(len(sizes)), (last - first) / sizes)).tolist()
        rows, owners, drawn_counts = [], [], np.zeros(len(sizes), np.int64)
        for round_index in range(group.ratio):
            for cell in cell_order:
                if drawn_counts[cell] == round_index * sizes[cell]:
                    picked = self._draw_matches(
                        pool, edges[first[cell] : last[cell] + 1], cell_case_rows[cell], sizes[cell]
                    )
                    self.is_sampled[subject[picked]] = True
                    drawn_counts[cell] += len(picked)
                    rows.append(picked)
                    owners.append(self.cells[cell][: len(picked)])
        if self.probability is not None:
            draws = [
                (pool[edges[first[cell]] : edges[last[cell]]], cell_case_rows[cell], drawn_counts[cell])
                for cell in cell_order
            ]
            control_rows = np.concatenate(rows)
            self.probability[control_rows] = self._compute_inclusion(draws)[subject[control_rows]]
        for cell in np.flatnonzero(drawn_counts < group.ratio * sizes):
            stratum = tuple(
                (item.name, self._describe_value(item, cell_case_rows[cell])) for item in self.match
            )
            cases = tuple(sorted(self.cases[self.cells[cell]].tolist()))
            self.short.append(
                ShortStratum(group.name, stratum, cases, group.ratio * len(cases), int(drawn_counts[cell]))
            )
        return np.concatenate(rows), np.concatenate(owners), int(np.count_nonzero(np.bincount(subject[pool])))

    def count_unmatched_cases(self, owners: Ints, individual: bool) -> int:
        """Count the cases with no control. `owners` has the index of each control's case.

        Under frequency matching the cases of a cell share its controls.
        """
        has_control = np.bincount(owners, minlength=len(self.cases)) > 0
        if individual:
            return int((~has_control).sum())
        return sum(len(cell) for cell in self.cells if not has_control[cell].any())

    def _describe_value(self, variable: Match, row: int) -> str:
        mark = "" if variable.marks is None else str(variable.marks[row])
        return mark or variable.describe(self.columns[variable.name][row])

    def _compute_inclusion(self, draws: Sequence[tuple[Ints, int, int]]) -> Floats:
        """Return each subject's probability of being drawn, given each cell's stratum rows, case and count.

        It is Samuelsen's product, over the candidates who are expected to remain. Where no subject matches two
        cells, it is exactly the number drawn over the number eligible.
        """
        remaining = np.ones(len(self.is_sampled))
        for rows, case_row, count in draws:
            subjects = np.unique(self.cohort.subject[rows[self._is_within_calipers(rows, case_row)]])
            if count:
                remaining[subjects] *= 1 - count / max(count, remaining[subjects].sum())
        return 1 - remaining

    def _is_within_calipers(self, rows: Ints, case_row: int) -> Bools:
        is_near = [np.abs(values[rows] - values[case_row]) <= distance for values, distance in self.calipers]
        return np.all([np.ones(len(rows), bool), *is_near], axis=0)

    def _draw_matches(self, pool: Ints, edges: Ints, case_row: int, required_count: int) -> Ints:
        """Draw one random specimen from each of `required_count` random subjects who match `case_row`.

        It samples a few entries, and more only if too few match, so the cost does not grow with the cohort.
        """
        entries, sample_size = len(edges) - 1, 2 * required_count + 32
        while True:
            is_exhaustive = sample_size >= entries
            sampled_entries = (
                self.stream.draw_permutation(entries)
                if is_exhaustive
                else self.stream.draw_integers(entries, sample_size)
            )
            sampled_entries = sampled_entries[np.sort(np.unique(sampled_entries, return_index=True)[1])]
            lengths = edges[sampled_entries + 1] - edges[sampled_entries]
            entry_of_row = np.arange(len(sampled_entries)).repeat(lengths)
            rows = pool[
                (edges[sampled_entries + 1] - lengths.cumsum())[entry_of_row] + np.arange(len(entry_of_row))
            ]
            is_match = ~self.is_sampled[self.cohort.subject[rows]] & self._is_within_calipers(rows, case_row)
            counts = np.bincount(entry_of_row[is_match])
            counts = counts[counts > 0][:required_count]
            if is_exhaustive or len(counts) == required_count:
                within = (self.stream.draw_uniforms(len(counts)) * counts).astype(np.int64)
                return rows[is_match][counts.cumsum() - counts + within]
            sample_size *= 8
