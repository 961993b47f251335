"""Training data that nested splits share without copying."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analysis.checks import Bools, Floats, Ints
from analysis.discovery.missing import MissingValues


@dataclass(frozen=True)
class TrainingData:
    """The last `covariates` columns of `x` skip selection.

    Where the other columns are points of a spectrum, `points` has their positions, and selection bins them.
    With `rows`, only those rows of `x` belong, so that nested splits share one matrix. `subjects` are
    the groups that splits keep together, and may be matched sets. `missing` marks the imputed cells of `x`.
    """

    outcome: Bools
    x: Floats
    subjects: Ints
    batches: Ints | None = None
    covariates: int = 0
    points: Ints | None = None
    rows: Ints | None = None
    missing: MissingValues | None = None

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            outcome=self.outcome[rows],
            rows=rows if self.rows is None else self.rows[rows],
            subjects=np.unique(self.subjects[rows], return_inverse=True)[1],
            batches=None if self.batches is None else self.batches[rows],
        )

    def copy_columns(self, columns: Ints | slice, *, by_column: bool = False) -> Floats:
        """Return a new matrix of these columns. `by_column` keeps each column together in memory."""
        rows = np.arange(len(self.x)) if self.rows is None else self.rows
        if isinstance(columns, slice):
            return self.x[rows, columns]
        return self.x[rows, columns[:, None]].T if by_column else self.x[rows[:, None], columns]

    def find_failures(self, columns: Ints) -> Bools:
        """Return True for each row that a model of these columns cannot score."""
        rows = np.arange(len(self.x)) if self.rows is None else self.rows
        return self.missing.find_failures(rows, columns) if self.missing else np.zeros(len(rows), bool)

    @property
    def feature_count(self) -> int:
        return self.x.shape[1] - self.covariates
