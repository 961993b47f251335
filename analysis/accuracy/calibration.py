"""Calibration of scores that claim to be risks in the population, from a case-control sample."""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from analysis.accuracy.inference import TOO_FEW_SUBJECTS, Figure, Interval, get_critical_value
from analysis.accuracy.influence import Design, Scale
from analysis.accuracy.population import as_risks, predictive_values
from analysis.accuracy.subjects import Influence, compute_degrees_of_freedom, select_subjects
from analysis.checks import Bools, Floats, Ints, as_outcome, as_proportion


@dataclass(frozen=True)
class RiskGroup:
    """One point of the calibration curve. Both risks are weighted to the population.

    Attributes
    ----------
    predicted : float
        Mean predicted risk in the group.
    observed : float or None
        Observed risk in the group.
    ci : (float, float) or None
        Confidence interval of `observed`.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    """

    predicted: float
    observed: float | None
    ci: Interval | None
    cases: int
    controls: int


@dataclass(frozen=True)
class Calibration:
    """The calibration of predicted risks.

    Attributes
    ----------
    intercept : Figure
        Calibration intercept, with the slope fixed at 1. It is 0 for true risks.
    slope : Figure
        Calibration slope. It is 1 for true risks.
    brier : Figure
        Brier score in the population.
    brier_null : float
        Brier score of predicting the prevalence for everyone.
    curve : tuple of RiskGroup
        The calibration curve, by increasing risk.
    prevalence : float
        Population prevalence that was assumed.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    level : float
        Two-sided confidence level.
    method : str
        Name of the method.
    """

    intercept: Figure
    slope: Figure
    brier: Figure
    brier_null: float
    curve: tuple[RiskGroup, ...]
    prevalence: float
    cases: int
    controls: int
    level: float
    method: str


def calibration(
    outcome: ArrayLike,
    risk: ArrayLike,
    prevalence: float | None,
    *,
    groups: int = 10,
    level: float = 0.95,
    subject: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> Calibration:
    """Assess the calibration of predicted population risks in a case-control sample.

    The intercept and slope come from logistic regression on logit(`risk`), offset by the log of the sample's
    odds over the population's. Standard errors are sandwich estimates, with the class sizes fixed by design.
    A risk of exactly 0 or 1 has no log odds, so those two fits omit it. The Brier score and the curve keep it.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    risk : array_like of shape (n,)
        Predicted risks, in [0, 1].
    prevalence : float or None
        The population's prevalence, in (0, 1). Pass None only for a cohort, or a sample that `weight` makes
        representative of one, to estimate it.
    groups : int, default 10
        Maximum number of equal-sized groups on the curve. Tied risks share a group.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.

    Returns
    -------
    Calibration
        The `intercept`, `slope`, `brier` score and `curve`.

    Raises
    ------
    NotEstimable
        If a class is empty, or a risk is outside [0, 1].

    References
    ----------
    .. [1] Cox (1958). Two further applications of a model for binary regression. Biometrika.
    """
    outcome = as_outcome(outcome)
    risk, design = as_risks(risk, len(outcome)), Design(len(outcome), weight, subject)
    if groups < 1:
        raise ValueError(f"groups must be at least 1, got {groups}")
    m, n = int(outcome.sum()), int((~outcome).sum())
    case_total, control_total = design.weight[outcome].sum(), design.weight[~outcome].sum()
    is_estimated = prevalence is None
    prevalence = as_proportion(
        case_total / design.weight.sum() if prevalence is None else prevalence, "prevalence"
    )
    share = design.weight * np.where(outcome, prevalence / case_total, (1 - prevalence) / control_total)

    def build_figure(
        estimate: float, influence_values: Floats, *, unsampled_influence: float | None = None
    ) -> Figure:
        if not is_estimated:
            return _build_figure(
                estimate, influence_values, outcome, design.subject, level, unsampled_influence
            )
        centred = influence_values - share * influence_values.sum()
        scale: Scale = "plain" if unsampled_influence is None else "logit"
        return design.build_statistic(estimate, centred, scale).summarize(level)

    if design.is_weighted:
        fits = _recalibrate(outcome, logit(risk), 0.0, share * len(risk))
    else:
        fits = _recalibrate(outcome, logit(risk), logit(m / (m + n)) - logit(prevalence), design.weight)
    intercept, slope = (
        Figure(None, None, None, fit) if isinstance(fit, str) else build_figure(*fit) for fit in fits
    )
    errors = share * (outcome - risk) ** 2
    # A rare control with a case's risk has a large influence on the Brier score, and is often not sampled.
    unsampled_influence = (1 - prevalence) / n * float(np.mean(risk[outcome] ** 2))
    group = np.quantile(risk, np.arange(1, groups) / groups, method="inverted_cdf").searchsorted(risk)
    curve = []
    for rows in (group == label for label in np.unique(group)):
        observed = predictive_values(outcome, rows, prevalence, level=level, subject=subject, weight=weight)
        counts = int((rows & outcome).sum()), int((rows & ~outcome).sum())
        curve.append(
            RiskGroup(
                float(np.average(risk[rows], weights=share[rows])), observed.ppv, observed.ppv_ci, *counts
            )
        )
    return Calibration(
        intercept=intercept,
        slope=slope,
        brier=build_figure(float(errors.sum()), errors, unsampled_influence=unsampled_influence),
        brier_null=prevalence * (1 - prevalence),
        curve=tuple(curve),
        prevalence=prevalence,
        cases=m,
        controls=n,
        level=level,
        method="logistic recalibration, "
        + ("weighted" if design.is_weighted else "offset for case-control sampling"),
    )


def _recalibrate(
    outcome: Bools, x: Floats, offset: float, weight: Floats
) -> list[tuple[float, Floats] | str]:
    """Return the intercept and the slope on the finite log odds `x`, with each row's influence, or else a reason."""
    rows = np.isfinite(x)
    outcome, x, ones = outcome[rows], x[rows], np.ones(rows.sum())
    if outcome.all() or not outcome.any():
        return ["every case, or every control, has a risk of exactly 0 or 1"] * 2

    def fit_model(design: Floats, offsets: Floats) -> tuple[float, Floats] | str:
        if (fit := _fit_logistic(outcome, design, offsets, weight[rows])) is None:
            return "the fit did not converge"
        influence_values = np.zeros(len(rows))
        influence_values[rows] = fit[1]
        return fit[0], influence_values

    intercept = fit_model(ones[:, None], x + offset)
    if x[outcome].min() >= x[~outcome].max() or x[outcome].max() <= x[~outcome].min():
        return [intercept, "the risks of cases and controls do not overlap, or do not vary"]
    return [intercept, fit_model(np.column_stack([ones, x - x.mean()]), 0 * ones)]


def _build_figure(
    estimate: float,
    influence_values: Floats,
    outcome: Bools,
    subject: Ints | None,
    level: float,
    unsampled_influence: float | None,
) -> Figure:
    """Build the figure of an estimate whose error is the sum of `influence_values`.

    With `unsampled_influence` the estimate is a proportion, and its logit interval allows for one further row
    with that influence.
    """
    cases, controls = (influence_values[None, rows] * rows.sum() for rows in (outcome, ~outcome))
    influence = Influence(
        cases, controls, select_subjects(subject, outcome), select_subjects(subject, ~outcome)
    )
    covariance = influence.compute_covariance()
    if covariance is None or covariance[0, 0] <= 0:
        return Figure(
            estimate, None, None, TOO_FEW_SUBJECTS if covariance is None else "the variance is zero"
        )
    se = sqrt(covariance[0, 0])
    critical_values = get_critical_value(level, compute_degrees_of_freedom(outcome, subject)) * np.array(
        [-1, 1]
    )
    if unsampled_influence is None:
        low, high = estimate + critical_values * se
    else:
        low, high = expit(
            logit(estimate) + critical_values * hypot(se, unsampled_influence) / (estimate * (1 - estimate))
        )
    return Figure(estimate, se, (float(low), float(high)))


def _fit_logistic(
    outcome: Bools, design: Floats, offset: Floats, weight: Floats
) -> tuple[float, Floats] | None:
    """Return the last coefficient and each row's influence on it, or None if Newton's method fails."""
    sign = np.where(outcome, 1.0, -1.0)

    def compute_loss(beta: Floats) -> float:
        return float(weight @ np.logaddexp(0, -sign * (offset + design @ beta)))

    beta = np.zeros(design.shape[1])
    beta[0] = logit(np.average(outcome, weights=weight)) - np.median(offset)
    current_loss = compute_loss(beta)
    for _ in range(100):
        error_probability = expit(-sign * (offset + design @ beta))
        information = (design.T * (weight * error_probability * (1 - error_probability))) @ design
        if np.linalg.det(information) <= 0:
            return None
        influence_values = np.linalg.inv(information) @ design.T * (weight * sign * error_probability)
        step = influence_values.sum(axis=1)
        if (np.abs(step) < 1e-10 * (1 + np.abs(beta))).all():
            return float(beta[-1] + step[-1]), influence_values[-1]
        limit = current_loss * (1 + 1e-12)
        while (current_loss := compute_loss(beta + step)) > limit:
            step /= 2
        beta += step
    return None
