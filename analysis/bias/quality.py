"""The quality mask of Harbron (2006), which uses no outcome."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import compute_group_means, iterate_column_blocks
from analysis.checks import (
    Bools,
    as_features,
    as_labels,
)


def quality_mask(
    features: ArrayLike,
    *,
    within: Bools | None = None,
    groups: ArrayLike | None = None,
    lowest_variance: float = 1.0,
    highest_mean: float = 1.0,
) -> Bools:
    """Select the features with both a low residual variance and a high mean, as Harbron (2006) does.

    No outcome is used. Features that tie at a quantile are kept.

    Parameters
    ----------
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    within : ndarray of bool, shape (p,), optional
        True for the features in the declared ranges. By default, all.
    groups : array_like of shape (n,), optional
        Labels within which the variance is computed: subjects if there are replicates, and otherwise batches.
    lowest_variance : float, default 1.0
        Fraction of the declared features to keep by lowest variance, in (0, 1].
    highest_mean : float, default 1.0
        Fraction of the declared features to keep by highest mean, in (0, 1].

    Returns
    -------
    ndarray of bool, shape (p,)
        True for the features that pass all three conditions.
    """
    for name, fraction in (("lowest_variance", lowest_variance), ("highest_mean", highest_mean)):
        if not 0 < fraction <= 1:
            raise ValueError(f"{name} must be in (0, 1], got {fraction}")
    matrix = as_features(features)
    height, width = matrix.shape
    declared = np.ones(width, bool) if within is None else np.asarray(within, bool)
    keep = declared.copy()
    if lowest_variance == highest_mean == 1:
        return keep
    group = np.zeros(height, np.intp) if groups is None else as_labels(groups, "groups", height)
    mean, variance = np.empty((2, width))
    for block in iterate_column_blocks(height, width):
        values = matrix[:, block].astype(np.float64)
        means = compute_group_means(values, group)
        count = (~np.isnan(values)).sum(axis=0)
        df = count - (~np.isnan(means)).sum(axis=0)
        mean[block] = np.nansum(values, axis=0) / np.where(count, count, np.nan)
        variance[block] = np.nansum((values - means[group]) ** 2, axis=0) / np.where(df, df, np.nan)
    for criterion, share in ((variance, lowest_variance), (-mean, highest_mean)):
        if share < 1:
            finite_values = criterion[declared & ~np.isnan(criterion)]
            keep &= criterion <= (
                np.quantile(finite_values, share, method="inverted_cdf") if len(finite_values) else -np.inf
            )
    return keep
