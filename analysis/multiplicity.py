"""Corrections for multiple testing."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import AnyFloats
from analysis.checks import as_vector


def holm(p: ArrayLike | list[float | None]) -> tuple[float | None, ...]:
    """Adjust p-values for multiple testing by Holm's step-down method.

    Parameters
    ----------
    p : array_like of shape (k,)
        Unadjusted p-values. None or NaN marks a hypothesis that has no p-value; it still counts towards the
        size of the family.

    Returns
    -------
    tuple of float or None
        Adjusted p-values in the input order, with None where `p` is missing.

    References
    ----------
    .. [1] Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of
       Statistics.

    Examples
    --------
    >>> from analysis import holm
    >>> holm([0.01, 0.04, None, 0.005])
    (0.03, 0.08, None, 0.02)
    """
    values = as_vector(np.asarray(p, dtype=np.float64), "p", missing=True)
    if ((values < 0) | (values > 1)).any():
        raise ValueError("p must be between 0 and 1")
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)))
    return tuple(None if np.isnan(value) else float(value) for value in adjusted)


def apply_holm(is_met: Sequence[Callable[[float], bool]], level: float) -> list[float]:
    """Return the one-sided level at which Holm's step-down procedure finally tests each model.

    `is_met[i](level)` says whether model i meets all its criteria at that level. The family-wise error rate
    is at most 1 - `level`.
    """
    levels, remaining = [level] * len(is_met), list(range(len(is_met)))
    while remaining:
        adjusted_level = round(1 - (1 - level) / len(remaining), 12)
        for index in remaining:
            levels[index] = adjusted_level
        unmet = [index for index in remaining if not is_met[index](adjusted_level)]
        remaining = unmet if unmet != remaining else []
    return levels


def adjust_benjamini_hochberg(p: AnyFloats) -> AnyFloats:
    """Return the Benjamini-Hochberg q-value of each p-value, in the input order."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return np.minimum(q, 1.0)
