"""Structure in the measurements: principal components, and the effects of batch or run order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from analysis.arrays import centre_columns, get_evenly_spaced_indices, iterate_column_blocks, list_group_rows
from analysis.bias.rank_statistics import compute_inverse_sqrt, compute_rank_scores
from analysis.checks import (
    AnyFloats,
    NotEstimable,
    as_features,
    as_labels,
    as_outcome_and_features,
    check_finite,
)
from analysis.multiplicity import adjust_benjamini_hochberg

MAX_FEATURES = 5_000


@dataclass(frozen=True)
class Components:
    """The first two principal components.

    Attributes
    ----------
    scores : ndarray of shape (n, 2)
        Each specimen's coordinates. The largest absolute value of each component is positive.
    explained : ndarray of shape (2,)
        Fraction of the total variance that each component explains.
    features : int
        Number of features used.
    """

    scores: AnyFloats
    explained: AnyFloats
    features: int


@dataclass(frozen=True)
class NuisanceEffect:
    """The association between the features and a nuisance variable.

    Attributes
    ----------
    p : float
        Simes' p-value for the hypothesis that no feature is associated.
    affected : int
        Number of features with q <= 0.05.
    strongest : int
        Column index of the most strongly associated feature.
    explained : float
        Fraction of that feature's rank variance that is explained.
    weights : ndarray of shape (k,)
        The combination of the k design columns that explains most variance over all features.
    """

    p: float
    affected: int
    strongest: int
    explained: float
    weights: AnyFloats


def principal_components(features: ArrayLike) -> Components:
    """Compute the first two principal components of the standardised features.

    At most 5,000 evenly spaced features are used. A missing value is imputed by its feature's mean.

    Parameters
    ----------
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.

    Returns
    -------
    Components
        The `scores` and the fractions of variance `explained`.

    Raises
    ------
    NotEstimable
        If there are fewer than two rows or two features, or no feature varies.
    """
    matrix = as_features(features)
    height, columns = len(matrix), get_evenly_spaced_indices(matrix.shape[1], MAX_FEATURES)
    means, scales = np.empty((2, width := len(columns)))
    for block in iterate_column_blocks(height, width):
        values = matrix[:, columns[block]]
        means[block] = np.nansum(values, axis=0, dtype=float) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        scales[block] = compute_inverse_sqrt((centre_columns(values) ** 2).sum(axis=0))
    if min(height, width) < 2 or not scales.any():
        raise NotEstimable("principal components need two rows and two features that vary")

    def iterate_standardised_blocks() -> Iterator[AnyFloats]:
        """Yield row blocks of the standardised matrix, transposed if it is wide, without copying it whole."""
        for part in iterate_column_blocks(*sorted((height, width))):
            rows, block = (slice(None), part) if width > height else (part, slice(None))
            x = np.nan_to_num((matrix[rows, columns[block]] - means[block]) * scales[block], copy=False)
            yield x.T if width > height else x

    gram = np.zeros((side := min(height, width), side), order="F")
    for x in iterate_standardised_blocks():
        linalg.blas.dsyrk(1, x.T, beta=1, c=gram, lower=True, overwrite_c=True)
    total = np.trace(gram)
    values, vectors = linalg.eigh(gram, subset_by_index=[side - 2, side - 1], overwrite_a=True)
    values = np.maximum(values, 0)
    scores = (
        vectors * np.sqrt(values)
        if width > height
        else np.vstack([x @ vectors for x in iterate_standardised_blocks()])
    )
    scores = scores[:, ::-1] * np.sqrt(height - 1)
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), [0, 1]])
    return Components(scores, values[::-1] / total, width)


def assess_nuisance_effect(
    outcome: ArrayLike, features: ArrayLike, design: ArrayLike, *, strata: ArrayLike | None = None
) -> NuisanceEffect:
    """Test whether features are associated with a nuisance variable within each class.

    Ranking within classes keeps a true marker from counting. Ties take mid-ranks.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    design : array_like of shape (n, k) or (n,)
        The nuisance variable. Batch indicators give a Kruskal-Wallis test, and ranks of the run order a
        Spearman test.
    strata : array_like of shape (n,), optional
        Stratum labels, such as batches. Differences between strata then do not count either.

    Returns
    -------
    NuisanceEffect
        The global `p`, and the number of features `affected`.

    Raises
    ------
    NotEstimable
        If `design` does not vary within a class.

    References
    ----------
    .. [1] Simes (1986). An improved Bonferroni procedure for multiple tests of significance. Biometrika.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features", missing=True)
    stratum = 0 if strata is None else as_labels(strata, "strata", len(outcome))
    groups = [rows for rows in list_group_rows(2 * stratum + outcome.astype(np.intp)) if len(rows)]
    nuisance = as_features(design).astype(np.float64)
    for rows in groups:
        nuisance[rows] = centre_columns(nuisance[rows])
    basis = linalg.orth(nuisance)
    if not basis.size:
        raise NotEstimable("it does not vary within a class")
    explained, gram = np.empty(features.shape[1]), np.zeros((basis.shape[1],) * 2)
    for block in iterate_column_blocks(*features.shape):
        scores = compute_rank_scores(features[:, block], groups)
        for rows in groups:
            scores[:, rows] /= len(rows)
        scores *= compute_inverse_sqrt(np.einsum("ij,ij->i", scores, scores))[:, None]
        projections = scores @ basis
        explained[block] = (projections**2).sum(axis=1)
        gram += projections.T @ projections
    q = adjust_benjamini_hochberg(special.chdtrc(basis.shape[1], explained * (len(outcome) - len(groups))))
    weights = np.linalg.lstsq(nuisance, basis @ linalg.eigh(gram)[1][:, -1])[0]
    return NuisanceEffect(
        float(q.min()), int((q <= 0.05).sum()), int(explained.argmax()), float(explained.max()), weights
    )
