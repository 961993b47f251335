"""One value for each specimen, from its replicates in a measurement matrix."""

from collections.abc import Sequence

import numpy as np

from studyvault.records.base import Measured
from studyvault.records.limit_marks import ABOVE, BELOW
from studyvault.records.measurements import Measurements


def average_feature(table: Measurements, column: int, keys: Sequence[str]) -> Measured:
    """Return the mean of each key's replicates, with None for a key that has no value."""
    positions = {key: index for index, key in enumerate(keys)}
    values = table.values[:, column].astype(np.float64)
    indices = np.where(np.isnan(values), -1, [positions.get(key, -1) for key in table.keys]).astype(np.intp)
    sums, counts = (
        np.bincount(indices + 1, terms, len(keys) + 1)[1:].tolist() for terms in (np.nan_to_num(values), None)
    )
    means = Measured(
        values=[total / count if count else None for total, count in zip(sums, counts, strict=True)]
    )
    return restore_marks(means, table, column, indices)


def restore_marks(
    means: Measured, table: Measurements, column: int, specimen_indices: np.ndarray
) -> Measured:
    """Return `means`, with a mark replacing the fill for each specimen whose rows are all marked on one side.

    `specimen_indices` has the index in `means` of each row of `table`, or -1.
    """
    if not table.limits:
        return means
    marks, values = table.limits.take_columns([column]), list(means.values)
    specimens = specimen_indices[marks.rows]
    row_counts = np.bincount(specimen_indices + 1, minlength=len(values) + 1)[1:]
    marked: dict[int, list[int]] = {}
    for side, least_extreme in ((BELOW, np.maximum), (ABOVE, np.minimum)):
        selected = (marks.sides == side) & (specimens >= 0)
        mark_counts = np.bincount(specimens[selected], minlength=len(values))
        limits = np.full(len(values), side * np.inf)
        with np.errstate(invalid="ignore"):  # A limit with no number is NaN.
            least_extreme.at(limits, specimens[selected], marks.values[selected])
        marked[side] = np.flatnonzero((mark_counts == row_counts) & (mark_counts > 0)).tolist()
        for index in marked[side]:
            values[index] = None if np.isnan(limits[index]) else float(limits[index])
    return Measured(values=values, below=marked[BELOW], above=marked[ABOVE])
