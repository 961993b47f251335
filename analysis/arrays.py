"""Array helpers. Wide matrices are processed in blocks of columns, which bounds the memory used."""

from collections.abc import Iterator

import numpy as np

from analysis.checks import AnyFloats, Ints

BLOCK_CELLS = 1 << 20
CACHE_BLOCK_CELLS = 1 << 17


def list_group_rows(groups: Ints) -> list[Ints]:
    """Return the row indices of each group. `groups` holds integers from 0."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def iterate_column_blocks(height: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Yield slices that cover `width` columns, each with at most about `cells` cells."""
    step = max(1, cells // height)
    return (slice(start, min(start + step, width)) for start in range(0, width, step))


def get_evenly_spaced_indices(count: int, max_count: int) -> Ints:
    """Return at most `max_count` evenly spaced indices into `range(count)`."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(np.intp)


def centre_columns(block: AnyFloats) -> AnyFloats:
    """Subtract each column's mean, in double precision. A missing value becomes 0."""
    present = ~np.isnan(block)
    # Subtracting one of its own values first leaves a constant column at exactly 0.
    shifted = np.where(present, block.astype(np.float64) - np.fmin.reduce(block, axis=0), 0.0)
    return (shifted - shifted.sum(axis=0) / np.maximum(present.sum(axis=0), 1)) * present


def compute_group_means(features: AnyFloats, groups: Ints, columns: Ints | None = None) -> AnyFloats:
    """Return the mean of each group's non-missing values. Rows of group -1 are excluded."""
    width = features.shape[1] if columns is None else len(columns)
    if np.array_equal(groups, np.arange(len(features))):
        return features if columns is None else features.take(columns, axis=1)
    rows = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :]
    starts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    means = np.empty((len(starts), width), features.dtype)
    for block in iterate_column_blocks(len(features), width):
        values = features[:, block if columns is None else columns[block]][rows]
        if len(starts) == len(rows):
            means[:, block] = values
            continue
        # Averaging the excess over the least value keeps equal values equal, so that ties survive.
        minima = np.fmin.reduceat(values, starts)
        excess = np.nan_to_num(values - minima[groups[rows]])
        counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.intp)
        means[:, block] = minima + np.add.reduceat(excess, starts) / np.maximum(counts, 1)
    return means
