"""The calibration and net benefit of predicted risks by a horizon."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Figure, get_critical_value
from analysis.accuracy.influence import Design, Statistic
from analysis.accuracy.population import as_risks
from analysis.checks import Floats, NotEstimable, as_proportion, as_vector, freeze_array
from analysis.survival.absolute_risk import RiskSample, build_risk_sample
from analysis.survival.risk_sets import COMPETING, Horizon
from analysis.survival.weighted_cox import fit_weighted_cox

# With fewer known outcomes of either kind among the positive, the normal interval of a net benefit misses too often.
MIN_POSITIVE_OUTCOMES = 10
CURVE_POINTS, CURVE_SPAN = 25, 0.5


@dataclass(frozen=True, eq=False)
class RiskCalibration:
    """The calibration of predicted risks by a horizon.

    Attributes
    ----------
    slope : Figure
        Calibration slope. It is 1 for true risks.
    extreme_count : int
        Number of risks of exactly 0 or 1. They have no log(-log(1 - risk)), so the slope alone omits them.
    predicted : ndarray of shape (k,)
        Predicted risks at the points of the smooth curve.
    observed : ndarray of shape (k,)
        Observed risks at those points.
    """

    slope: Figure
    extreme_count: int
    predicted: Floats
    observed: Floats


def calibrate_risk(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    horizon: float,
    entry: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> RiskCalibration:
    """Estimate the calibration slope and a smooth calibration curve.

    The slope is the coefficient of log(-log(1 - `risk`)) in a Cox model that is censored at `horizon`, or in a
    Fine-Gray model if there are competing events.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of int, shape (n,)
        0 for censored, 1 for the event, and 2 for a competing event.
    risk : array_like of shape (n,)
        Predicted probabilities of the event by `horizon`, in [0, 1].
    horizon : float
        The time by which the risks are predicted.
    entry : array_like of shape (n,), optional
        Times of delayed entry, each before its `time`. By default everyone is at risk from the start.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    RiskCalibration
        The `slope`, and the curve of `observed` against `predicted` risk.
    """
    sample = build_risk_sample(time, event, horizon, entry, weight, subject)
    return estimate_calibration(sample, as_risks(risk, np.size(time)), level)


def compute_net_benefit(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    thresholds: ArrayLike,
    *,
    horizon: float,
    entry: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> tuple[Figure, ...]:
    """Estimate the net benefit of acting on the risks at or above each threshold.

    At threshold t it is P(positive) (r - (1 - r) t / (1 - t)), where r is the observed risk among the positive.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of int, shape (n,)
        0 for censored, 1 for the event, and 2 for a competing event.
    risk : array_like of shape (n,)
        Predicted probabilities of the event by `horizon`, in [0, 1].
    thresholds : array_like of shape (k,)
        Risk thresholds, in (0, 1).
    horizon : float
        The time by which the risks are predicted.
    entry : array_like of shape (n,), optional
        Times of delayed entry, each before its `time`. By default everyone is at risk from the start.
    weight : array_like of shape (n,), optional
        Sampling weights: the inverse of each row's inclusion probability.
    level : float, default 0.95
        Two-sided confidence level.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    tuple of Figure
        The net benefit at each threshold.

    References
    ----------
    .. [1] Vickers, Cronin, Elkin and Gonen (2008). Extensions to decision curve analysis. BMC Medical
       Informatics and Decision Making.
    """
    sample = build_risk_sample(time, event, horizon, entry, weight, subject)
    risk = as_risks(risk, np.size(time))
    return tuple(
        summarize_net_benefit(sample, risk, as_proportion(threshold, "thresholds"), level)
        for threshold in as_vector(thresholds, "thresholds").tolist()
    )


def estimate_calibration(sample: RiskSample, risk: Floats, level: float) -> RiskCalibration:
    rows = (risk > 0) & (risk < 1)
    try:
        slope = _estimate_slope(sample, risk, rows, level)
    except NotEstimable as error:
        slope = Figure(None, None, None, str(error) if rows.any() else "every risk is 0 or 1")
    curve = _smooth_calibration(risk, sample.horizon.case_mass, sample.horizon.control_mass)
    return RiskCalibration(slope, int((~rows).sum()), *map(freeze_array, curve))


def estimate_net_benefit(sample: RiskSample, risk: Floats, threshold: float) -> Statistic:
    """Raises NotEstimable if none of the positive was followed as far as the horizon."""
    is_positive, influence = risk >= threshold, np.zeros(len(risk))
    if not is_positive.any():
        return sample.design.build_statistic(0.0, influence, "plain")
    share, share_influence = sample.horizon.compute_population_mean(is_positive)
    positive = Horizon(sample.risk_sets.select_rows(is_positive), sample.time)
    observed, influence[is_positive] = positive.compute_mean(positive.is_case)
    gain = (observed - threshold) / (1 - threshold)
    return sample.design.build_statistic(
        share * gain, gain * share_influence + share / (1 - threshold) * influence, "plain"
    )


def explain_sparse_positives(sample: RiskSample, risk: Floats, threshold: float) -> str | None:
    """Return why a net benefit has no interval, or None if it has one."""
    counts = (
        np.count_nonzero(mass[risk >= threshold])
        for mass in (sample.horizon.case_mass, sample.horizon.control_mass)
    )
    if min(counts) < MIN_POSITIVE_OUTCOMES:
        return f"an interval needs {MIN_POSITIVE_OUTCOMES} true and {MIN_POSITIVE_OUTCOMES} false positives"
    return None


def summarize_net_benefit(sample: RiskSample, risk: Floats, threshold: float, level: float) -> Figure:
    try:
        statistic = estimate_net_benefit(sample, risk, threshold)
    except NotEstimable as error:
        return Figure(None, None, None, f"among the positive, {error}")
    if reason := explain_sparse_positives(sample, risk, threshold):
        return Figure(statistic.value, None, None, reason)
    return statistic.summarize(level)


def _estimate_slope(sample: RiskSample, risk: Floats, rows: np.ndarray, level: float) -> Figure:
    risk_sets, subject = sample.risk_sets.select_rows(rows), sample.design.subject
    predictor = np.log(-np.log1p(-risk[rows]))
    beta, influence, information = fit_weighted_cox(
        risk_sets, predictor, horizon=sample.time, subdistribution=True
    )
    if sample.design.is_weighted or subject is not None or (risk_sets.cause == COMPETING).any():
        design = Design(len(predictor), None, None if subject is None else subject[rows])
        return design.build_statistic(beta, influence, "plain").summarize(level)
    se = sqrt(1 / information)
    return Figure(beta, se, (beta - get_critical_value(level) * se, beta + get_critical_value(level) * se))


def _smooth_calibration(risk: Floats, case_mass: Floats, control_mass: Floats) -> tuple[Floats, Floats]:
    """Return predicted and observed risks, by local linear regression on the nearest half of the rows."""
    mass = case_mass + control_mass
    risk, is_case, mass = risk[mass > 0], case_mass[mass > 0] > 0, mass[mass > 0]
    shares = np.linspace(0.02, 0.98, CURVE_POINTS)
    predicted, observed = np.unique(np.quantile(risk, shares, method="inverted_cdf")), []
    for point in predicted:
        distance = risk - point
        radius = np.quantile(np.abs(distance), CURVE_SPAN, method="higher") * 1.001 or 1e-300
        weight = mass * (1 - (np.minimum(np.abs(distance), radius) / radius) ** 3) ** 3
        weight /= weight.sum()
        centred = distance - weight @ distance
        variance = weight @ centred**2
        slope = weight @ (centred * is_case) / variance if variance > 1e-24 else 0.0
        observed.append(weight @ is_case - slope * (weight @ distance))
    return predicted, np.clip(observed, 0, 1)
