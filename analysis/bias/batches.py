"""Analyses within batches, after Harbron (2006). Input has one row per subject."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.arrays import centre_columns, iterate_column_blocks, list_group_rows
from analysis.bias.rank_statistics import compute_inverse_sqrt, compute_sum_variance, permute_outcomes
from analysis.checks import (
    AnyFloats,
    Ints,
    NotEstimable,
    Rng,
    as_labels,
    as_outcome_and_features,
    check_finite,
)

# The global test sums over the features whose agreement has a null probability below this.
CHANCE_AGREEMENT_RATE = 0.01
CORRELATION_CELLS = 1 << 23


@dataclass(frozen=True)
class BatchTests:
    """t-tests of p features within each of b batches.

    Attributes
    ----------
    batches : list of str
        Labels of the batches with at least two cases and two controls.
    p : ndarray of shape (b, p)
        Two-sided p-values.
    direction : ndarray of shape (b, p)
        Sign of the cases' mean minus the controls'.
    largest_p : ndarray of shape (p,)
        Each feature's largest p-value over the batches, or 1 if its direction differs between them.
    """

    batches: list[str]
    p: AnyFloats
    direction: AnyFloats
    largest_p: AnyFloats


@dataclass(frozen=True)
class Agreement:
    """The global test of agreement between batches.

    Attributes
    ----------
    level : float
        Threshold on a feature's largest p-value, which 1% of null features pass with a consistent direction.
    observed : int
        Number of features that pass.
    expected : float
        Mean number that pass under permutation.
    p : float
        Permutation p-value.
    """

    level: float
    observed: int
    expected: float
    p: float


def batch_tests(
    outcome: ArrayLike, features: ArrayLike, batches: ArrayLike, *, run_blocks: ArrayLike | None = None
) -> BatchTests:
    """Apply a pooled-variance t-test to each feature within each batch, as Harbron (2006) does.

    Batches with fewer than two cases or two controls are skipped.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    batches : array_like of shape (n,)
        Batch labels.
    run_blocks : array_like of shape (n,), optional
        Labels from `assign_run_blocks`. Each block's mean is subtracted first, to remove drift.

    Returns
    -------
    BatchTests
        The p-values and directions by batch, and each feature's `largest_p`.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features", missing=True)
    mixed = _list_mixed_batches(outcome, batches)
    groups = _group_by_run_block(mixed, run_blocks, len(outcome))
    r, df = np.zeros((2, len(mixed), features.shape[1]))
    for block in iterate_column_blocks(*features.shape):
        for index, rows in enumerate(mixed):
            correlation, batch_df = _compute_correlations(
                features[rows, block], outcome[rows, None].astype(np.float64), groups[index]
            )
            r[index, block], df[index, block] = correlation[:, 0], batch_df
    p, direction = _compute_t_test_p(r, df), np.sign(r)
    agree = np.abs(direction.sum(axis=0)) == max(len(mixed), 1)
    names = [str(np.asarray(batches)[rows[0]]) for rows in mixed]
    return BatchTests(names, p, direction, np.where(agree, p.max(axis=0, initial=0), 1.0))


def batch_agreement(
    outcome: ArrayLike,
    features: ArrayLike,
    batches: ArrayLike,
    n_permutations: int = 1_000,
    *,
    rng: Rng = None,
    run_blocks: ArrayLike | None = None,
) -> Agreement:
    """Test whether features agree between batches more than under permutation within batches.

    With B batches, a largest p-value of m in a consistent direction has null probability c = 2(m/2)^B. The
    statistic is the sum of log(0.01/c) over the features with c < 0.01. The analysis follows Harbron (2006).

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    batches : array_like of shape (n,)
        Batch labels.
    n_permutations : int, default 1000
        Number of permutations of the outcomes.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    run_blocks : array_like of shape (n,), optional
        Labels from `assign_run_blocks`, as in `batch_tests`.

    Returns
    -------
    Agreement
        The `observed` and `expected` numbers of agreeing features, and `p`.

    Raises
    ------
    NotEstimable
        If fewer than two batches have two cases and two controls.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features", missing=True)
    mixed = _list_mixed_batches(outcome, batches)
    if len(mixed) < 2:
        raise NotEstimable("it needs two batches that each hold two cases and two controls")
    labels = np.column_stack(
        [outcome, permute_outcomes(outcome, mixed, n_permutations, np.random.default_rng(rng))]
    )
    batch_labels = [labels[rows].astype(np.float32) for rows in mixed]
    groups = _group_by_run_block(mixed, run_blocks, len(outcome))
    level = min(1.0, 2 * (CHANCE_AGREEMENT_RATE / 2) ** (1 / len(mixed)))
    evidence, counts = np.zeros((2, 1 + n_permutations))
    height = max(len(features), len(mixed) * labels.shape[1])
    for block in iterate_column_blocks(height, features.shape[1], CORRELATION_CELLS):
        correlations = [
            _compute_correlations(features[rows, block], label_block, group)
            for rows, label_block, group in zip(mixed, batch_labels, groups, strict=True)
        ]
        all_positive, all_negative = np.ones((2, *correlations[0][0].shape), bool)
        for r, df in correlations:
            threshold = np.sqrt(1 - special.betaincinv(df / 2, 0.5, level)).astype(r.dtype)[:, None]
            all_positive &= r > threshold
            all_negative &= r < -threshold
        feature, permutation = np.nonzero(all_positive | all_negative)
        largest = np.max(
            [_compute_t_test_p(r[feature, permutation], df[feature]) for r, df in correlations], axis=0
        )
        log_evidence = np.log(CHANCE_AGREEMENT_RATE / 2) - len(mixed) * np.log(
            np.maximum(largest, 1e-300) / 2
        )
        evidence += np.bincount(permutation, log_evidence, len(evidence))
        counts += np.bincount(permutation, minlength=len(counts))
    p = np.mean(evidence >= evidence[0] - 1e-5 * abs(evidence[0]))
    return Agreement(level, int(counts[0]), float(counts[1:].mean()), float(p))


def _list_mixed_batches(outcome: np.ndarray, batches: ArrayLike) -> list[Ints]:
    groups = list_group_rows(as_labels(batches, "batches", len(outcome)))
    return [rows for rows in groups if 2 <= outcome[rows].sum() <= len(rows) - 2]


def _group_by_run_block(mixed: list[Ints], run_blocks: ArrayLike | None, row_count: int) -> list[list[Ints]]:
    """For each batch, the indices into its rows of each run block."""
    labels = (
        np.zeros(row_count, np.intp) if run_blocks is None else as_labels(run_blocks, "run_blocks", row_count)
    )
    return [list_group_rows(np.unique(labels[rows], return_inverse=True)[1]) for rows in mixed]


def _compute_correlations(
    block: AnyFloats, labels: AnyFloats, groups: list[Ints]
) -> tuple[AnyFloats, AnyFloats]:
    """Return each feature's correlation with each column of `labels`, and the t-test's degrees of freedom."""
    scores, present = np.empty(block.shape).T, ~np.isnan(block.T)
    for rows in groups:
        scores[:, rows] = centre_columns(block[rows]).T
    scores *= compute_inverse_sqrt(np.einsum("ij,ij->i", scores, scores))[:, None]
    count = present.sum(axis=1)
    scale = compute_inverse_sqrt(
        compute_sum_variance(scores, present, labels) * ((count - 1) * (count > 2))[:, None]
    )
    r = scores.astype(labels.dtype) @ labels
    r *= scale.astype(labels.dtype)
    return r, np.maximum(count - 2.0, 1)


def _compute_t_test_p(r: AnyFloats, df: AnyFloats) -> AnyFloats:
    return special.betainc(df / 2, 0.5, np.clip(1 - r.astype(np.float64) ** 2, 0, 1))
