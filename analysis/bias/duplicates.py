"""Rows that are identical, or far more alike than chance allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import get_evenly_spaced_indices, iterate_column_blocks
from analysis.bias.rank_statistics import compute_rank_scores
from analysis.checks import (
    AnyFloats,
    Ints,
    as_features,
    as_labels,
)

MAX_FEATURES = 2_000
WINDOW_ROWS = 2_500
MAX_RELATIVE_DISTANCE = 0.2


@dataclass(frozen=True)
class Duplicate:
    """A pair of identical or nearly identical rows.

    Attributes
    ----------
    first, second : int
        Row indices, with `first` < `second`.
    identical : bool
        Whether all values are equal.
    distance : float
        Distance between the rows, as a fraction of the median distance to a nearest neighbour.
    """

    first: int
    second: int
    identical: bool
    distance: float


def find_duplicate_rows(features: ArrayLike, subjects: ArrayLike | None = None) -> list[Duplicate]:
    """Find rows that are identical, or far closer to their nearest neighbour than is typical.

    Distances are Euclidean, on the mid-ranks of up to 2,000 evenly spaced features. Rows that consist of
    common values, such as detection limits, are not reported.

    Parameters
    ----------
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    subjects : array_like of shape (n,), optional
        Subject labels. Two rows of one subject are reported only if they are identical.

    Returns
    -------
    list of Duplicate
        The pairs, sorted by row index.
    """
    matrix = as_features(features)
    height = len(matrix)
    subject = np.arange(height) if subjects is None else as_labels(subjects, "subjects", height)
    columns = get_evenly_spaced_indices(matrix.shape[1], MAX_FEATURES)
    # Scores are whole numbers below the height, so single precision holds them exactly.
    ranks, missing = np.empty((len(columns), height), np.float32), np.empty((len(columns), height), bool)
    for block in iterate_column_blocks(height, len(columns)):
        sample = matrix[:, columns[block]]
        ranks[block], missing[block] = compute_rank_scores(sample), np.isnan(sample.T)
    rare_counts, information = _measure_rarity(ranks, missing)
    # Rows that consist of common values, such as detection limits, can match by chance.
    is_informative = information >= np.log(100 * height**2 / 2)
    neighbour, distance, exact_match = _find_nearest_neighbours(ranks.T, subject)
    positive_distances = distance[(distance > 0) & np.isfinite(distance)]
    median_distance = np.median(positive_distances) if len(positive_distances) else 1.0
    # In few dimensions some pair is close by chance, so the limit tightens.
    limit = (
        np.minimum(MAX_RELATIVE_DISTANCE, (1e-3 / height) ** (1 / np.maximum(rare_counts, 1)))
        * median_distance
    )
    duplicates = {}
    for row in np.flatnonzero(is_informative & ((distance <= limit) | (exact_match >= 0))):
        for other, pair_distance in ((exact_match[row], 0.0), (neighbour[row], distance[row])):
            if other < 0 or pair_distance > limit[row]:
                continue
            identical = np.array_equal(matrix[row], matrix[other], equal_nan=True)
            if identical or subject[row] != subject[other]:
                first, second = sorted((int(row), int(other)))
                duplicates[first, second] = Duplicate(
                    first, second, identical, float(pair_distance / median_distance)
                )
    return [duplicates[pair] for pair in sorted(duplicates)]


def _measure_rarity(ranks: AnyFloats, missing: np.ndarray) -> tuple[Ints, AnyFloats]:
    """Return each row's number of rare values, and minus the log probability that another row has them all."""
    height = ranks.shape[1]
    rare_counts, information = np.zeros(height, np.intp), np.zeros(height)
    for feature, is_missing in zip(ranks, missing, strict=True):
        value = feature.astype(np.intp) + height
        tie_counts = np.bincount(value[~is_missing], minlength=2 * height)[value] - 1
        is_rare = ~is_missing & (tie_counts <= max(1, height // 10))
        rare_counts += is_rare
        information += is_rare * np.log(height / np.maximum(tie_counts, 1))
    return rare_counts, information


def _find_nearest_neighbours(points: AnyFloats, subject: Ints) -> tuple[Ints, AnyFloats, Ints]:
    """Return each row's nearest row of another subject, the distance to it, and any row at distance 0 (or -1).

    Beyond `WINDOW_ROWS` rows, only those close in one projection are compared, which keeps the time linear.
    """
    height = len(points)
    order = np.argsort(
        np.einsum("ij,j->i", points, np.sqrt(np.arange(2, 2 + points.shape[1]))), kind="stable"
    )
    neighbour, exact_match, nearest = np.full(height, -1), np.full(height, -1), np.full(height, np.inf)
    for start in range(0, max(1, height - WINDOW_ROWS // 2), WINDOW_ROWS // 2):
        rows = np.sort(order[start : start + WINDOW_ROWS])
        part = points[rows].astype(np.float64)
        squares = part @ part.T
        lengths = squares.diagonal().copy()
        squares *= -2
        squares += lengths
        squares += lengths[:, None]
        np.fill_diagonal(squares, np.inf)
        has_exact_match = squares.min(axis=1) == 0
        exact_match[rows[has_exact_match]] = rows[squares[has_exact_match].argmin(axis=1)]
        squares[subject[rows, None] == subject[rows]] = np.inf
        is_closer = squares.min(axis=1) < nearest[rows]
        neighbour[rows[is_closer]] = rows[squares.argmin(axis=1)[is_closer]]
        nearest[rows] = np.minimum(nearest[rows], squares.min(axis=1))
    return neighbour, np.sqrt(nearest), exact_match
