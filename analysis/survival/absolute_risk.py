"""The discrimination and overall accuracy of predicted risks by a horizon."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Alternative, Interval
from analysis.accuracy.influence import Design, PairedComparison, Statistic, compare_statistics
from analysis.accuracy.population import as_risks
from analysis.checks import Floats, NotEstimable
from analysis.survival.risk_sets import Horizon, RiskSets
from analysis.weighted.roc import WeightedRoc

METHOD = "inverse probability of censoring weights, with influence-function variances"


@dataclass(frozen=True)
class RiskEvaluation:
    """The accuracy of predicted risks by a horizon. An interval is None where the variance is zero.

    Attributes
    ----------
    auc : float
        Time-dependent AUC, of cumulative cases against dynamic controls.
    auc_se : float or None
        Its standard error.
    auc_ci : (float, float) or None
        Its confidence interval.
    brier : float
        Brier score.
    brier_se : float or None
        Its standard error.
    brier_ci : (float, float) or None
        Its confidence interval.
    brier_null : float
        Brier score of predicting `observed_risk` for everyone.
    observed_risk : float
        Aalen-Johansen cumulative incidence. Without competing events it is one minus Kaplan-Meier.
    observed_risk_se : float or None
        Its standard error.
    observed_risk_ci : (float, float) or None
        Its confidence interval.
    expected_risk : float
        Mean predicted risk.
    ratio : float or None
        `observed_risk` over `expected_risk`. None if every risk is 0.
    ratio_ci : (float, float) or None
        Its confidence interval.
    """

    auc: float
    auc_se: float | None
    auc_ci: Interval | None
    brier: float
    brier_se: float | None
    brier_ci: Interval | None
    brier_null: float
    observed_risk: float
    observed_risk_se: float | None
    observed_risk_ci: Interval | None
    expected_risk: float
    ratio: float | None
    ratio_ci: Interval | None


@dataclass(frozen=True)
class RiskComparison:
    """The paired differences of two sets of risks.

    Attributes
    ----------
    auc : PairedComparison
        The first time-dependent AUC minus the second.
    brier : PairedComparison
        The first Brier score minus the second. A negative difference favours the first.
    """

    auc: PairedComparison
    brier: PairedComparison


class RiskSample:
    """A sample's follow-up to one horizon. Its methods return a `Statistic` of one model's risks."""

    def __init__(self, design: Design, risk_sets: RiskSets, horizon: float) -> None:
        self.design, self.risk_sets, self.time = design, risk_sets, horizon
        self.horizon = Horizon(risk_sets, horizon)

    def build_roc(self, score: Floats) -> WeightedRoc:
        if not self.horizon.case_mass.any() or not self.horizon.control_mass.any():
            raise NotEstimable(
                f"{'everyone' if self.horizon.case_mass.any() else 'nobody'} had the event by the horizon"
            )
        return WeightedRoc(score, self.horizon.case_mass, self.horizon.control_mass)

    def estimate_auc(self, score: Floats) -> Statistic:
        horizon, roc = self.horizon, self.build_roc(score)
        influence = horizon.propagate(roc.compute_area_influence())
        return self.design.build_statistic(
            roc.area, influence, "area", horizon.case_mass, horizon.control_mass
        )

    def estimate_brier(self, risk: Floats) -> Statistic:
        return self.design.build_statistic(
            *self.horizon.compute_mean((self.horizon.is_case - risk) ** 2), "logit"
        )

    def estimate_incidence(self) -> Statistic:
        return self.design.build_statistic(*self.horizon.compute_mean(self.horizon.is_case), "rate")

    def estimate_expected(self, risk: Floats) -> Statistic:
        return self.design.build_statistic(*self.horizon.compute_population_mean(risk), "plain")

    def estimate_ratio(self, risk: Floats) -> Statistic:
        observed, expected = self.estimate_incidence(), self.estimate_expected(risk)
        if not expected.value:
            raise NotEstimable("every risk is 0")
        ratio = observed.value / expected.value
        return Statistic(ratio, (observed.influence - ratio * expected.influence) / expected.value, "log")


def build_risk_sample(
    time: ArrayLike,
    event: ArrayLike,
    horizon: float,
    entry: ArrayLike | None,
    weight: ArrayLike | None,
    subject: ArrayLike | None,
) -> RiskSample:
    design = Design(np.size(time), weight, subject)
    return RiskSample(design, RiskSets(time, event, entry, design.weight), horizon)


def evaluate_risk(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    horizon: float,
    entry: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> RiskEvaluation:
    """Estimate the time-dependent AUC, the Brier score, and the observed and expected risk by a horizon.

    Cases had the event by `horizon`. Controls were followed beyond it, or had a competing event by then.
    Censoring and entry are assumed to be independent of the event and of `risk`.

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
    RiskEvaluation
        The `auc`, `brier` score, `observed_risk` and `expected_risk`, with their uncertainty.

    Raises
    ------
    NotEstimable
        If there is no case or no control, or nobody was followed as far as `horizon`.

    References
    ----------
    .. [1] Blanche, Dartigues and Jacqmin-Gadda (2013). Estimating and comparing time-dependent areas under
       receiver operating characteristic curves for censored event times with competing risks. Statistics in
       Medicine.

    Examples
    --------
    >>> from analysis import evaluate_risk
    >>> result = evaluate_risk([1, 2, 3, 4, 6], [1, 0, 2, 1, 0], [0.8, 0.5, 0.6, 0.4, 0.1], horizon=5)
    >>> print(f"AUC {result.auc:.3f}, observed risk {result.observed_risk:.3f}")
    AUC 0.714, observed risk 0.467
    """
    sample = build_risk_sample(time, event, horizon, entry, weight, subject)
    risk = as_risks(risk, np.size(time))
    auc, brier, observed = sample.estimate_auc(risk), sample.estimate_brier(risk), sample.estimate_incidence()
    expected = sample.estimate_expected(risk).value
    ratio = sample.estimate_ratio(risk) if expected else None
    return RiskEvaluation(
        auc=auc.value,
        auc_se=auc.se or None,
        auc_ci=auc.compute_interval(level),
        brier=brier.value,
        brier_se=brier.se or None,
        brier_ci=brier.compute_interval(level),
        brier_null=observed.value * (1 - observed.value),
        observed_risk=observed.value,
        observed_risk_se=observed.se or None,
        observed_risk_ci=observed.compute_interval(level),
        expected_risk=expected,
        ratio=ratio.value if ratio else None,
        ratio_ci=ratio.compute_interval(level) if ratio else None,
    )


def compare_risks(
    time: ArrayLike,
    event: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    horizon: float,
    entry: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    level: float = 0.95,
    subject: ArrayLike | None = None,
) -> RiskComparison:
    """Test the differences of two models' time-dependent AUCs and Brier scores, on the same specimens.

    The tests are two-sided. The measures are those of `evaluate_risk`.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of int, shape (n,)
        0 for censored, 1 for the event, and 2 for a competing event.
    first, second : array_like of shape (n,)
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
    RiskComparison
        The differences in `auc` and in `brier` score.
    """
    sample = build_risk_sample(time, event, horizon, entry, weight, subject)
    a, b = (as_risks(risk, np.size(time)) for risk in (first, second))
    alternative: Alternative = "two-sided"
    return RiskComparison(
        *(
            compare_statistics(estimate(a), estimate(b), alternative, level, METHOD)
            for estimate in (sample.estimate_auc, sample.estimate_brier)
        )
    )
