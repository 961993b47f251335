"""The test of a region of features where no biological signal is expected."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import iterate_column_blocks, list_group_rows
from analysis.bias.rank_statistics import (
    compute_inverse_sqrt,
    compute_rank_scores,
    compute_sequential_p,
    permute_outcomes,
)
from analysis.checks import (
    AnyFloats,
    NotEstimable,
    Rng,
    as_outcome_and_features,
    check_finite,
)

# A feature's weight is the excess of its rank sum over this fraction of the largest. The test then detects
# one biased feature among thousands as well as a shift of them all.
SHRINKAGE = 0.75
WEIGHT_CELLS = 1 << 21


@dataclass(frozen=True)
class RegionTest:
    """How well a region's features discriminate cases from controls.

    Attributes
    ----------
    auc : float
        Mean AUC over the held-out folds.
    p : float
        One-sided permutation p-value.
    folds : int
        Number of folds used.
    """

    auc: float
    p: float
    folds: int


def assess_region(
    outcome: ArrayLike, features: ArrayLike, n_permutations: int = 10_000, *, folds: int = 5, rng: Rng = None
) -> RegionTest:
    """Cross-validate a shrunken-centroid classifier on ranks, and test its AUC by permutation.

    Pass one row per subject. Every permutation repeats the selection and the fit in every fold. Ties take
    mid-ranks.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    n_permutations : int, default 10000
        Maximum number of permutations. Sampling stops early if the p-value is large [1]_.
    folds : int, default 5
        Number of stratified folds. It is reduced to the size of the smaller class.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    RegionTest
        The cross-validated `auc` and its `p`.

    Raises
    ------
    NotEstimable
        If a class has fewer than two subjects.

    References
    ----------
    .. [1] Besag and Clifford (1991). Sequential Monte Carlo p-values. Biometrika.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features", missing=True)
    folds = min(folds, int(outcome.sum()), int((~outcome).sum()))
    if folds < 2:
        raise NotEstimable("cross-validation needs two cases and two controls")
    generator = np.random.default_rng(rng)
    fold = np.empty(len(outcome), np.intp)
    fold[np.lexsort((generator.random(len(outcome)), outcome))] = np.arange(len(outcome)) % folds
    fold_rows = list_group_rows(fold)
    scores = [np.empty((features.shape[1], len(rows)), np.float32) for rows in fold_rows]
    for block in iterate_column_blocks(*features.shape):
        ranks = compute_rank_scores(features[:, block])
        ranks *= compute_inverse_sqrt(np.einsum("ij,ij->i", ranks, ranks))[:, None]
        for part, rows in zip(scores, fold_rows, strict=True):
            part[block] = ranks[:, rows]

    def compute_mean_auc(labels: np.ndarray) -> AnyFloats:
        labels_by_fold = [labels[rows] for rows in fold_rows]
        sums = [
            part @ (fold_labels - fold_labels.mean(axis=0)).astype(np.float32)
            for part, fold_labels in zip(scores, labels_by_fold, strict=True)
        ]
        total = sum(sums)
        aucs = np.zeros(labels.shape[1])
        for part, fold_labels, held_out in zip(scores, labels_by_fold, sums, strict=True):
            weights = total - held_out
            cut = SHRINKAGE * np.abs(weights).max(axis=0)
            weights -= np.clip(weights, -cut, cut)
            cases = fold_labels[:, 0].sum()
            rank_sums = (compute_rank_scores(part.T @ weights) * fold_labels.T).sum(axis=1, dtype=np.float64)
            aucs += 0.5 + rank_sums / (2 * cases * (len(fold_labels) - cases))
        return aucs / folds

    auc = float(compute_mean_auc(outcome[:, None])[0])
    block_size = max(100, WEIGHT_CELLS // max(features.shape))
    p = compute_sequential_p(
        auc,
        lambda n: compute_mean_auc(permute_outcomes(outcome, fold_rows, n, generator)),
        n_permutations,
        block_size,
    )
    return RegionTest(auc, p, folds)
