"""Risk groups whose bounds are fixed on training scores."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Ints, as_vector


def risk_bounds(score: ArrayLike, groups: int = 3) -> tuple[float, ...]:
    """Compute the bounds of equal-sized risk groups from training scores.

    Parameters
    ----------
    score : array_like of shape (n,)
        Finite training scores.
    groups : int, default 3
        Number of groups, at least 2. Ties can leave fewer groups, but never an empty one.

    Returns
    -------
    tuple of float
        Increasing bounds, each midway between two training scores.

    Examples
    --------
    >>> from analysis import risk_bounds
    >>> risk_bounds([1, 2, 3, 4, 5, 6], groups=3)
    (2.5, 4.5)
    """
    score = as_vector(score, "score")
    if groups < 2:
        raise ValueError(f"groups must be at least 2, got {groups}")
    if not len(score):
        raise ValueError("score is empty")
    distinct = np.unique(score)
    # A bound lies midway between two scores, so that rounding cannot move a training specimen across it.
    below = distinct.searchsorted(np.quantile(score, np.arange(1, groups) / groups, method="inverted_cdf"))
    below = np.unique(np.minimum(below, len(distinct) - 2)) if len(distinct) > 1 else below[:0]
    return tuple((distinct[below] / 2 + distinct[below + 1] / 2).tolist())


def risk_groups(score: ArrayLike, bounds: ArrayLike) -> Ints:
    """Assign scores to risk groups.

    Parameters
    ----------
    score : array_like of shape (n,)
        Finite scores. A higher score indicates an earlier event.
    bounds : array_like of shape (k - 1,)
        Strictly increasing bounds of k groups, as from `risk_bounds`. A score equal to a bound is in the
        higher group.

    Returns
    -------
    ndarray of int, shape (n,)
        Group numbers, from 0 for the lowest risk.

    Examples
    --------
    >>> from analysis import risk_groups
    >>> risk_groups([1, 2.5, 9], bounds=(2.5, 4.5))
    array([0, 1, 2])
    """
    bounds = as_vector(bounds, "bounds")
    if (np.diff(bounds) <= 0).any():
        raise ValueError("bounds must be strictly increasing")
    return bounds.searchsorted(as_vector(score, "score"), "right")
