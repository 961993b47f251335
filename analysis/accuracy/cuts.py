"""The cut that achieves a target specificity among controls, and its sampling distribution."""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from analysis.accuracy.subjects import compute_effective_size
from analysis.checks import Floats, Ints, as_proportion

_TAIL_FRACTION = 0.2


@lru_cache
def get_false_positive_rate(specificity: float) -> Fraction:
    """Return 1 - `specificity` as an exact fraction. In floating point, 10 * (1 - 0.9) is less than 1."""
    share = 1 - Fraction(as_proportion(specificity, "specificity", closed=True)).limit_denominator(10**9)
    if share == 1:
        raise ValueError("specificity must be above 0")
    return share


def count_allowed_positives(controls: Ints, specificity: float) -> Ints:
    """Return floor(`controls` * (1 - `specificity`)), in exact arithmetic."""
    share = get_false_positive_rate(specificity)
    return controls * share.numerator // share.denominator


def find_weighted_cuts(controls: Floats, weights: Ints, allowed: Ints) -> Floats:
    """For each row of `weights`, return the highest control whose weight from the top exceeds `allowed`.

    The cut is minus infinity where every control is allowed to be positive.
    """
    order = np.argsort(-controls)
    # The cut is rarely far from the top, so look there first.
    for depth in (2 * int(allowed.max()) + 32, len(order)):
        cut_indices = (weights.take(order[:depth], axis=1).cumsum(axis=1) <= allowed[:, None]).sum(axis=1)
        if cut_indices.max() < depth:
            break
    return np.append(controls[order], -np.inf)[cut_indices]


def draw_cut_ranks(
    controls: Floats,
    subject: Ints | None,
    specificity: float,
    draw_count: int,
    generator: np.random.Generator,
) -> Ints:
    """Return draws of the true cut's rank among the controls, from the highest. Rank 0 is above every control."""
    design_effect = 1.0 if subject is None else _estimate_tail_design_effect(controls, subject, specificity)
    share = float(get_false_positive_rate(specificity))
    counts = generator.binomial(round(len(controls) / design_effect), share, draw_count)
    counts += generator.integers(2, size=draw_count)
    # One effective control stands for `design_effect` rows, and the cut is the middle one.
    return np.rint((counts - 0.5) * design_effect + 0.5).astype(np.int64).clip(0)


def _estimate_tail_design_effect(controls: Floats, subject: Ints, specificity: float) -> float:
    """Return the design effect of the fraction of controls above the cut.

    Few controls lie above the cut itself, so the larger of that estimate and one on the top fifth is used.
    """
    shares = 1 - specificity, max(1 - specificity, _TAIL_FRACTION)
    cuts = np.quantile(controls, [1 - share for share in shares], method="higher")
    return len(controls) / min(compute_effective_size(controls >= cut, subject) for cut in cuts)
