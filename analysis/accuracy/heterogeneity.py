"""The test that independent groups have one value of a measure."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc

from analysis.accuracy.inference import Interval, get_critical_value


def compute_heterogeneity(
    values: Sequence[float], intervals: Sequence[Interval], level: float
) -> tuple[float, float]:
    """Return Cochran's Q and its p-value, on one degree of freedom fewer than there are `values`.

    Each standard error comes from the half of its interval that faces the common value, which keeps the
    allowance for skew near 0 and 1.
    """
    estimates, (low, high) = np.array(values), np.array(intervals).T
    below, above = (
        np.maximum(margin, 1e-12) / get_critical_value(level)
        for margin in (estimates - low, high - estimates)
    )

    def compute_q(common: float) -> float:
        return float(np.square((estimates - common) / np.where(estimates > common, below, above)).sum())

    bounds = estimates.min(), estimates.max()
    q = compute_q(minimize_scalar(compute_q, bounds=bounds, method="bounded", options={"xatol": 1e-12}).x)
    return q, float(chdtrc(len(estimates) - 1, q))
