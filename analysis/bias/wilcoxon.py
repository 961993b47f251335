"""A Wilcoxon rank-sum test of every feature (Sorace and Zhan 2003)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.arrays import CACHE_BLOCK_CELLS, iterate_column_blocks
from analysis.checks import AnyFloats, Bools, Ints, as_outcome_and_features, check_finite
from analysis.multiplicity import adjust_benjamini_hochberg
from analysis.threads import map_threads
lazy from analysis.bias.kernels import merge_rank_counts


@dataclass(frozen=True)
class WilcoxonScan:
    """Rank-sum tests of p features.

    A feature that is `constant`, or is not `tested`, has a p-value of 1 and an AUC of 0.5.

    Attributes
    ----------
    p : ndarray of shape (p,)
        Two-sided p-values.
    log10_p : ndarray of shape (p,)
        Their base-10 logarithms, which stay finite where `p` underflows.
    q : ndarray of shape (p,)
        Benjamini-Hochberg adjusted p-values.
    auc : ndarray of shape (p,)
        Each feature's AUC. It is above 0.5 where cases are higher.
    cases, controls : ndarray of int, shape (p,)
        Numbers of values that were ranked.
    missing : ndarray of int, shape (p,)
        Numbers of missing values.
    constant : ndarray of bool, shape (p,)
        True where all of a feature's values are equal.
    tested : ndarray of bool, shape (p,)
        True where both classes have a value.
    """

    p: AnyFloats
    log10_p: AnyFloats
    q: AnyFloats
    auc: AnyFloats
    cases: Ints
    controls: Ints
    missing: Ints
    constant: Bools
    tested: Bools


def wilcoxon_scan(outcome: ArrayLike, features: ArrayLike) -> WilcoxonScan:
    """Apply the two-sided Wilcoxon rank-sum test to every feature.

    The p-values use the normal approximation, with mid-ranks for ties, a tie correction and a continuity
    correction. A missing value is excluded from its own feature only.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.

    Returns
    -------
    WilcoxonScan
        Each feature's `p`, `log10_p`, `q` and `auc`.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Wilcoxon (1945). Individual comparisons by ranking methods. Biometrics Bulletin.
    .. [2] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    .. [3] Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and powerful
       approach to multiple testing. Journal of the Royal Statistical Society B.

    Examples
    --------
    >>> from analysis import wilcoxon_scan
    >>> features = [[1, 5], [2, 1], [3, 7], [4, 2], [5, 6], [6, 3], [7, 4]]
    >>> scan = wilcoxon_scan([0, 0, 0, 1, 1, 1, 1], features)
    >>> scan.p.round(4)
    array([0.0518, 0.8597])
    >>> scan.auc.round(2)
    array([1.  , 0.42])
    """
    outcome, features = as_outcome_and_features(outcome, features)
    m, n, twice_u, ties = _count_rank_statistics(outcome, features).T
    total, tested = m + n, m * n > 0
    spread = total**3 - total - ties
    variance = m * n * spread / np.maximum(12 * total * (total - 1), 1)
    log_p = compute_rank_sum_log_p(np.abs(twice_u - m * n) / 2, variance)
    p = np.exp(log_p)
    return WilcoxonScan(
        p=p,
        log10_p=log_p / np.log(10),
        q=adjust_benjamini_hochberg(p),
        auc=np.divide(twice_u, 2 * m * n, out=np.full(len(p), 0.5), where=tested),
        cases=m.astype(np.intp),
        controls=n.astype(np.intp),
        missing=len(outcome) - total.astype(np.intp),
        constant=spread <= 1e-12 * total**3,
        tested=tested,
    )


def compute_rank_sum_log_p(shift: AnyFloats, variance: AnyFloats) -> AnyFloats:
    """Return the natural log of p for rank sums that lie `shift` from their expectation."""
    z = np.maximum(shift - 0.5, 0) / np.sqrt(np.where(variance > 0, variance, np.inf))
    return np.minimum(special.log_ndtr(-z) + np.log(2), 0.0)


def scaled_scan(outcome: ArrayLike, features: ArrayLike) -> WilcoxonScan:
    """Repeat `wilcoxon_scan` after min-max scaling each feature, which must leave the p-values unchanged.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.

    Returns
    -------
    WilcoxonScan
        The scan of the scaled features.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    shifted = features.astype(np.float64) - np.fmin.reduce(features, axis=0)
    span = np.fmax.reduce(shifted, axis=0)
    return wilcoxon_scan(outcome, shifted / np.where(span > 0, span, 1))


def _count_rank_statistics(outcome: Bools, features: AnyFloats) -> AnyFloats:
    counts = np.empty((features.shape[1], 4))
    classes = np.flatnonzero(outcome), np.flatnonzero(~outcome)

    def count_block(block: slice) -> None:
        cases, controls = (np.empty((block.stop - block.start, len(rows) + 1)) for rows in classes)
        for class_values, rows in zip((cases, controls), classes, strict=True):
            class_values[:, :-1], class_values[:, -1] = features[rows, block].T, np.nan
            class_values[:, :-1].sort()
            if not np.isfinite(class_values[:, [0, -2]]).all() and np.isinf(class_values).any():
                check_finite(features, "features", missing=True)
        merge_rank_counts(cases, controls, counts[block])

    map_threads(
        count_block,
        iterate_column_blocks(len(features), len(counts), max(CACHE_BLOCK_CELLS, 8 * len(features))),
    )
    return counts
