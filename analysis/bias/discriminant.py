"""Stepwise discriminant analysis, as in Sorace and Zhan (2003)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.arrays import centre_columns, iterate_column_blocks
from analysis.checks import (
    AnyFloats,
    Bools,
    Ints,
    NotEstimable,
    as_features,
    as_outcome_and_features,
    check_finite,
)

SINGULARITY_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Discriminant:
    """A linear discriminant on k selected features.

    Attributes
    ----------
    selected : ndarray of int, shape (k,)
        Ascending column indices. Empty if no feature entered.
    weights : ndarray of shape (k,)
        Coefficient of each selected feature.
    intercept : float
        Constant term.
    """

    selected: Ints
    weights: AnyFloats
    intercept: float

    def score(self, features: ArrayLike) -> AnyFloats:
        """Compute the discriminant scores.

        Parameters
        ----------
        features : array_like of shape (n, p)
            The columns of the matrix that was fitted. The selected ones must be finite.

        Returns
        -------
        ndarray of shape (n,)
            Scores. A higher score indicates a case.

        Raises
        ------
        NotEstimable
            If no feature was selected.
        """
        if not len(self.selected):
            raise NotEstimable("no model: no feature met the level for entry")
        values = as_features(features)[:, self.selected]
        check_finite(values, "features")
        return values @ self.weights + self.intercept

    def predict(self, features: ArrayLike) -> Bools:
        """Call each specimen.

        Parameters
        ----------
        features : array_like of shape (n, p)
            The columns of the matrix that was fitted. The selected ones must be finite.

        Returns
        -------
        ndarray of bool, shape (n,)
            True where the score is 0 or more.
        """
        return self.score(features) >= 0


def stepwise_discriminant(
    outcome: ArrayLike,
    features: ArrayLike,
    *,
    enter: float = 0.15,
    stay: float = 0.15,
) -> Discriminant:
    """Select features stepwise, and fit a linear discriminant to them.

    Selection uses the partial F-test of Wilks' lambda, and tries a removal before each entry. Of tied
    candidates the first enters. The discriminant has a pooled covariance and equal priors.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        Finite values, with one row per specimen and one column per feature.
    enter : float, default 0.15
        Largest p-value at which a feature enters.
    stay : float, default 0.15
        Largest p-value at which a feature stays.

    Returns
    -------
    Discriminant
        The `selected` column indices, with the methods `score` and `predict`.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.

    Examples
    --------
    >>> from analysis import stepwise_discriminant
    >>> features = [[5, 1], [3, 2], [4, 3], [4, 6], [5, 7], [3, 8]]
    >>> model = stepwise_discriminant([0, 0, 0, 1, 1, 1], features)
    >>> model.selected
    array([1])
    >>> model.predict([[4, 2], [4, 7]])
    array([False,  True])
    """
    outcome, features = as_outcome_and_features(outcome, features)
    check_finite(features, "features")
    midpoint = (outcome / outcome.sum() + ~outcome / (~outcome).sum()) @ features / 2
    x, norms = np.empty(features.shape), np.empty(len(midpoint))
    for block in iterate_column_blocks(*x.shape):
        x[:, block] = centre_columns(features[:, block])
        norms[block] = np.linalg.norm(x[:, block], axis=0)
    x /= np.where(norms > 0, norms, 1)
    selected = np.array(sorted(_select_features(x, outcome - outcome.mean(), enter, stay)), np.intp)
    if not len(selected):
        return Discriminant(selected, np.empty(0), 0.0)
    x = x[:, selected]
    cases, controls = x[outcome].mean(axis=0), x[~outcome].mean(axis=0)
    within = x - np.where(outcome[:, None], cases, controls)
    # The ridge decides only where a feature is constant within each class, and so separates them perfectly.
    pooled = (within.T @ within + 1e-14 * np.eye(len(selected))) / (len(x) - 2)
    weights = np.linalg.solve(pooled, cases - controls) / norms[selected]
    return Discriminant(selected, weights, -float(midpoint[selected] @ weights))


def _select_features(x: AnyFloats, y: AnyFloats, enter: float, stay: float) -> list[int]:
    """With two classes, Wilks' lambda is the unexplained share in a regression of the outcome on x."""
    selected: list[int] = []
    visited = set()
    while frozenset(selected) not in visited:
        visited.add(frozenset(selected))
        basis, triangle = np.linalg.qr(x[:, selected])
        residual = y - basis @ (basis.T @ y)
        error, df = residual @ residual, len(y) - len(selected) - 1
        if error < SINGULARITY_TOLERANCE * (y @ y):
            break
        if selected:
            inverse = np.linalg.inv(triangle)
            loss = (inverse @ (basis.T @ y)) ** 2 / (inverse**2).sum(axis=1)
            if special.fdtrc(1, df, loss.min() * df / error) > stay:
                del selected[loss.argmin()]
                continue
        if df < 2:
            break
        gain = np.concatenate(
            [_compute_entry_gains(x[:, block], basis, residual) for block in iterate_column_blocks(*x.shape)]
        )
        if special.fdtrc(1, df - 1, gain.max() * (df - 1) / max(float(error - gain.max()), 1e-100)) > enter:
            break
        selected.append(int(gain.argmax()))
    return selected


def _compute_entry_gains(x: AnyFloats, basis: AnyFloats, residual: AnyFloats) -> AnyFloats:
    orthogonal = x - basis @ (basis.T @ x)
    tolerance = np.einsum("ij,ij->j", orthogonal, orthogonal)
    return (residual @ orthogonal) ** 2 / np.where(tolerance > SINGULARITY_TOLERANCE, tolerance, np.inf)
