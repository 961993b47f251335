"""Every pipeline's nested AUC over 200 shuffles of the outcomes, which must average 0.47 to 0.53.

The simulated data would reward a leak: far more features than subjects, two near-identical specimens a
subject, and batches that differ.
"""

from itertools import product
from typing import get_args

from analysis.discovery.panel import Family, Method
from analysis.discovery.ranking import Selection
from tests.support.permuted_outcomes import compute_permuted_aucs

SHUFFLES = 200


def run() -> None:
    means = []
    for selection, model in product(get_args(Selection), get_args(Family)):
        aucs = compute_permuted_aucs(Method(selection, model, most_features=5, folds=3, trees=30), SHUFFLES)
        means.append(aucs.mean())
        print(
            f"{selection:<18} {model:<9} {aucs.mean():.3f}, SE {aucs.std() / SHUFFLES**0.5:.3f}", flush=True
        )
    if not 0.47 <= min(means) <= max(means) <= 0.53:
        raise AssertionError("a pipeline's mean AUC lies outside 0.47 to 0.53")
