"""Logistic regression that stays finite when the classes separate, and forward selection with it."""

import numpy as np
from scipy.special import expit, log_expit
lazy from scipy.optimize import linprog

from analysis.checks import Bools, Floats

MAX_ITERATIONS = 500


def fit_firth_logistic(outcome: Bools, features: Floats) -> Floats:
    """Return the intercept, then one coefficient per column, by Firth's (1993) penalised likelihood.

    Raises ValueError if a column is constant or a linear combination of the others.
    """
    design, centre, scale = _build_standardised_design(features)
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise ValueError("a marker is constant or a combination of the others")
    beta = np.zeros(design.shape[1])
    best, information = _compute_penalised_likelihood(outcome, design, beta)
    for _ in range(MAX_ITERATIONS):
        risk = expit(design @ beta)
        inverse = np.asarray(np.linalg.inv(information), dtype=np.float64)
        leverage = risk * (1 - risk) * ((design @ inverse) * design).sum(axis=1)
        gradient = design.T @ (outcome - risk + leverage * (0.5 - risk))
        if np.abs(inverse @ gradient).max() < 1e-10:
            slopes = beta[1:] / scale
            return np.concatenate([[beta[0] - slopes @ centre], slopes])
        step = np.linalg.solve(_compute_negative_hessian(design, risk, leverage, inverse), gradient)
        while (trial := _compute_penalised_likelihood(outcome, design, beta + step))[0] < best - 1e-9:
            step /= 2
        beta += step
        best, information = trial
    raise ValueError("the logistic model did not converge")


def select_forward(outcome: Bools, features: Floats, max_markers: int) -> list[int]:
    """Return column indices in order of entry. The best by the score test enters if it lowers the AIC."""
    candidates = _build_standardised_design(features)[0][:, 1:]
    selected: list[int] = []
    design = np.ones((len(outcome), 1))
    logit = design @ fit_firth_logistic(outcome, candidates[:, :0])
    while len(selected) < min(max_markers, features.shape[1]):
        risk = expit(logit)
        root = np.sqrt(risk * (1 - risk))[:, None]
        orthogonal = candidates - design @ np.linalg.lstsq(design * root, candidates * root)[0]
        variance = np.square(orthogonal * root).sum(axis=0)
        # Two teams may report identical values, so a candidate can be collinear with those selected.
        is_independent = variance > 1e-9 * np.square(root).sum()
        if not is_independent.any():
            break
        statistic = np.where(
            is_independent,
            np.square(orthogonal.T @ (outcome - risk)) / np.where(is_independent, variance, 1),
            -1,
        )
        # Of copies that differ only by rounding, the first wins on every machine.
        best = int(np.argmax(statistic >= statistic.max() * (1 - 1e-9)))
        design = np.column_stack([design, candidates[:, best]])
        trial = design @ fit_firth_logistic(outcome, design[:, 1:])
        if _compute_log_likelihood(outcome, trial) - _compute_log_likelihood(outcome, logit) <= 1:
            break
        selected.append(best)
        logit = trial
    return selected


def is_separated(outcome: Bools, features: Floats) -> bool:
    """Return whether a plane has all cases on or above it and all controls on or below it (Konis 2007)."""
    signed = _build_standardised_design(features)[0] * np.where(outcome, 1, -1)[:, None]
    best = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(signed)), bounds=(-1, 1))
    return bool(-best.fun > 1e-6)


def _build_standardised_design(features: Floats) -> tuple[Floats, Floats, Floats]:
    centre = features.mean(axis=0)
    scale = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
    return np.column_stack([np.ones(len(features)), (features - centre) / scale]), centre, scale


def _compute_log_likelihood(outcome: Bools, logit: Floats) -> float:
    return float(log_expit(np.where(outcome, logit, -logit)).sum())


def _compute_penalised_likelihood(outcome: Bools, design: Floats, beta: Floats) -> tuple[float, Floats]:
    logit = design @ beta
    risk = expit(logit)
    information = (design.T * (risk * (1 - risk))) @ design
    return _compute_log_likelihood(outcome, logit) + np.linalg.slogdet(information)[1] / 2, information


def _compute_negative_hessian(design: Floats, risk: Floats, leverage: Floats, inverse: Floats) -> Floats:
    """Return minus the penalised Hessian. Fisher scoring omits the penalty, and converges slowly under separation."""
    weight = risk * (1 - risk)
    slopes = np.stack([inverse @ (design.T * (weight * (1 - 2 * risk) * x)) @ design for x in design.T])
    exact = (design.T * (weight - leverage * (1 - 6 * weight) / 2)) @ design
    exact += np.einsum("aij,bji->ab", slopes, slopes) / 2
    return exact if np.linalg.eigvalsh(exact)[0] > 0 else (design.T * weight) @ design
