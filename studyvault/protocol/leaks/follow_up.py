"""The tests of a survival study, whose follow-up time is as secret as its event."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import spearmanr

from analysis import auc
from analysis.checks import Floats
from studyvault.protocol.leaks.marks import iter_level_marks, iter_missingness_marks
from studyvault.protocol.leaks.target import ASSOCIATION_THRESHOLD, MIN_MARKED_COUNT, Target
from studyvault.protocol.leaks.variables import Variable
lazy from analysis import concordance


def iter_follow_up_messages(variable: Variable, target: Target) -> Iterator[str]:
    """Yield a message for each way in which `variable` predicts the follow-up time."""
    if (time := target.time) is None:
        return
    yield from (f"It {clause}." for clause in iter_ordering_clauses(variable.values, target))
    # A flag such as “alive at five years” has too many ties for a C-index or a rank correlation.
    for mark in (*iter_missingness_marks(variable), *iter_level_marks(variable)):
        if MIN_MARKED_COUNT <= len(mark.rows) <= len(time) - MIN_MARKED_COUNT:
            auc_value = auc(np.bincount(mark.rows, minlength=len(time)) > 0, time)
            if max(auc_value, 1 - auc_value) >= ASSOCIATION_THRESHOLD:
                duration = "long" if auc_value > 0.5 else "short"
                yield f"{mark.description} where follow-up is {duration}, with an AUC of {auc_value:.3f}."


def iter_ordering_clauses(values: Floats, target: Target) -> Iterator[str]:
    """Yield a predicate for each way in which `values` rank the follow-up times."""
    time, event, has_value = target.time, target.cases, ~np.isnan(values)
    if time is None or has_value.sum() < MIN_MARKED_COUNT:
        return
    c = concordance(time[has_value], event[has_value], values[has_value]).c
    if c is not None and max(c, 1 - c) >= ASSOCIATION_THRESHOLD:
        yield f"puts the events in order, with a C of {c:.3f}"
    subsets = {"": has_value, " of the events": has_value & event, " of the censored": has_value & ~event}
    for label, rows in subsets.items():
        if rows.sum() >= MIN_MARKED_COUNT and np.ptp(values[rows]) and np.ptp(time[rows]):
            rho = spearmanr(values[rows], time[rows]).statistic
            if abs(rho) >= ASSOCIATION_THRESHOLD:
                yield f"follows the follow-up time{label}, with a rank correlation of {rho:.3f}"
