"""What the study-size functions share: argument validation, the search, and the result."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, sqrt

import numpy as np
from scipy.special import ndtri

from analysis.checks import as_proportion

MAX_CLASS_SIZE = 1_000_000
_TOO_LARGE_MESSAGE = (
    f"the study would need over {MAX_CLASS_SIZE:,} of a class: "
    "the hoped-for value is too near the acceptable one"
)
PowerFunction = Callable[[int, int], float]


@dataclass(frozen=True)
class PowerPoint:
    """One point of a power curve.

    Attributes
    ----------
    cases, controls : int
        Numbers of subjects in the whole study.
    power : float
        Power at these sizes.
    """

    cases: int
    controls: int
    power: float


@dataclass(frozen=True)
class StudySize:
    """The required size of a study.

    Attributes
    ----------
    cases, controls : int
        Numbers of subjects in the whole study.
    validation_cases, validation_controls : int
        Numbers of subjects in the validation part, which is scored.
    power : float
        Power at these sizes, by the test that scoring makes.
    target_power : float
        Power that was requested.
    level : float
        One-sided confidence level of the test.
    training_fraction : float
        Fraction of the study that is used for training.
    curve : tuple of PowerPoint
        Power from 0.2 to 2 times these sizes.
    method : str
        Name of the method.
    seed : int or None
        Seed of the simulation. None for an exact calculation.
    """

    cases: int
    controls: int
    validation_cases: int
    validation_controls: int
    power: float
    target_power: float
    level: float
    training_fraction: float
    curve: tuple[PowerPoint, ...]
    method: str
    seed: int | None


def compute_normal_size(minimum: float, expected: float, level: float, power: float) -> int:
    """Return the sample size for one rate, by the normal approximation."""
    spread = ndtri(level) * sqrt(minimum * (1 - minimum)) + ndtri(power) * sqrt(expected * (1 - expected))
    size = ceil((spread / (expected - minimum)) ** 2)
    if size > MAX_CLASS_SIZE:
        raise ValueError(_TOO_LARGE_MESSAGE)
    return size


def search_sizes(
    power_function: PowerFunction, ratio: float, target: float, min_controls: int = 0
) -> tuple[int, int]:
    """Find by bisection the fewest cases, with `ratio` controls each, whose power reaches `target`."""
    if not 0 < ratio <= 1000:
        raise ValueError("controls_per_case must be above 0, and at most 1,000")

    def has_target_power(cases: int) -> bool:
        return power_function(cases, ceil(cases * ratio)) >= target

    # The simulations were validated for at least ten subjects in each class.
    low = high = max(10, ceil(max(10, min_controls) / ratio))
    while not has_target_power(high):
        if high >= MAX_CLASS_SIZE:
            raise ValueError(_TOO_LARGE_MESSAGE)
        low, high = high + 1, min(MAX_CLASS_SIZE, 2 * high)
    cases = bisect_left(range(high), True, low, key=has_target_power)
    return cases, ceil(cases * ratio)


def build_study_size(
    cases: int,
    controls: int,
    power_function: PowerFunction,
    target: float,
    level: float,
    training_fraction: float,
    method: str,
    seed: int | None = None,
) -> StudySize:
    if not 0 <= training_fraction < 1:
        raise ValueError("the training fraction must be 0 or more, and below 1")
    validation_fraction = 1 - Fraction(training_fraction).limit_denominator(10**9)

    def compute_point(tenths: int) -> PowerPoint:
        m, n = (ceil(Fraction(tenths * size, 10)) for size in (cases, controls))
        return PowerPoint(ceil(m / validation_fraction), ceil(n / validation_fraction), power_function(m, n))

    curve = {tenths: compute_point(tenths) for tenths in (*range(2, 13), 14, 16, 18, 20)}
    design, points = curve[10], tuple(dict.fromkeys(curve.values()))
    return StudySize(
        design.cases,
        design.controls,
        cases,
        controls,
        design.power,
        target,
        level,
        training_fraction,
        points,
        method,
        seed,
    )


def get_error_rate(level: float) -> float:
    if not 0.5 < level < 1:
        raise ValueError("a one-sided level must be between 0.5 and 1")
    return 1 - level


def as_sd_ratio(sd_ratio: float) -> float:
    if not 0 < sd_ratio < np.inf:
        raise ValueError(f"sd_ratio must be above 0, got {sd_ratio}")
    return sd_ratio


def as_power(power: float) -> float:
    if not 0.5 <= power < 1:
        raise ValueError("power must be at least 0.5, and below 1")
    return power


def as_rate_pair(pair: tuple[float, float], name: str, rising: bool) -> tuple[float, float]:
    """Validate a pair, and return it as (minimum, expected) for a rate that is better when higher."""
    limit, expected = (as_proportion(value, name) for value in pair)
    if expected == limit or (expected > limit) != rising:
        side = "above the least" if rising else "below the most"
        raise ValueError(f"the hoped-for {name} comes second, and must be {side} acceptable")
    return (limit, expected) if rising else (1 - limit, 1 - expected)


def as_rates(tpr: tuple[float, float], fpr: tuple[float, float]) -> list[tuple[float, float]]:
    return [
        as_rate_pair(tpr, "true positive rate", rising=True),
        as_rate_pair(fpr, "false positive rate", rising=False),
    ]
