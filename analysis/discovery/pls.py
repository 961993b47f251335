"""Partial least squares for one response, in dual form.

A fit needs only products with X Xᵀ. So any number of folds or permuted outcomes, one per column, are fitted
at once, and where features outnumber specimens they share one Gram matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.arrays import iterate_column_blocks
from analysis.checks import Floats, Rng, as_matrix, as_outcome, as_vector
from analysis.discovery.resampling import Split, build_folds

MAX_COMPONENTS = 10
# A score whose norm is below this fraction of the first's is rounding error: the rank is exhausted.
RANK_TOLERANCE = 1e-11
MAX_GRAM_SIZE = 1000
GramProduct = Callable[[Floats], Floats]


@dataclass(frozen=True)
class DualFit:
    """Indexed by component, row and column. Index a describes the fit with a + 1 components.

    Its coefficients are Xᵀ `duals`. `fitted` is centred, and covers the rows that were not trained on too.
    """

    duals: Floats
    fitted: Floats


def fit_dual_components(product: GramProduct, response: Floats, training: Floats, count: int) -> DualFit:
    """Fit each column of `response` on the rows where that column of `training` is 1."""
    size = training.sum(axis=0)
    residual = (response - (response * training).sum(axis=0) / size) * training
    duals, scores = np.zeros((2, count, *residual.shape))
    slopes, min_length = np.zeros((count, 1, residual.shape[1])), 0.0
    for index in range(count):
        dual = residual - training * residual.sum(axis=0) / size
        score = product(dual)
        score -= (score * training).sum(axis=0) / size
        for _ in range(2 if index else 0):  # One pass leaves late scores not quite orthogonal.
            overlap = np.einsum("aij,ij->aj", scores[:index], score * training)
            score -= np.einsum("aij,aj->ij", scores[:index], overlap)
            dual -= np.einsum("aij,aj->ij", duals[:index], overlap)
        length = np.sqrt(np.einsum("ij,ij->j", score, score * training))
        length[length <= min_length] = np.inf
        min_length = min_length if index else RANK_TOLERANCE * length
        duals[index], scores[index] = dual / length, score / length
        slopes[index] = np.einsum("ij,ij->j", scores[index], residual)
        residual -= slopes[index] * scores[index] * training
    return DualFit(np.cumsum(duals * slopes, axis=0), np.cumsum(scores * slopes, axis=0))


def is_gram_too_large(x: Floats) -> bool:
    """Return whether the smaller Gram matrix of `x` is large, both absolutely and relative to `x`."""
    return min(x.shape) > max(MAX_GRAM_SIZE, 0.25 * max(x.shape))


def build_gram_product(x: Floats, products: int) -> GramProduct:
    """Return a function that multiplies by X Xᵀ, by the cheaper method for `products` vectors.

    The caller must centre the results.
    """
    height, width = x.shape
    if height > width or products < height / 8 or is_gram_too_large(x):
        return lambda duals: x @ (duals.T @ x).T
    gram = np.zeros((height, height))
    for block in iterate_column_blocks(height, width):
        centred = x[:, block] - x[:, block].mean(axis=0)
        gram += centred @ centred.T
    return gram.__matmul__


@dataclass(frozen=True)
class PlsFit:
    """Row a holds the fit with a + 1 components: it predicts `features @ coefficients[a] + intercepts[a]`."""

    coefficients: Floats
    intercepts: Floats
    fitted: Floats


def _as_response_and_features(response: ArrayLike, features: ArrayLike, count: int) -> tuple[Floats, Floats]:
    if count < 1:
        raise ValueError(f"n_components must be at least 1, got {count}")
    x = as_matrix(features, "features")
    return as_vector(response, "outcome", len(x)), x


def fit_pls(response: ArrayLike, features: ArrayLike, n_components: int) -> PlsFit:
    """Fit centred, unscaled PLS. Components beyond the rank of `features` leave the fit unchanged."""
    y, x = _as_response_and_features(response, features, n_components)
    dual_fit = fit_dual_components(build_gram_product(x, 0), y[:, None], np.ones((len(x), 1)), n_components)
    duals, fitted = dual_fit.duals[..., 0], dual_fit.fitted[..., 0] + y.mean()
    coefficients = (duals - duals.mean(axis=1, keepdims=True)) @ x
    return PlsFit(coefficients, fitted[:, 0] - coefficients @ x[0], fitted)


def compute_held_out_errors(
    response: ArrayLike, features: ArrayLike, splits: Sequence[Split], max_components: int
) -> Floats:
    """Return the mean squared error on the test rows with 1 to `max_components` components.

    Each split is centred on its own training rows.
    """
    y, x = _as_response_and_features(response, features, max_components)
    product, errors = build_gram_product(x, max_components * len(splits)), np.zeros(max_components)
    for block in iterate_column_blocks(len(x) * max_components, len(splits), 1 << 17):
        training, testing = np.zeros((2, len(x), len(splits[block])))
        for column, split in enumerate(splits[block]):
            training[split.train, column] = testing[split.test, column] = 1
        fitted = fit_dual_components(
            product, y[:, None], training, max_components
        ).fitted + y @ training / training.sum(axis=0)
        errors += np.einsum("aij,ij->a", np.square(fitted - y[:, None]), testing)
    return errors / sum(len(split.test) for split in splits)


def choose_components(
    outcome: ArrayLike, features: ArrayLike, subjects: ArrayLike | None = None, *, rng: Rng = None
) -> int:
    """Return the fewest components whose error, in five repeats of five folds, is within 1% of the minimum."""
    is_case = as_outcome(outcome)
    errors = compute_held_out_errors(
        is_case, features, build_folds(is_case, subjects, repeats=5, rng=rng), MAX_COMPONENTS
    )
    return 1 + int(np.argmax(errors <= 1.01 * errors.min()))
