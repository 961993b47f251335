"""Feature ranking."""

from typing import Literal, get_args

import numpy as np

from analysis.bias.batches import batch_tests
from analysis.bias.rule import find_bins
from analysis.bias.wilcoxon import wilcoxon_scan
from analysis.checks import Bools, Floats, Ints, Rng
from analysis.discovery.selectivity import selectivity_ratio

Selection = Literal["wilcoxon", "selectivity_ratio", "batches", "none"]

MIN_BINNED_FEATURES = 100


def compute_merits(
    selection: Selection,
    outcome: Bools,
    x: Floats,
    *,
    subjects: Ints | None = None,
    batches: Ints | None = None,
    scale: bool = False,
    rng: Rng = 0,
) -> Floats:
    """Return each feature's merit, which is higher for a better feature and 0 for an unusable one.

    Only under "selectivity_ratio" does it depend on the other features. Under "batches" it is Harbron's: a
    small largest p-value over the batches that have both classes, with the same direction in all of them.
    """
    if selection == "wilcoxon":
        scan = wilcoxon_scan(outcome, x)
        merit = np.where(scan.constant, 0, 1 - scan.log10_p)
    elif selection == "selectivity_ratio":
        merit = selectivity_ratio(outcome, x, scale=scale, subjects=subjects, rng=rng).ratio
    elif selection == "batches":
        if batches is None:
            raise ValueError("batches is required when selection is 'batches'")
        merit = -np.log(np.maximum(batch_tests(outcome, x, batches).largest_p, np.finfo(float).tiny))
    elif selection == "none":
        merit = np.ones(x.shape[1])
    else:
        raise ValueError(f"selection must be one of {get_args(Selection)}, got {selection!r}")
    return merit


def sort_by_merit(merit: Floats) -> Ints:
    """Return the indices of the columns with positive merit, best first."""
    return np.argsort(-merit, kind="stable")[: np.count_nonzero(merit > 0)]


def select_best_per_bin(order: Ints, points: Ints, min_count: int) -> Ints:
    """Among the best max(100, `min_count`) features of `order`, keep the best of each run of adjacent `points`."""
    top = order[: max(min_count, MIN_BINNED_FEATURES)]
    ranks = np.zeros(points.max() + 1)
    ranks[points[top]] = np.arange(len(top))
    return top[sorted(int(ranks[feature_bin.best]) for feature_bin in find_bins(points[top], ranks))]
