"""The Brier score, calibration and net benefit of models whose scores are risks by the plan's horizon."""

from collections.abc import Callable, Iterator

import numpy as np

from analysis.accuracy.inference import Alternative
from analysis.accuracy.influence import Statistic, compare_statistics
from analysis.accuracy.population import as_risks
from analysis.checks import Floats, NotEstimable
from analysis.survival.absolute_risk import METHOD, RiskSample
from analysis.survival.risk_calibration import (
    estimate_calibration,
    estimate_net_benefit,
    explain_sparse_positives,
    summarize_net_benefit,
)
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import convert_figure, convert_paired_test
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import AbsoluteRisk, Contrast, Curve, Estimate
from studyvault.evaluation.survival.measures import SurvivalSample, select_survival_sample
from studyvault.records.plan import Plan

CURVE_THRESHOLD_COUNT = 30


def assess_absolute_risk(cohort: Cohort, readings: Readings) -> AbsoluteRisk | None:
    plan = cohort.plan
    if not (plan.absolute_risk and readings.risks):
        return None
    sample = select_survival_sample(cohort, readings.scores, cohort.primary)
    try:
        if not readings.measured[sample.rows].all() or ((sample.values < 0) | (sample.values > 1)).any():
            raise NotEstimable("the scores are declared as risks, but are not all numbers from 0 to 1")
        return _estimate_figures(sample.follow_to(plan.horizon), sample.values, plan)
    except NotEstimable as error:
        missing = Estimate(reason=str(error))
        return AbsoluteRisk(brier=missing, observed=missing, ratio=missing, slope=missing)


def complete_contrast(
    contrast: Contrast,
    sample: SurvivalSample,
    estimate: Callable[[Floats], Statistic],
    alternative: Alternative,
    level: float,
) -> Contrast:
    """Add the paired test of `estimate` on the two columns of `sample`, or the reason why there is none."""
    try:
        first, second = map(estimate, sample.values.T)
    except NotEstimable as error:
        return contrast.model_copy(update={"difference": Estimate(reason=str(error))})
    method = METHOD if contrast.measure in ("horizon_auc", "brier", "net_benefit") else "weighted pairs"
    test = compare_statistics(first, second, alternative, level, method)
    # As for two AUCs, the reported p is the usual one, and `interval_p` decides.
    usual_p = {"p": test.p} if contrast.measure == "horizon_auc" else {}
    return contrast.model_copy(update=convert_paired_test(test) | usual_p)


def iterate_risk_contrasts(sample: SurvivalSample, plan: Plan) -> Iterator[Contrast]:
    """The Brier score, and the net benefit at each planned threshold. These tests are always two-sided."""
    events = int(sample.event.sum())
    for threshold in (None, *plan.risk_thresholds):

        def estimate(risk: Floats, threshold: float | None = threshold) -> Statistic:
            risk_sample, risk = sample.follow_to(plan.horizon), as_risks(risk, len(risk))
            if threshold is None:
                return risk_sample.estimate_brier(risk)
            if reason := explain_sparse_positives(risk_sample, risk, threshold):
                raise NotEstimable(reason)
            return estimate_net_benefit(risk_sample, risk, threshold)

        contrast = Contrast(
            measure="brier" if threshold is None else "net_benefit",
            threshold=threshold,
            method="none",
            cases=events,
            controls=len(sample.time) - events,
            difference=Estimate(),
        )
        yield complete_contrast(contrast, sample, estimate, "two-sided", plan.level)


def _estimate_figures(sample: RiskSample, risk: Floats, plan: Plan) -> AbsoluteRisk:
    observed, calibration = sample.estimate_incidence(), estimate_calibration(sample, risk, plan.level)
    # Thresholds far above the observed risk make almost nobody positive.
    highest = min(0.95, max([4 * observed.value, 0.01, *plan.risk_thresholds]))
    points = [
        (threshold, benefit)
        for threshold in np.linspace(0, highest, CURVE_THRESHOLD_COUNT + 1)[1:].tolist()
        if (benefit := summarize_net_benefit(sample, risk, threshold, plan.level).estimate) is not None
    ]
    return AbsoluteRisk(
        brier=convert_figure(sample.estimate_brier(risk).summarize(plan.level)),
        null_brier=observed.value * (1 - observed.value),
        observed=convert_figure(observed.summarize(plan.level)),
        expected=sample.estimate_expected(risk).value,
        ratio=convert_figure(sample.estimate_ratio(risk).summarize(plan.level)),
        slope=convert_figure(calibration.slope),
        extreme_count=calibration.extreme_count,
        curve=Curve(x=calibration.predicted.tolist(), y=calibration.observed.tolist()),
        decision_curve=Curve(x=[x for x, _ in points], y=[y for _, y in points]),
        net_benefit=[
            convert_figure(summarize_net_benefit(sample, risk, threshold, plan.level))
            for threshold in plan.risk_thresholds
        ],
    )
