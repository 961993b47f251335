"""The analyses that a plan may add: population figures, calibration and time to diagnosis."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import expit, logit

from analysis.accuracy.calibration import calibration
from analysis.accuracy.influence import Design
from analysis.accuracy.net_benefit import decision_curve
from analysis.accuracy.population import as_risks, estimate_weighted_share, predictive_values
from analysis.accuracy.sensitivity import sensitivity_at_specificity
from analysis.accuracy.windows import sensitivity_by_time
from analysis.checks import Floats, NotEstimable, as_outcome
from studyvault.evaluation.binary.weighted import build_weighted_score
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate, convert_figure, convert_rate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import (
    Calibration,
    Curve,
    Estimate,
    Predictive,
    Rule,
    TimePoint,
)

TIME_BINS = 5


def get_calls(cohort: Cohort, readings: Readings) -> tuple[Rule, Floats] | None:
    """The model's own calls, or else those of the cut that reaches the target specificity."""
    if readings.calls is not None:
        return "calls", readings.calls
    if readings.scores is not None:
        sample = cohort.select_sample(readings.scores, cohort.primary)
        with suppress(NotEstimable):
            specificity = cohort.plan.target_specificity
            threshold = (
                sensitivity_at_specificity(sample.outcome, sample.values, specificity).cut
                if sample.weight is None
                else build_weighted_score(sample).find_cut(specificity)
            )
            return "target_specificity", np.where(
                np.isnan(readings.scores), np.nan, readings.scores > threshold
            )
    return None


def estimate_predictive_values(cohort: Cohort, readings: Readings) -> list[Predictive]:
    plan = cohort.plan
    if cohort.prevalence is None or (rule_and_calls := get_calls(cohort, readings)) is None:
        return []
    rule, sample = rule_and_calls[0], cohort.select_sample(rule_and_calls[1], cohort.primary)
    if plan.prevalence is None:
        design, is_positive = Design(len(sample.values), **sample.design), sample.values == 1
        ppv, npv = (
            convert_figure(estimate_weighted_share(design, sample.outcome == is_positive, rows, plan.level))
            if rows.any()
            else Estimate(reason=f"no specimen is called {call}")
            for rows, call in ((is_positive, "positive"), (~is_positive, "negative"))
        )
        return [Predictive(rule=rule, ppv=ppv, npv=npv)]
    try:
        values = predictive_values(
            sample.outcome, sample.values, plan.prevalence, level=plan.level, **sample.design
        )
    except NotEstimable as error:
        return [Predictive(rule=rule, ppv=Estimate(reason=str(error)), npv=Estimate(reason=str(error)))]
    ppv, npv = (
        build_estimate(values.ppv, values.ppv_ci, values.reason),
        build_estimate(values.npv, values.npv_ci, values.reason),
    )
    return [Predictive(rule=rule, ppv=ppv, npv=npv)]


def compute_decision_curves(cohort: Cohort, readings: Readings) -> tuple[Curve | None, Curve | None]:
    """The curve of the model's risks, and that of its calls."""

    def compute_curve(kind: str, values: Floats | None) -> Curve | None:
        if cohort.prevalence is None or values is None:
            return None
        sample = cohort.select_sample(values, cohort.primary)
        with suppress(NotEstimable):
            arguments: dict[str, Any] = {kind: sample.values}
            if kind == "risk" and readings.risks_for_sample:
                shift = logit(cohort.prevalence) - logit(as_outcome(sample.outcome).mean())
                arguments[kind] = expit(logit(as_risks(sample.values, len(sample.values))) + shift)
            points = decision_curve(
                sample.outcome, cohort.prevalence, **arguments, weight=sample.weight
            ).points
            return Curve(x=[point.threshold for point in points], y=[point.net_benefit for point in points])
        return None

    return compute_curve("risk", readings.scores if readings.risks else None), compute_curve(
        "call", readings.calls
    )


def assess_calibration(cohort: Cohort, readings: Readings) -> Calibration | None:
    plan = cohort.plan
    if not (plan.calibration and readings.risks) or readings.scores is None:
        return None
    sample = cohort.select_sample(readings.scores, cohort.primary)
    try:
        if ((sample.values < 0) | (sample.values > 1)).any():
            raise NotEstimable("the scores are declared as risks, but do not lie between 0 and 1")
        prevalence, design = plan.prevalence, sample.design
        if readings.risks_for_sample:
            prevalence, design = float(as_outcome(sample.outcome).mean()), design | {"weight": None}
        result = calibration(sample.outcome, sample.values, prevalence, level=plan.level, **design)
    except NotEstimable as error:
        return Calibration(intercept=Estimate(reason=str(error)), slope=Estimate(reason=str(error)))
    points = [(group.predicted, group.observed) for group in result.curve if group.observed is not None]
    curve = Curve(x=[x for x, _ in points], y=[y for _, y in points])
    return Calibration(
        reference="sample" if readings.risks_for_sample else "population",
        extreme_count=int(np.isin(sample.values, (0, 1)).sum()),
        intercept=convert_figure(result.intercept),
        slope=convert_figure(result.slope),
        brier=result.brier.estimate,
        curve=curve,
    )


def estimate_by_time(cohort: Cohort, readings: Readings) -> list[TimePoint]:
    """All cases with a time, in bins that hold equally many, and are the same for every model."""
    plan, by_calls = cohort.plan, readings.calls is not None
    values = readings.calls if by_calls else readings.scores
    if not plan.sensitivity_by_time or cohort.days is None or values is None:
        return []
    days = cohort.select_sample(cohort.days, cohort.cases).values
    if len(np.unique(days)) < 2:
        return []
    sample = cohort.select_sample(values, cohort.cases | cohort.primary_controls)
    result = sensitivity_by_time(
        sample.outcome,
        cohort.days[sample.rows],
        np.unique(np.quantile(days, np.linspace(0, 1, TIME_BINS + 1), method="inverted_cdf")),
        score=None if by_calls else sample.values,
        call=sample.values if by_calls else None,
        specificity=plan.target_specificity,
        level=plan.level,
        n_resamples=plan.resamples,
        rng=readings.derive_seed("time"),
        subject=sample.subject,
    )
    points = []
    for window in result.windows:
        sensitivity = convert_rate(window.called) if window.called else Estimate(reason=window.reason)
        if at := window.at_specificity:
            sensitivity = build_estimate(
                at.sensitivity, at.ci, at.reason, k=at.called, n=at.cases, resampled=True
            )
        points.append(TimePoint(from_days=window.start, to_days=window.stop, sensitivity=sensitivity))
    return points
