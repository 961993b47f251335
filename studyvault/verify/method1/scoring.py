"""The superseded rules for verdicts, on the figures that the two method versions share."""

from dataclasses import replace
from typing import Any

from analysis.accuracy.inference import two_sided_level
from analysis.checks import NotEstimable
from studyvault.evaluation.binary.adjustment import get_adjusted_sample
from studyvault.evaluation.binary.measures import build_missing_accuracy, estimate_accuracy
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.estimates import build_estimate
from studyvault.evaluation.multiplicity import adjust_p_values
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.requirements import explain_unanswerable, get_minima
from studyvault.evaluation.results import (
    Accuracy,
    Calibration,
    Comparison,
    Criterion,
    Estimate,
    Results,
    TimePoint,
)
from studyvault.evaluation.step import Step
from studyvault.evaluation.survival.measures import estimate_concordance, select_survival_sample
from studyvault.evaluation.survival.model import scale_to_worst_case
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan
from studyvault.verify.method1 import statistics
from studyvault.verify.method1.texts import describe_methods


def score_step(*, plan: Plan, manifest: Manifest, **arguments: Any) -> Results:
    """Takes the arguments of `evaluation.score_step`."""
    # Matched sets were ignored, and adjusted AUCs were not compared.
    columns = [
        column.model_copy(update={"role": "covariate"}) if column.role == "matched_set" else column
        for column in manifest.columns
    ]
    scorer = Step.build(
        plan=plan.model_copy(update={"adjust_for": []}),
        manifest=manifest.model_copy(update={"columns": columns}),
        estimators=statistics.ESTIMATORS,
        **arguments,
    )
    results, cohort, models = scorer.compute_results(), replace(scorer.cohort, plan=plan), []
    for model in results.models:
        if readings := scorer.all_readings.get(model.id):
            over_limit = cohort.assess_failures(readings).over_limit
            criteria = _estimate_criteria(cohort, readings, over_limit) if model.step == scorer.step else []
            model = model.update_figures(over_failure_limit=over_limit, criteria=criteria)
            if model.binary:
                by_time = [
                    _redraw_time_point(cohort, readings, *indexed_point)
                    for indexed_point in enumerate(model.binary.by_time)
                ]
                model = model.update_figures(
                    adjusted=_estimate_adjusted(cohort, readings),
                    by_time=by_time,
                    calls_decision_curve=None,
                    calibration=_drop_extreme_fits(model.binary.calibration),
                )
        models.append(model)
    return results.model_copy(
        update={
            "method_version": 1,
            "plan": plan,
            "models": models,
            "comparisons": adjust_p_values(plan, list(map(_drop_interval_p, results.comparisons))),
            "methods": describe_methods(plan, results),
        }
    )


def _drop_extreme_fits(calibration: Calibration | None) -> Calibration | None:
    if calibration is None or not calibration.extreme_count:
        return calibration
    missing = Estimate(reason="a risk of exactly 0 or 1 has no log odds")
    return calibration.model_copy(update={"extreme_count": 0, "intercept": missing, "slope": missing})


def _drop_interval_p(comparison: Comparison) -> Comparison:
    """DeLong's p decided alone."""
    contrasts = [contrast.model_copy(update={"interval_p": None}) for contrast in comparison.contrasts]
    return comparison.model_copy(update={"contrasts": contrasts})


def _estimate_criteria(cohort: Cohort, readings: Readings, over_limit: bool) -> list[Criterion]:
    """With no adjustment for teams or steps, and without those that the model cannot answer."""
    plan, level, label = cohort.plan, two_sided_level(cohort.plan.success_level), next(iter(cohort.windows))
    criteria = []
    for measure, minimum in get_minima(plan).items():
        if cohort.survival:
            bound = estimate_concordance(
                select_survival_sample(cohort, readings.scores, cohort.primary), plan, plan.primary_c, level
            )
            worst = scale_to_worst_case(cohort, readings, bound) if over_limit else None
        elif explain_unanswerable(
            measure, has_scores=readings.scores is not None, has_calls=readings.calls is not None
        ):
            continue
        else:
            variants = [readings, cohort.impute(readings, "worst_case")] if over_limit else [readings]
            bounds = [
                getattr(estimate_accuracy(label, cohort, variant, cohort.primary, level), measure).plain()
                for variant in variants
            ]
            bound, worst = bounds[0], bounds[1] if over_limit else None
        criteria.append(Criterion(measure=measure, minimum=minimum, estimate=bound, worst_case=worst))
    return criteria


def _estimate_adjusted(cohort: Cohort, readings: Readings) -> Accuracy | None:
    if not cohort.plan.adjust_for or readings.scores is None:
        return None
    try:
        sample, adjustment = get_adjusted_sample(cohort, readings.scores, cohort.primary)
        fields = statistics.estimate_adjusted(
            sample.outcome,
            sample.values,
            sample.subject,
            cohort.plan,
            readings.derive_seed("adjusted"),
            **adjustment,
        )
    except NotEstimable as error:
        return build_missing_accuracy("Adjusted", str(error))
    fields["subjects"] = cohort.count_subjects(sample.rows)
    return build_missing_accuracy("Adjusted", "it is not adjusted").model_copy(update=fields)


def _redraw_time_point(cohort: Cohort, readings: Readings, index: int, point: TimePoint) -> TimePoint:
    if not point.sensitivity.resampled or cohort.days is None or readings.scores is None:
        return point
    started = cohort.days > point.from_days if index else cohort.days >= point.from_days
    cases = cohort.cases & started & (cohort.days <= point.to_days)
    plan, sample = cohort.plan, cohort.select_sample(readings.scores, cases | cohort.primary_controls)
    result = statistics.estimate_sensitivity(
        sample.outcome,
        sample.values,
        plan.target_specificity,
        level=plan.level,
        n_resamples=plan.resamples,
        rng=readings.derive_seed("time"),
        subject=sample.subject,
    )
    sensitivity = build_estimate(
        result.sensitivity, result.ci, result.reason, k=result.called, n=result.cases, resampled=True
    )
    return point.model_copy(update={"sensitivity": sensitivity})
