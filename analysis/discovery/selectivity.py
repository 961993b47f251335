"""Target projection and the selectivity ratio (Rajalahti et al. 2009)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri

from analysis.arrays import iterate_column_blocks
from analysis.checks import (
    Bools,
    Floats,
    NotEstimable,
    Rng,
    as_labels,
    as_matrix,
    as_outcome,
    as_proportion,
    freeze_array,
)
from analysis.discovery.pls import build_gram_product, choose_components, fit_dual_components, fit_pls
from analysis.discovery.resampling import group_subjects, merge_groups


@dataclass(frozen=True)
class Selectivity:
    """The selectivity ratios of p features.

    Attributes
    ----------
    ratio : ndarray of shape (p,)
        Explained over residual variance. It is 0 for a constant feature.
    signed : ndarray of shape (p,)
        The ratio, negated where a feature is lower in cases.
    vip : ndarray of shape (p,)
        Variable importance in projection.
    coefficients : ndarray of shape (p,)
        PLS regression coefficients.
    n_components : int
        Number of PLS components.
    f_cutoff : float or None
        The 0.95 quantile of F(n - 2, n - 3). None with fewer than four rows.
    """

    ratio: Floats
    signed: Floats
    vip: Floats
    coefficients: Floats
    n_components: int
    f_cutoff: float | None


def selectivity_ratio(
    outcome: ArrayLike,
    features: ArrayLike,
    n_components: int | None = None,
    *,
    scale: bool = False,
    subjects: ArrayLike | None = None,
    rng: Rng = 0,
) -> Selectivity:
    """Compute each feature's selectivity ratio in a PLS discriminant analysis.

    The ratio is the explained over the residual variance on the target-projected component. It equals r² / (1
    - r²), where r is the feature's correlation with the fitted score. Features are centred, and by default
    not scaled.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        Finite values, with one row per specimen and one column per feature.
    n_components : int, optional
        Number of PLS components. By default, cross-validation chooses up to 10.
    scale : bool, default False
        Whether to divide each feature by its standard deviation.
    subjects : array_like of shape (n,), optional
        Subject labels. Cross-validation keeps a subject's rows together.
    rng : int or numpy.random.Generator, default 0
        Seed or generator of the random draws.

    Returns
    -------
    Selectivity
        Each feature's `ratio`, with its sign, VIP and coefficient.

    Raises
    ------
    NotEstimable
        If a class is empty, or is too small to cross-validate.

    References
    ----------
    .. [1] Rajalahti et al. (2009). Biomarker discovery in mass spectral profiles by means of selectivity
       ratio plot. Chemometrics and Intelligent Laboratory Systems.

    Examples
    --------
    >>> from analysis import selectivity_ratio
    >>> features = [[1, 2, 5], [2, 1, 3], [3, 3, 4], [5, 2, 4], [6, 4, 2], [7, 3, 6]]
    >>> selectivity_ratio([0, 0, 0, 1, 1, 1], features, n_components=1).ratio.round(2)
    array([160.  ,   0.98,   0.  ])
    """
    is_case, x = _centre_features(outcome, features, scale)
    count = choose_components(is_case, x, subjects, rng=rng) if n_components is None else n_components
    fit = fit_pls(is_case, x, count)
    r = _compute_correlations(x, fit.fitted[-1:].T - is_case.mean())[:, 0]
    residuals = is_case - np.vstack([np.full(len(x), is_case.mean()), fit.fitted])
    explained = np.maximum(-np.diff(np.square(residuals).sum(axis=1)), 0)
    weights = np.square(residuals[:-1] @ x)
    vip = np.sqrt(
        x.shape[1]
        * _divide_or_zero(explained @ _divide_or_zero(weights, weights.sum(axis=1)[:, None]), explained.sum())
    )
    ratio = _compute_ratio(r)
    cutoff = float(fdtri(len(x) - 2, len(x) - 3, 0.95)) if len(x) > 3 else None
    signed, coefficients = np.sign(r) * ratio, fit.coefficients[-1]
    return Selectivity(
        freeze_array(ratio),
        freeze_array(signed),
        freeze_array(vip),
        freeze_array(coefficients),
        count,
        cutoff,
    )


def permutation_cutoff(
    outcome: ArrayLike,
    features: ArrayLike,
    n_components: int,
    *,
    level: float = 0.95,
    n_permutations: int = 199,
    scale: bool = False,
    subjects: ArrayLike | None = None,
    matched_sets: ArrayLike | None = None,
    rng: Rng = 0,
) -> float:
    """Compute a family-wise threshold for the selectivity ratio by permuting the subjects' outcomes.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        Finite values, with one row per specimen and one column per feature.
    n_components : int
        Number of PLS components, as used for the observed ratios.
    level : float, default 0.95
        Fraction of the permutations in which no feature's ratio exceeds the threshold.
    n_permutations : int, default 199
        Number of permutations of the outcomes.
    scale : bool, default False
        Whether to divide each feature by its standard deviation.
    subjects : array_like of shape (n,), optional
        Subject labels. A subject's rows are permuted together.
    matched_sets : array_like of shape (n,), optional
        Matched-set labels. Outcomes are then permuted within each set that has both classes.
    rng : int or numpy.random.Generator, default 0
        Seed or generator of the random draws.

    Returns
    -------
    float
        The threshold.

    Raises
    ------
    NotEstimable
        If `n_permutations` is too small for `level`.

    References
    ----------
    .. [1] Rajalahti et al. (2009). Biomarker discovery in mass spectral profiles by means of selectivity
       ratio plot. Chemometrics and Intelligent Laboratory Systems.
    .. [2] Westfall and Young (1993). Resampling-Based Multiple Testing. Wiley.
    """
    is_case, x = _centre_features(outcome, features, scale)
    rank = int(np.ceil(as_proportion(level, "level") * (n_permutations + 1) - 1e-9))
    if rank > n_permutations:
        raise NotEstimable(f"{n_permutations} permutations are too few for this level")
    generator = np.random.default_rng(rng)
    permuted = (
        _permute_subject_outcomes(is_case, subjects, n_permutations, generator)
        if matched_sets is None
        else _permute_within_sets(is_case, subjects, matched_sets, n_permutations, generator)
    )
    product = build_gram_product(x, n_components * n_permutations)
    largest = np.empty(n_permutations)
    for block in iterate_column_blocks(max(len(x) * n_components, x.shape[1]), n_permutations):
        labels = permuted[:, block].astype(float)
        targets = fit_dual_components(product, labels, np.ones(labels.shape), n_components).fitted[-1]
        largest[block] = np.abs(_compute_correlations(x, targets)).max(axis=0)
    return float(_compute_ratio(np.sort(largest))[rank - 1])


def _permute_subject_outcomes(
    is_case: Bools, subjects: ArrayLike | None, count: int, generator: np.random.Generator
) -> Bools:
    """Return one permutation per column, between subjects. A subject with both classes is permuted within its rows."""
    grouped = group_subjects(is_case, subjects)
    has_one_class = grouped.kind != 1
    labels = np.zeros((len(has_one_class), count), bool)
    labels[has_one_class] = generator.permuted(
        np.tile(grouped.kind[has_one_class] == 2, (count, 1)), axis=1
    ).T
    labels = labels[grouped.of_row]
    for subject in np.flatnonzero(~has_one_class):
        rows = grouped.of_row == subject
        labels[rows] = generator.permuted(np.tile(is_case[rows], (count, 1)), axis=1).T
    return labels


def _permute_within_sets(
    is_case: Bools,
    subjects: ArrayLike | None,
    matched_sets: ArrayLike,
    count: int,
    generator: np.random.Generator,
) -> Bools:
    """Permute outcomes among the subjects of each set that has both classes, and among the other sets as units."""
    subject = group_subjects(is_case, subjects).of_row
    sets = group_subjects(
        is_case, merge_groups(subject, as_labels(matched_sets, "matched_sets", len(is_case)))
    )
    labels = _permute_subject_outcomes(is_case, sets.of_row, count, generator)
    for index in np.flatnonzero(sets.kind == 1):
        rows = sets.of_row == index
        labels[rows] = _permute_subject_outcomes(is_case[rows], subject[rows], count, generator)
    return labels


def _centre_features(outcome: ArrayLike, features: ArrayLike, scale: bool) -> tuple[Bools, Floats]:
    is_case = as_outcome(outcome)
    x = as_matrix(features, "features", len(is_case))
    # Subtracting one of its own values first leaves a constant column at exactly 0.
    x = x - x[0]
    x -= x.mean(axis=0)
    if scale:
        sd = np.sqrt(np.einsum("ij,ij->j", x, x) / (len(x) - 1))
        x /= np.where(sd > 0, sd, 1)
    return is_case, x


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _compute_correlations(x: Floats, targets: Floats) -> Floats:
    """Return the correlations, of shape (features, targets). All columns must be centred."""
    lengths = np.sqrt(np.einsum("ij,ij->j", x, x))
    return _divide_or_zero(x.T @ _divide_or_zero(targets, np.linalg.norm(targets, axis=0)), lengths[:, None])


def _compute_ratio(r: Floats) -> Floats:
    """Return r² / (1 - r²), which is kept finite at a correlation of 1."""
    return r**2 / np.maximum(1 - r**2, np.finfo(float).eps)
