"""Finds undeclared replicates: small groups of rows that are isolated from all other rows.

`analysis.bias.duplicates` compares a pair with the typical nearest neighbour, so it cannot find a table in
which every row is replicated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import get_evenly_spaced_indices, iterate_column_blocks
from analysis.checks import Floats, Ints, as_labels, as_matrix

MAX_FEATURES = 1000
MAX_GROUP_SIZE = 12
MIN_WIDE_FEATURES = 100
# The limit on one group's contribution, so that a few copied rows do not make a table replicated.
MAX_ISOLATION = 12.0


@dataclass(frozen=True)
class IsolatedGroup:
    """Rows that are each other's nearest neighbours.

    `isolation` is the gap from the group to the next row, in units of the gap that independent rows would
    have. Among independent rows it is below 1 on average, with an exponential tail.
    """

    rows: list[int]
    isolation: float


@dataclass(frozen=True)
class ReplicateSearch:
    """Disjoint groups of row indices, the most isolated first.

    `replicates` share an outcome. If `is_widespread`, they are a property of the table; otherwise they are
    the few groups that are isolated beyond doubt. `matched_sets` are widespread groups of mixed outcome.
    """

    replicates: list[list[int]]
    is_widespread: bool
    matched_sets: list[list[int]]


def find_replicates(
    outcome: ArrayLike, features: ArrayLike, groups: ArrayLike | None = None
) -> ReplicateSearch:
    """Search `features` (one row per specimen, no NaN), ignoring rows within one of the declared `groups`."""
    x = as_matrix(features, "features")
    labels = as_labels(outcome, "outcome", len(x))
    declared = np.arange(len(x)) if groups is None else as_labels(groups, "groups", len(x))
    concordant, discordant = [], []
    for points in _get_embeddings(x):
        candidates = [group for group in _find_isolated_groups(points) if np.ptp(declared[group.rows])]
        concordant.append(_select_disjoint([g for g in candidates if not np.ptp(labels[g.rows])]))
        discordant.append(_select_disjoint([g for g in candidates if np.ptp(labels[g.rows])]))
    replicates, matched_sets = (max(views, key=_sum_isolation) for views in (concordant, discordant))
    # Set by simulation: see benchmarks/discovery_replicates.py. Among few features, the levels of a
    # discrete one isolate small groups by themselves.
    threshold = (0.8 + 12 / x.shape[1] ** 2) * len(x) + 4 * np.sqrt(len(x))
    is_widespread = bool(_sum_isolation(replicates) > threshold)
    return ReplicateSearch(
        [group.rows for group in replicates if is_widespread or group.isolation > 2 * MAX_ISOLATION],
        is_widespread,
        [group.rows for group in matched_sets] if _sum_isolation(matched_sets) > threshold else [],
    )


def _sum_isolation(groups: Sequence[IsolatedGroup]) -> float:
    return sum(len(group.rows) * min(group.isolation, MAX_ISOLATION) for group in groups)


def _select_disjoint(groups: Sequence[IsolatedGroup]) -> list[IsolatedGroup]:
    selected, used_rows = [], set[int]()
    for group in sorted(groups, key=lambda group: -group.isolation):
        if used_rows.isdisjoint(group.rows):
            selected.append(group)
            used_rows.update(group.rows)
    return selected


def _get_embeddings(x: Floats) -> Iterator[Floats]:
    """Yield the ranks of all features and, in a wide table, of the strongest, since the weak are mostly noise."""
    column_sets = [np.arange(x.shape[1])]
    if x.shape[1] > 2 * MIN_WIDE_FEATURES:
        column_sets.append(np.argsort(-x.mean(axis=0))[: max(MIN_WIDE_FEATURES, x.shape[1] // 10)])
    for columns in column_sets:
        yield (ranks := _rank_columns(x, columns[get_evenly_spaced_indices(len(columns), MAX_FEATURES)]))
        if len(columns) >= MIN_WIDE_FEATURES:
            # Correlation distance, which a difference in gain between replicates does not increase.
            ranks -= ranks.mean(axis=1, keepdims=True)
            ranks /= np.maximum(np.sqrt(np.einsum("ij,ij->i", ranks, ranks)), 1)[:, None]
            yield ranks


def _rank_columns(x: Floats, columns: Ints) -> Floats:
    """Ties are broken at random, so that rows of a discrete table are not isolated by being equal."""
    generator, ranks = np.random.default_rng(0), np.empty((len(x), len(columns)))
    for index, column in enumerate(columns):
        ranks[np.lexsort((generator.random(len(x)), x[:, column])), index] = np.arange(len(x))
    return ranks


def _find_isolated_groups(points: Floats) -> Iterator[IsolatedGroup]:
    """For independent rows, j × log(d[j + 1] / d[j]) has one exponential distribution for every j.

    Here d[j] is the distance to the jth nearest neighbour. The neighbours beyond a group estimate its mean.
    """
    row_count = len(points)
    if row_count < 8 or points.shape[1] < 2:
        return
    neighbours, log_distances = _find_neighbours(points, min(row_count - 1, 3 * MAX_GROUP_SIZE))
    for size in range(2, min(MAX_GROUP_SIZE, row_count // 4) + 1):
        members = np.sort(np.column_stack([np.arange(row_count), neighbours[:, : size - 1]]), axis=1)
        groups = np.unique(members[(members[members] == members[:, None]).all(axis=(1, 2))], axis=0)
        means = (log_distances[:, 3 * size - 1] - log_distances[:, size - 1]) / np.sum(
            1 / np.arange(size, 3 * size)
        )
        gaps = (log_distances[groups, size - 1] - log_distances[groups, size - 2]).min(axis=1)
        scales = np.maximum(means[groups].mean(axis=1), max(np.median(means), 1e-9))
        yield from map(IsolatedGroup, groups.tolist(), ((size - 1) * gaps / scales).tolist(), strict=True)


def _find_neighbours(points: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each row's `count` nearest rows in order, and the logarithms of their distances."""
    norms = np.einsum("ij,ij->i", points, points)
    neighbours, distances = np.empty((len(points), count), np.int64), np.empty((len(points), count))
    for block in iterate_column_blocks(len(points), len(points)):
        squares = norms[block, None] + norms - 2 * (points[block] @ points.T)
        np.fill_diagonal(squares[:, block], np.inf)
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(squares, nearest, axis=1).argsort(axis=1, kind="stable")
        neighbours[block] = np.take_along_axis(nearest, order, axis=1)
        distances[block] = np.take_along_axis(squares, neighbours[block], axis=1)
    return neighbours, np.log(np.maximum(distances, 1e-12)) / 2
