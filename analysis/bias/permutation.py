"""Permutation tests of the rank sums."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import compute_group_means, iterate_column_blocks, list_group_rows
from analysis.bias.rank_statistics import (
    compute_inverse_sqrt,
    compute_rank_scores,
    compute_sum_variance,
    permute_outcomes,
)
from analysis.bias.wilcoxon import compute_rank_sum_log_p
from analysis.checks import (
    AnyFloats,
    Bools,
    Ints,
    NotEstimable,
    Rng,
    as_labels,
    as_outcome_and_features,
    check_finite,
)
lazy from analysis.bias.kernels import count_step_down_exceedances

LABEL_CELLS = 1 << 24
SUM_CELLS = 1 << 22
# Equal statistics of two features can differ in their last bits; they must count as equally extreme.
TIE_FACTOR = 1 - 5e-7


@dataclass(frozen=True)
class PermutationScan:
    """Family-wise adjusted p-values of p features.

    Attributes
    ----------
    adjusted_p : ndarray of shape (p,)
        Step-down max-T p-values, which are at least 1 / (1 + `n_permutations`).
    z : ndarray of shape (p,)
        Standardised rank sum of the cases. It is positive where cases are higher.
    n_permutations : int
        Number of permutations.
    """

    adjusted_p: AnyFloats
    z: AnyFloats
    n_permutations: int


def permutation_scan(
    outcome: ArrayLike,
    features: ArrayLike,
    n_permutations: int = 10_000,
    *,
    rng: Rng = None,
    subjects: ArrayLike | None = None,
    batches: ArrayLike | None = None,
) -> PermutationScan:
    """Adjust the rank-sum tests of all features by Westfall and Young's step-down max-T.

    The test is two-sided, and ties take mid-ranks. A p-value is (1 + permutations at least as extreme) / (1 +
    `n_permutations`).

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    n_permutations : int, default 10000
        Number of permutations of the outcomes.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    subjects : array_like of shape (n,), optional
        Subject labels. A subject's rows are averaged, and must have one outcome and one batch.
    batches : array_like of shape (n,), optional
        Batch labels. Ranking and permutation then stay within batches.

    Returns
    -------
    PermutationScan
        Each feature's `adjusted_p` and `z`.

    Raises
    ------
    NotEstimable
        If no batch has both cases and controls.

    References
    ----------
    .. [1] Westfall and Young (1993). Resampling-Based Multiple Testing. Wiley.

    Examples
    --------
    >>> import numpy as np
    >>> from analysis import permutation_scan
    >>> outcome = np.arange(40) >= 20
    >>> features = np.column_stack([np.arange(40), np.arange(40) % 2])
    >>> permutation_scan(outcome, features, n_permutations=999, rng=1).adjusted_p
    array([0.001, 1.   ])
    """
    outcome, features, strata = _aggregate_subjects(outcome, features, subjects, batches)
    observed = outcome[:, None].astype(np.float32)
    blocks = iterate_column_blocks(*features.shape)
    statistics = (_compute_rank_sums(features[:, block], observed, strata) for block in blocks)
    z = np.concatenate([sums[:, 0] * factor for sums, factor in statistics])
    ascending_order = np.argsort(np.abs(z), kind="stable")
    thresholds = (np.abs(z[ascending_order]) * TIE_FACTOR).astype(np.float32)
    counts = np.zeros(len(z), np.int64)
    for labels in _iterate_permutation_blocks(outcome, strata, n_permutations, rng):
        counts += _count_exceedances(features, ascending_order, strata, thresholds, labels)
    adjusted = np.empty(len(z))
    adjusted[ascending_order] = (1 + np.maximum.accumulate(counts[::-1])[::-1]) / (1 + n_permutations)
    return PermutationScan(adjusted, z, n_permutations)


def least_shuffled_p(
    outcome: ArrayLike, features: ArrayLike, n_permutations: int = 10_000, *, rng: Rng = None
) -> AnyFloats:
    """Find the smallest Wilcoxon p-value that each feature reaches under permuted outcomes.

    This is the check of Sorace and Zhan [1]_, and is meant for a few features.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    n_permutations : int, default 10000
        Number of permutations of the outcomes.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    ndarray of shape (p,)
        Each feature's minimum two-sided p-value.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    """
    outcome, features, strata = _aggregate_subjects(outcome, features, None, None)
    scores, present = compute_rank_scores(features) / 2, ~np.isnan(features.T)
    min_log_p = np.zeros(len(scores))
    for labels in _iterate_permutation_blocks(outcome, strata, n_permutations, rng):
        log_p = compute_rank_sum_log_p(np.abs(scores @ labels), compute_sum_variance(scores, present, labels))
        min_log_p = np.minimum(min_log_p, log_p.min(axis=1))
    return np.exp(min_log_p)


def _iterate_permutation_blocks(
    outcome: Bools, strata: list[Ints], count: int, rng: Rng
) -> Iterator[AnyFloats]:
    if count < 1:
        raise ValueError(f"n_permutations must be at least 1, got {count}")
    generator = np.random.default_rng(rng)
    for part in iterate_column_blocks(len(outcome), count, LABEL_CELLS):
        yield permute_outcomes(outcome, strata, part.stop - part.start, generator).astype(np.float32)


def _count_exceedances(
    features: AnyFloats, order: Ints, strata: list[Ints], thresholds: AnyFloats, labels: AnyFloats
) -> Ints:
    """For each feature in `order`, count the permutations whose step-down maximum reaches its threshold."""
    counts, running_max = np.zeros(len(thresholds), np.intp), np.zeros(labels.shape[1], np.float32)
    for block in iterate_column_blocks(max(labels.shape), len(thresholds), SUM_CELLS):
        sums, scale = _compute_rank_sums(features[:, order[block]], labels, strata)
        count_step_down_exceedances(
            sums.astype(np.float32, copy=False),
            scale.astype(np.float32),
            thresholds[block],
            running_max,
            counts[block],
        )
    return counts


def _compute_rank_sums(
    block: AnyFloats, labels: AnyFloats, strata: list[Ints]
) -> tuple[AnyFloats, AnyFloats]:
    """Return the cases' rank sums for each column of labels, and the factor that standardises each feature's."""
    scores, present = compute_rank_scores(block, strata), ~np.isnan(block.T)
    sums, factor, complete = scores @ labels, np.ones(len(scores)), present.all(axis=1)
    factor[complete] = _compute_scale_factors(scores[complete], present[complete], labels, strata)[:, 0]
    if not complete.all():
        sums[~complete] *= _compute_scale_factors(scores[~complete], present[~complete], labels, strata)
    return sums, factor


def _compute_scale_factors(
    scores: AnyFloats, present: Bools, labels: AnyFloats, strata: list[Ints]
) -> AnyFloats:
    if len(strata) == 1:
        return compute_inverse_sqrt(compute_sum_variance(scores, present, labels))
    # Only a feature with a missing value in a stratum has a variance there that depends on the shuffle.
    fixed = np.zeros((len(scores), 1))
    varying = np.zeros((len(scores), 1 if present.all() else labels.shape[1]))
    for rows in strata:
        complete = present[:, rows].all(axis=1)
        for total, selected in ((fixed, complete), (varying, ~complete)):
            if selected.any():
                cells = np.flatnonzero(selected)[:, None], rows
                total[selected] += compute_sum_variance(scores[cells], present[cells], labels[rows])
    return compute_inverse_sqrt(fixed + varying)


def _aggregate_subjects(
    outcome: ArrayLike, features: ArrayLike, subjects: ArrayLike | None, batches: ArrayLike | None
) -> tuple[Bools, AnyFloats, list[Ints]]:
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features", missing=True)
    batch = (
        np.zeros(len(outcome), np.intp) if batches is None else as_labels(batches, "batches", len(outcome))
    )
    if subjects is not None:
        subject = as_labels(subjects, "subjects", len(outcome))
        first = np.unique(subject, return_index=True)[1]
        if (outcome[first][subject] != outcome).any() or (batch[first][subject] != batch).any():
            raise ValueError("all rows of a subject must have one outcome and one batch")
        outcome, features, batch = outcome[first], compute_group_means(features, subject), batch[first]
    strata = list_group_rows(batch)
    if not any(0 < outcome[rows].sum() < len(rows) for rows in strata):
        raise NotEstimable("not estimable: confounded, since no batch holds both cases and controls")
    return outcome, features, strata
