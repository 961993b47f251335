"""Which specimens lack too many of a model's inputs to be scored. Estimates and frozen models share it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analysis.checks import Bools, Ints


@dataclass(frozen=True)
class MissingValues:
    """`mask` has one row per specimen and one column per input, and is true where a median was imputed.

    The first `feature_count` inputs are features. `variables` numbers each input's feature or covariate, so
    that the indicators of one covariate count once.
    """

    mask: Bools
    variables: Ints
    feature_count: int
    max_share: float

    def merge_rows(self, groups: Ints) -> Self:
        """Return one row for each of `groups`, numbered from 0. It lacks an input only if all its rows do."""
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        return replace(self, mask=np.logical_and.reduceat(self.mask[order], starts))

    def find_failures(self, rows: Ints, columns: Ints) -> Bools:
        """Return True for each of `rows` that lacks over `max_share` of a model's features, or of its variables.

        `columns` are the model's inputs.
        """
        columns = columns[np.unique(self.variables[columns], return_index=True)[1]]
        variables = self.mask[np.ix_(rows, columns)]
        features = variables[:, columns < self.feature_count]
        return np.any(
            [part.sum(axis=1) > self.max_share * part.shape[1] for part in (features, variables)], 0
        )
