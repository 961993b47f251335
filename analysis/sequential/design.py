"""Power and expected size of a study in tranches, in the normal approximation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from analysis.checks import Rng, as_proportion, as_vector
from analysis.sequential.bounds import Spending, compute_sequential_bounds


@dataclass(frozen=True)
class OperatingCharacteristics:
    """The behaviour of a sequential design at one true effect.

    Attributes
    ----------
    power : float
        The probability of a favourable verdict.
    expected_fraction : float
        The expected fraction of the specimens that is used.
    """

    power: float
    expected_fraction: float


def simulate_sequential_design(
    information: ArrayLike,
    test_drift: ArrayLike,
    futility_drift: ArrayLike,
    *,
    alpha: float = 0.025,
    spending: Spending | None = None,
    futility_level: float = 0.975,
    correlation: float = 1.0,
    n_simulations: int = 100_000,
    rng: Rng = 0,
) -> OperatingCharacteristics:
    """Simulate a design that stops when an upper confidence bound is below its hoped-for value.

    Each measure's z statistics are a Brownian motion in information time, and measures are independent. A
    favourable verdict needs every measure, and any measure can stop the study for futility.

    Parameters
    ----------
    information : array_like of shape (k,)
        The fraction of the specimens at each look. The last must be 1.
    test_drift : array_like of shape (m,)
        Each measure's true value minus its least acceptable one, in standard errors of the whole study.
    futility_drift : array_like of shape (m,)
        Each measure's true value minus its hoped-for one, in the same units.
    alpha : float, default 0.025
        One-sided error rate.
    spending : {"obrien_fleming", "pocock"}, optional
        The spending function of the efficacy bounds. By default the study stops only for futility.
    futility_level : float, default 0.975
        One-sided level of the upper bounds.
    correlation : float, default 1
        Correlation of the test statistic with the futility statistic. It is below 1 if the test is a comparison.
    n_simulations : int, default 100000
        Number of simulated studies.
    rng : int or numpy.random.Generator, default 0
        Seed or generator.

    Returns
    -------
    OperatingCharacteristics
        `power` and `expected_fraction`.
    """
    information, test_drift = as_vector(information, "information"), as_vector(test_drift, "test_drift")
    futility_drift = as_vector(futility_drift, "futility_drift", len(test_drift))
    bounds = np.array(compute_sequential_bounds(information, spending or "pocock", alpha).z)
    if information[-1] != 1:
        raise ValueError(f"information must end with 1, got {information[-1]}")
    if not -1 <= correlation <= 1:
        raise ValueError(f"correlation must be in [-1, 1], got {correlation}")
    if spending is None:
        bounds = np.where(information < 1, np.inf, -ndtri(alpha))
    shape, scale = (2, n_simulations, len(test_drift), len(information)), np.sqrt(information)
    increments = np.random.default_rng(rng).standard_normal(shape) * np.sqrt(np.diff(information, prepend=0))
    noise, independent_noise = increments.cumsum(axis=-1) / scale
    test_noise = correlation * noise + np.sqrt(1 - correlation**2) * independent_noise
    is_effective = (test_noise + np.outer(test_drift, scale) >= bounds).all(axis=1)
    futility_bound = -ndtri(as_proportion(futility_level, "futility_level"))
    is_futile = (noise + np.outer(futility_drift, scale) < futility_bound).any(axis=1)
    last_looks = (is_effective | is_futile | (information == 1)).argmax(axis=1)
    return OperatingCharacteristics(
        float(is_effective[np.arange(n_simulations), last_looks].mean()),
        float(information[last_looks].mean()),
    )
