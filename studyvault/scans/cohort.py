"""Aggregation of specimens and measurements by subject, which is the unit of every test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from analysis.arrays import compute_group_means
from studyvault.errors import Refusal
from studyvault.loading.sheets import Levels, Numbers
from studyvault.scans.samples import Samples


@dataclass(frozen=True)
class Cohort:
    """The `specimen` index and the `subject` index of each row, both -1 for a row with no outcome.

    `outcome` has one item a subject. A person with both case and control specimens counts once in each class.
    """

    specimen: np.ndarray
    subject: np.ndarray
    outcome: np.ndarray

    @classmethod
    def from_samples(cls, samples: Samples, keys: Sequence[str]) -> Self:
        """`keys` has the specimen ID of each row."""
        indices = {key: index for index, key in enumerate(samples.ids) if samples.outcomes[index] is not None}
        specimen = [indices.get(key, -1) for key in keys]
        names = samples.ids if samples.subjects is None else samples.subjects
        units: dict[tuple[str, bool], int] = {}
        subject = [
            -1 if index < 0 else units.setdefault((names[index], bool(samples.outcomes[index])), len(units))
            for index in specimen
        ]
        outcome = np.array([is_case for _, is_case in units], bool)
        case_count, control_count = int(outcome.sum()), int((~outcome).sum())
        if min(case_count, control_count) < 2:
            raise Refusal(
                f"A scan needs at least two cases and two controls, but there are {case_count:,} "
                f"and {control_count:,}.",
                code="too_few_subjects_to_scan",
                case_count=case_count,
                control_count=control_count,
            )
        return cls(np.array(specimen), np.array(subject), outcome)

    @property
    def rows(self) -> np.ndarray:
        """The indices of the rows that have an outcome."""
        return np.flatnonzero(self.subject >= 0)

    def select_rows(self, values: np.ndarray) -> np.ndarray:
        """Return the rows of `values` that have an outcome, without a copy if all do."""
        return values if len(self.rows) == len(values) else values[self.rows]

    def average_rows(self, values: np.ndarray, column_mask: np.ndarray | None = None) -> np.ndarray:
        """Return each subject's mean of the columns in `column_mask`, without a copy where possible."""
        columns = None if column_mask is None or column_mask.all() else np.flatnonzero(column_mask)
        return compute_group_means(values, self.subject, columns)

    def average_specimens(self, specimen_values: Numbers | Sequence[bool]) -> np.ndarray:
        """Return each subject's mean of a column that has one item a specimen."""
        return self.average_rows(np.array(specimen_values, float)[self.specimen, None])[:, 0]

    def expand_to_rows(self, specimen_levels: Levels) -> Levels:
        return [specimen_levels[index] for index in self.specimen]

    def merge_levels(self, row_levels: Levels) -> np.ndarray:
        """Return each subject's level, or "" for none. A subject with levels A and B gets “A + B”."""
        subject_levels: list[set[str]] = [set() for _ in self.outcome]
        for row in self.rows:
            if level := row_levels[row]:
                subject_levels[self.subject[row]].add(level)
        return np.array([" + ".join(sorted(levels)) for levels in subject_levels])
