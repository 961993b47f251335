"""A model's frozen risk groups. The draft's check and the scoring place a specimen by the same rule."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.checks import Floats
from studyvault.display.numbers import format_exact
from studyvault.records.base import Measured
from studyvault.records.model import Direction
lazy from studyvault.evaluation.cutoffs import compute_calls


def assign_risk_groups(scores: Measured, bounds: Sequence[float], direction: Direction) -> Floats | None:
    """From 0 for the lowest risk. NaN without a score, or where a detection limit leaves the group open."""
    if not bounds:
        return None
    passed = np.sum([compute_calls(scores, ">=", bound) for bound in bounds], axis=0)
    return passed if direction == "higher" else len(bounds) - passed


def format_group_labels(bounds: Sequence[float], direction: Direction) -> list[str]:
    """From the lowest risk."""
    ends = list(map(format_exact, bounds))
    ranges = [f"below {ends[0]}", *(f"{a} to below {b}" for a, b in pairwise(ends)), f"{ends[-1]} or more"]
    middle = ["Middle risk"] if len(ends) == 2 else [f"Group {index + 1}" for index in range(1, len(ends))]
    names = ["Low risk", *middle, "High risk"]
    return [
        f"{name} ({span})"
        for name, span in zip(names, ranges[:: 1 if direction == "higher" else -1], strict=True)
    ]
