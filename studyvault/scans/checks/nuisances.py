"""Checks of the measurements against batch and run order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis import NotEstimable
from analysis.bias import assess_nuisance_effect, rank_within_batches
from studyvault.display.numbers import format_count
from studyvault.scans.checks.design import ORDER_WITHIN_BATCH, RUN_ORDER, has_several_batches
from studyvault.scans.evidence import Evidence
from studyvault.scans.features import FeatureMatrix
from studyvault.scans.shares import ClassShares
from studyvault.tables.formatting import format_list, quote_text

MAX_BATCHES = 500


def check_nuisances(features: FeatureMatrix) -> Iterator[Evidence]:
    if features.batch is not None:
        yield _check_batch_effect(features, features.batch)
    if (run_order := features.run_order) is not None:
        yield _check_drift(features, run_order, None)
        if has_several_batches(features.batch):
            yield _check_drift(features, run_order, features.batch)


def _check_batch_effect(features: FeatureMatrix, batch: np.ndarray) -> Evidence:
    evidence = Evidence(
        "effect:batch",
        "batch_effect",
        "Measurements against batch",
        "",
        observation="The measurements differ from batch to batch.",
        action="These features can pass for markers. Compare only cases and controls from one batch.",
        balance_check_id="batch",
    )
    levels, batch_indices = np.unique(batch, return_inverse=True)
    if not 2 <= len(levels) <= min(MAX_BATCHES, len(batch) // 2):
        reason = f"it needs 2 to {MAX_BATCHES} batches of two subjects on average, and has {len(levels):,}"
        return replace(evidence, result=f"Not estimable: {reason}")
    evidence, weights = _test_effect(evidence, "Kruskal-Wallis", features, batch[:, None] == levels)
    if weights is None:
        return evidence
    # Split by effect, since among many batches some always hold more cases by chance.
    is_shifted = weights > weights[batch_indices].mean()
    if (is_shifted.sum(), not is_shifted[-1]) > ((~is_shifted).sum(), bool(is_shifted[-1])):
        is_shifted = ~is_shifted
    group = f"{'batch' if is_shifted.sum() == 1 else 'batches'} {format_list(levels[is_shifted].tolist())}"
    if len(levels) > 2:
        group += " (the most different from the rest)"
    return replace(
        evidence, shares=ClassShares.count_members(group, features.cohort.outcome, is_shifted[batch_indices])
    )


def _check_drift(features: FeatureMatrix, run_order: np.ndarray, batch: np.ndarray | None) -> Evidence:
    """Check for drift along `run_order`, or along the positions within each batch if `batch` is not None."""
    name = RUN_ORDER if batch is None else ORDER_WITHIN_BATCH
    evidence = Evidence(
        f"effect:{name}",
        "drift",
        f"Measurements against {name}",
        "",
        observation=f"The measurements drift along the {name}.",
        action="These features can pass for markers. Compare only cases and controls measured close together.",
        balance_check_id=f"order:{name}",
    )
    ranks = rank_within_batches(run_order, np.zeros(len(run_order), int) if batch is None else batch)
    evidence, weights = _test_effect(evidence, "Spearman", features, ranks, batch)
    if weights is None:
        return evidence
    group = f"the later half of {'the run' if batch is None else 'their batch'}"
    return replace(evidence, shares=ClassShares.count_members(group, features.cohort.outcome, ranks > 0))


def _test_effect(
    evidence: Evidence,
    test_name: str,
    features: FeatureMatrix,
    design: np.ndarray,
    strata: np.ndarray | None = None,
) -> tuple[Evidence, np.ndarray | None]:
    """Return `evidence` with its result, and the weights of the columns of `design` (None if not estimable)."""
    try:
        effect = assess_nuisance_effect(features.cohort.outcome, features.values, design, strata=strata)
    except NotEstimable as reason:
        return replace(evidence, result=f"Not estimable: {reason}"), None
    result = (
        f"{effect.affected:,} of {format_count(len(features.names), 'feature')} follow it at a false discovery rate "
        f"of 5%; at most it explains {effect.explained:.0%} of the variation in ranks, in "
        f"{quote_text(features.names[effect.strongest])}"
    )
    method = f"{test_name} tests within each class, combined by Simes' rule"
    return replace(evidence, result=result, method=method, p=effect.p), effect.weights
