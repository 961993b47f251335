"""The linear classifiers. Each returns weights on the features' own scale."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg
from scipy.special import expit, log_expit
lazy from scipy.sparse.linalg import LinearOperator, cg

from analysis.arrays import iterate_column_blocks
from analysis.bias.discriminant import stepwise_discriminant
from analysis.checks import Bools, Floats
from analysis.discovery.pls import fit_pls, is_gram_too_large
from analysis.discovery.scorers import Linear

MAX_ITERATIONS = 100


def _standardise_columns(x: Floats, scale: bool) -> tuple[Floats, Floats, Floats]:
    centre, constant = x.mean(axis=0), np.ptp(x, axis=0) == 0
    z = x - centre
    sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(x)) if scale else np.ones(x.shape[1])
    sd[constant] = np.inf
    z /= sd
    return z, centre, sd


def _unstandardise_model(weights: Floats, intercept: float, centre: Floats, sd: Floats) -> Linear:
    slopes = weights / sd
    return Linear(slopes.tolist(), float(intercept - slopes @ centre))


def fit_ridge_logistic(outcome: Bools, x: Floats, penalties: Sequence[float]) -> list[Linear]:
    """For each penalty, minimise the mean log loss + penalty / 2 × the sum of squared standardised weights.

    The score is the log odds of a case in the training data. Each fit starts from the previous one, so pass
    `penalties` in decreasing order.
    """
    if min(penalties) <= 0:
        raise ValueError(f"penalty must be positive, got {min(penalties)}")
    z, centre, sd = _standardise_columns(x, True)
    reduced, values = z, None
    if z.shape[1] > len(z) and not is_gram_too_large(z):
        # The weights lie in the span of the rows, so the fit needs no more columns than there are rows.
        values, reduced = linalg.eigh((z @ z.T).T, overwrite_a=True, check_finite=False)
        first = np.searchsorted(values, 1e-12 * values[-1], "right")
        values, reduced = values[first:], reduced[:, first:]
        reduced *= np.sqrt(values)
    solve = _solve_by_conjugate_gradients if is_gram_too_large(z) else _solve_directly
    beta, fits = np.zeros(reduced.shape[1] + 1), []
    for penalty in penalties:
        ridge = np.append(0.0, np.full(len(beta) - 1, penalty * len(z)))
        beta = _minimise_loss(np.where(outcome, 1.0, -1.0), reduced, ridge, beta, solve)
        weights = beta[1:] if values is None else (reduced @ (beta[1:] / values)) @ z
        fits.append(_unstandardise_model(weights, beta[0], centre, sd))
    return fits


def _minimise_loss(
    sign: Floats, z: Floats, ridge: Floats, beta: Floats, solve: Callable[..., Floats]
) -> Floats:
    """Minimise the penalised log loss by Newton's method. The first item of `beta` is the intercept."""

    def compute_loss(beta: Floats) -> tuple[float, Floats]:
        margins = sign * (z @ beta[1:] + beta[0])
        return float(ridge @ beta**2 / 2 - log_expit(margins).sum()), margins

    current_loss, margins = compute_loss(beta)
    for _ in range(MAX_ITERATIONS):
        error_probability = expit(-margins)
        negative_gradient = _compute_weighted_sums(sign * error_probability, z) - ridge * beta
        step = solve(z, error_probability * (1 - error_probability), ridge, negative_gradient)
        if step @ negative_gradient < 1e-9 * current_loss:
            return beta + step
        while (trial := compute_loss(beta + step))[0] > current_loss:
            step /= 2
        beta, (current_loss, margins) = beta + step, trial
    raise ArithmeticError("the logistic model did not converge")


def _compute_weighted_sums(weight: Floats, z: Floats) -> Floats:
    return np.concatenate([[weight.sum()], weight @ z])


def _solve_directly(z: Floats, weight: Floats, ridge: Floats, negative_gradient: Floats) -> Floats:
    hessian = np.diag(ridge)
    hessian[0] = hessian[:, 0] = _compute_weighted_sums(weight, z)
    for rows in iterate_column_blocks(len(ridge), len(z)):
        hessian[1:, 1:] += (z[rows].T * weight[rows]) @ z[rows]
    return np.asarray(np.linalg.solve(hessian, negative_gradient), float)


def _solve_by_conjugate_gradients(
    z: Floats, weight: Floats, ridge: Floats, negative_gradient: Floats
) -> Floats:
    """Solve approximately, without forming the Hessian. Later Newton steps correct the residual error."""

    def multiply_hessian(step: Floats) -> Floats:
        return _compute_weighted_sums(weight * (z @ step[1:] + step[0]), z) + ridge * step

    return cg(
        LinearOperator((len(ridge), len(ridge)), multiply_hessian, dtype=float), negative_gradient, rtol=1e-3
    )[0]


def fit_pls_discriminants(outcome: Bools, x: Floats, max_components: int, *, scale: bool) -> list[Linear]:
    """Fit PLS-DA with 1 to `max_components` components. The score estimates 1 for a case and 0 for a control."""
    z, centre, sd = _standardise_columns(x, scale)
    fit = fit_pls(outcome, z, max_components)
    return [_unstandardise_model(weights, float(outcome.mean()), centre, sd) for weights in fit.coefficients]


def fit_stepwise(outcome: Bools, x: Floats) -> Linear:
    """Fit the stepwise discriminant, with weight 0 for each feature that is not selected."""
    fit, weights = stepwise_discriminant(outcome, x), np.zeros(x.shape[1])
    weights[fit.selected] = fit.weights
    return Linear(weights.tolist(), fit.intercept)


def rescale_models(models: Sequence[Linear], control: Floats, case: Floats) -> list[Linear]:
    """Rescale each model to score the mean `control` 0 and the mean `case` 1.

    A model's own scale depends on its penalty, its overfitting and its proportion of cases, so a cut-off from
    the folds would not otherwise apply to the final model.
    """
    scaled = []
    for model in models:
        gap = (case - control) @ model.weights
        weights = np.array(model.weights) / (gap if gap > 0 else np.inf)
        scaled.append(Linear(weights.tolist(), float(-control @ weights)))
    return scaled
