"""Lan-DeMets efficacy bounds, by recursive numerical integration."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from analysis.checks import Floats, as_proportion, as_vector

Spending = Literal["obrien_fleming", "pocock"]
# The least ratio of consecutive information values. It bounds the size of the integration grid.
MIN_INFORMATION_RATIO = 1.01
_MAX_Z, _GRID_POINTS_PER_SD = 8.5, 8


@dataclass(frozen=True)
class SequentialBounds:
    """One-sided efficacy bounds, with one item for each look.

    Attributes
    ----------
    z : tuple of float
        The null hypothesis is rejected at the first look whose z statistic reaches its bound. A look that
        spends no error rate has an infinite bound.
    nominal_alpha : tuple of float
        The one-sided p-value at each bound.
    cumulative_alpha : tuple of float
        The error rate that is spent up to and including each look.
    """

    z: tuple[float, ...]
    nominal_alpha: tuple[float, ...]
    cumulative_alpha: tuple[float, ...]


def compute_sequential_bounds(
    information: ArrayLike,
    spending: Spending = "obrien_fleming",
    alpha: float = 0.025,
    *,
    spending_time: ArrayLike | None = None,
) -> SequentialBounds:
    """Compute one-sided efficacy bounds from a Lan-DeMets spending function.

    A bound depends only on its own look and on earlier ones. Futility stopping is ignored, so it is non-binding.

    Parameters
    ----------
    information : array_like of shape (k,)
        The fraction of the planned information at each look, in (0, 1]. Each must exceed the last by 1%.
    spending : {"obrien_fleming", "pocock"}, default "obrien_fleming"
        The type of spending function.
    alpha : float, default 0.025
        One-sided error rate over all looks, in (0, 0.5).
    spending_time : array_like of shape (k,), optional
        Non-decreasing arguments of the spending function, in (0, 1], for a study that overruns or underruns.
        `information` then gives only the correlations, and may have any scale.

    Returns
    -------
    SequentialBounds
        `z` has one bound for each look.

    References
    ----------
    .. [1] Lan and DeMets (1983). Discrete sequential boundaries for clinical trials. Biometrika.

    Examples
    --------
    >>> from analysis import compute_sequential_bounds
    >>> [round(z, 3) for z in compute_sequential_bounds([0.5, 1]).z]
    [2.963, 1.969]
    """
    information = as_vector(information, "information")
    times = (
        information if spending_time is None else as_vector(spending_time, "spending_time", len(information))
    )
    if spending not in ("obrien_fleming", "pocock"):
        raise ValueError(f"spending must be 'obrien_fleming' or 'pocock', got {spending!r}")
    if as_proportion(alpha, "alpha") >= 0.5:
        raise ValueError(f"alpha must be in (0, 0.5), got {alpha}")
    if not len(information) or information[0] <= 0:
        raise ValueError(f"information must start with a positive value, got {information.tolist()}")
    if (information[1:] < information[:-1] * (MIN_INFORMATION_RATIO - 1e-9)).any():
        raise ValueError(f"information must increase by at least 1% at each look, got {information.tolist()}")
    if times[0] <= 0 or times[-1] > 1 or (np.diff(times) < 0).any():
        name = "information" if spending_time is None else "spending_time"
        raise ValueError(f"{name} must be non-decreasing and in (0, 1], got {times.tolist()}")
    if spending == "pocock":
        cumulative_alpha = alpha * np.log1p((np.e - 1) * times)
    else:
        cumulative_alpha = 2 * ndtr(ndtri(alpha / 2) / np.sqrt(times))
    z = _solve_bounds(information, np.diff(cumulative_alpha, prepend=0))
    return SequentialBounds(tuple(z.tolist()), tuple(ndtr(-z).tolist()), tuple(cumulative_alpha.tolist()))


def _solve_bounds(information: Floats, alpha_increments: Floats) -> Floats:
    """`grid` and `mass` discretize the score statistic's null density on the paths that have crossed no bound."""
    total_sds, increment_sds = np.sqrt(information), np.sqrt(np.diff(information, prepend=0))
    grid, mass, bounds = np.zeros(1), np.ones(1), np.full(len(information), np.inf)

    def compute_excess(z: float, look: int) -> float:
        crossing_probability = mass @ ndtr((grid - z * total_sds[look]) / increment_sds[look])
        return float(crossing_probability - alpha_increments[look])

    for look, (total_sd, increment_sd) in enumerate(zip(total_sds, increment_sds, strict=True)):
        if alpha_increments[look] > 0:
            bounds[look] = brentq(compute_excess, -_MAX_Z, 40, args=(look,), xtol=1e-12)
        if look + 1 == len(bounds):
            break
        low, high = -_MAX_Z * total_sd, min(bounds[look], _MAX_Z) * total_sd
        max_step = min(increment_sd, increment_sds[look + 1]) / _GRID_POINTS_PER_SD
        points, step = np.linspace(low, high, 2 * int((high - low) / max_step / 2 + 1) + 1, retstep=True)
        simpson_weights = np.r_[1, np.resize([4, 2], len(points) - 2), 1] * step / 3
        kernel = np.exp(-0.5 * ((points[:, None] - grid) / increment_sd) ** 2)
        grid, mass = points, simpson_weights * (kernel @ mass) / (increment_sd * np.sqrt(2 * np.pi))
    return bounds
