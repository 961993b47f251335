"""The families of tests in a step, and their adjusted p."""

import numpy as np

from analysis.multiplicity import holm
from studyvault.evaluation.results import Comparison
from studyvault.records.plan import Plan


def adjust_p_values(plan: Plan, comparisons: list[Comparison]) -> list[Comparison]:
    """The primary hypotheses are one family, and the pairs of teams another."""
    adjusted = list(comparisons)
    for members in ([c.hypothesis for c in comparisons], [c.kind == "teams" for c in comparisons]):
        family = np.flatnonzero(members)
        p = [comparisons[index].deciding_p for index in family]
        for index, value in zip(family, holm(p) if plan.multiplicity == "holm" else p, strict=True):
            adjusted[index] = comparisons[index].model_copy(update={"adjusted_p": value})
    return adjusted
