"""The confidence bound on the specificity, among new controls, of a cut-off from training controls."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betaincinv

from analysis.checks import Floats

CONFIDENCE_LEVEL = 0.95
# Under 1 - CONFIDENCE, since held-out scores come from the folds' models and also chose among them.
# benchmarks/discovery_specificity.py measures the coverage.
TAIL_PROBABILITY = 0.01


def get_specificity_bound(
    cutoff: float, control_scores: Iterable[Floats], group_count: int, min_false_positive_share: float = 0.0
) -> float:
    """Return a lower confidence bound on the fraction of new controls that score at most `cutoff`.

    With k of n independent controls above an order statistic, its specificity is Beta(n - k, k + 1). Here n
    is `group_count`, the number of independent groups of controls, and k / n is the largest share above
    `cutoff` in any of the vectors `control_scores`, or `min_false_positive_share` if that is larger.
    """
    share = max(min_false_positive_share, *(float(np.mean(scores > cutoff)) for scores in control_scores))
    false_positives = share * group_count
    if false_positives >= group_count:
        return 0.0
    return float(betaincinv(group_count - false_positives, false_positives + 1, TAIL_PROBABILITY))
