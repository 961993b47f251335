"""The core measures of one model on one set of cases and controls."""

from typing import Any

import numpy as np

from analysis.accuracy.auc import auc_interval
from analysis.accuracy.curve import partial_auc, roc_curve
from analysis.accuracy.rates import call_accuracy
from analysis.accuracy.sensitivity import SensitivityEstimate
from analysis.checks import Bools, NotEstimable
from analysis.weighted.accuracy import WeightedAccuracy, evaluate_weighted_score
from studyvault.evaluation.binary.weighted import build_weighted_score
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate, convert_figure, convert_rate
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Accuracy, AtSpecificity, Curve, Estimate

NO_CALLS_REASON = "there is no cut-off, and so there are no calls"
MAX_CURVE_POINTS = 400


def build_missing_accuracy(label: str, reason: str) -> Accuracy:
    missing = Estimate(reason=reason)
    missing_estimates = dict.fromkeys(("sensitivity", "specificity", "auc", "partial_auc"), missing)
    at_specificity = AtSpecificity(reason=reason)
    return Accuracy(
        label=label,
        cases=0,
        controls=0,
        subjects=0,
        sensitivity_at_specificity=at_specificity,
        **missing_estimates,
    )


def estimate_accuracy(
    label: str,
    cohort: Cohort,
    readings: Readings,
    rows: Bools,
    level: float | None = None,
    draw_count: int | None = None,
) -> Accuracy:
    level = level or cohort.plan.level
    scored = rows & readings.scored
    fields: dict[str, Any] = {
        "cases": int((scored & cohort.cases).sum()),
        "controls": int((scored & cohort.controls).sum()),
        "subjects": cohort.count_subjects(scored),
        "sensitivity": Estimate(reason=NO_CALLS_REASON),
        "specificity": Estimate(reason=NO_CALLS_REASON),
    }
    if readings.calls is not None:
        sample = cohort.select_sample(readings.calls, rows)
        rates = call_accuracy(sample.outcome, sample.values, level=level, **sample.design)
        fields |= {
            "sensitivity": convert_rate(rates.sensitivity),
            "specificity": convert_rate(rates.specificity),
        }
    try:
        return build_missing_accuracy(label, "it is not in the plan").model_copy(
            update=fields
            | _estimate_score_measures(
                label, cohort, readings, rows, level, draw_count or cohort.plan.resamples
            )
        )
    except NotEstimable as error:
        return build_missing_accuracy(label, str(error)).model_copy(update=fields)


def compute_roc_curve(cohort: Cohort, readings: Readings) -> Curve | None:
    if readings.scores is None:
        return None
    sample = cohort.select_sample(readings.scores, cohort.primary)
    if not (sample.cases and sample.controls):
        return None
    if sample.weight is None:
        curve = roc_curve(sample.outcome, sample.values, corners_only=True)
        x, y = 1 - curve.specificity, curve.sensitivity
    else:
        roc = build_weighted_score(sample).roc
        x, y = roc.false_positive_rate, roc.sensitivity
    keep = np.arange(len(x))
    if len(x) > MAX_CURVE_POINTS:
        # Both ends of every stretch in which the curve moves less than a pixel or two.
        moves = np.flatnonzero(np.diff(np.floor((x + y) * MAX_CURVE_POINTS / 4 + 1e-6)))
        keep = np.unique([0, *moves, *(moves + 1), len(x) - 1])
    return Curve(x=x[keep].tolist(), y=y[keep].tolist())


def _estimate_score_measures(
    label: str, cohort: Cohort, readings: Readings, rows: Bools, level: float, draw_count: int
) -> dict[str, Any]:
    if readings.scores is None:
        raise NotEstimable("the model gives calls only")
    plan, sample = cohort.plan, cohort.select_sample(readings.scores, rows)
    data, subject = (sample.outcome, sample.values), sample.subject
    resampling: dict[str, Any] = {
        "level": level,
        "n_resamples": draw_count,
        "rng": readings.derive_seed(label),
        "subject": subject,
    }
    at_specificity: SensitivityEstimate | WeightedAccuracy
    if sample.weight is None:
        area = auc_interval(*data, level=level, method=plan.auc_interval, subject=subject)
        at_specificity = cohort.estimators.estimate_sensitivity(*data, plan.target_specificity, **resampling)
        auc = build_estimate(area.auc, area.ci, area.reason, se=area.se)
        sensitivity = build_estimate(
            at_specificity.sensitivity,
            at_specificity.ci,
            at_specificity.reason,
            k=at_specificity.called,
            n=at_specificity.cases,
        )
        allowed = at_specificity.allowed
    else:
        at_specificity = evaluate_weighted_score(*data, sample.weight, plan.target_specificity, **resampling)
        auc, sensitivity, allowed = (
            convert_figure(at_specificity.auc),
            convert_figure(at_specificity.sensitivity),
            None,
        )
    higher = readings.direction == "higher"
    is_measured = (readings.measured[sample.rows] & (sample.values == at_specificity.cut)).any()
    fields: dict[str, Any] = {
        "auc": auc,
        "sensitivity_at_specificity": AtSpecificity(
            **dict(sensitivity) | {"resampled": True},
            cut=(at_specificity.cut if higher else -at_specificity.cut) if is_measured else None,
            operator=">" if higher else "<",
            achieved_specificity=at_specificity.achieved_specificity,
            interpolated=at_specificity.interpolated if plan.interpolate else None,
            false_positives_allowed=allowed,
        ),
    }
    if "partial_auc" in plan.measures:
        part = partial_auc(*data, (plan.partial_auc_from, plan.partial_auc_to), level=level, subject=subject)
        fields["partial_auc"] = build_estimate(part.area, part.ci, part.reason, se=part.se)
        fields["partial_auc_standardised"] = part.standardised
    return fields
