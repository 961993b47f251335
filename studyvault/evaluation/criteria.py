"""Whether each model meets the plan's success criteria, at the planned error rate over teams and steps."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from analysis.accuracy.inference import get_draw_count, two_sided_level
from analysis.multiplicity import apply_holm
from studyvault.evaluation.binary.adjustment import estimate_adjusted
from studyvault.evaluation.binary.measures import estimate_accuracy
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.requirements import explain_unanswerable, get_minima
from studyvault.evaluation.results import Criterion, Estimate, Judged
from studyvault.evaluation.survival.measures import estimate_concordance, select_survival_sample
from studyvault.evaluation.survival.model import scale_to_worst_case
from studyvault.records.plan import Plan


def judge_models(
    cohort: Cohort,
    step: int,
    family: Sequence[Readings],
    others: Sequence[Readings],
    get_nominal_level: Callable[[str, float], float | None] = lambda model_id, level: level,
) -> dict[str, list[Criterion]]:
    """Criteria by model ID. `family` has each team's primary model, and `others` the exploratory ones.

    `get_nominal_level` adjusts a level for interim looks, and returns None for a model that cannot be tested.
    """
    plan, models = cohort.plan, {readings.id: readings for readings in (*family, *others)}
    if not get_minima(plan):
        return {}

    @cache
    def get_criteria(model_id: str, level: float) -> list[Criterion]:
        if nominal_level := get_nominal_level(model_id, level):
            return estimate_criteria(cohort, models[model_id], nominal_level)
        estimate = Estimate(reason="the team stopped before the last tranche")
        return [
            Criterion(measure=measure, minimum=minimum, level=level, estimate=estimate, worst_case=None)
            for measure, minimum in get_minima(plan).items()
        ]

    def is_met(model_id: str, level: float) -> bool:
        return all(criterion.met for criterion in get_criteria(model_id, level))

    step_level = get_step_level(plan, step)
    levels = dict.fromkeys(models, step_level)
    if plan.multiplicity == "holm" and family:
        family_levels = apply_holm([partial(is_met, readings.id) for readings in family], step_level)
        # No exploratory model is held to a lower standard than a primary one.
        levels = dict.fromkeys(models, max(family_levels))
        levels |= {readings.id: level for readings, level in zip(family, family_levels, strict=True)}
    return {model_id: get_criteria(model_id, level) for model_id, level in levels.items()}


def get_step_level(plan: Plan, step: int) -> float:
    return round(1 - (1 - plan.success_level) * plan.get_alpha_share(step), 12)


def estimate_criteria(cohort: Cohort, readings: Readings, level: float) -> list[Criterion]:
    minima, imputation = get_minima(cohort.plan), cohort.assess_failures(readings).imputation
    scored = _estimate_bounds(cohort, readings, level)
    imputed: dict[Judged, Estimate] = {}
    if cohort.survival and imputation == "worst_case":
        imputed = {measure: scale_to_worst_case(cohort, readings, bound) for measure, bound in scored.items()}
    elif imputation:
        imputed = _estimate_bounds(cohort, cohort.impute(readings, imputation), level)
    criteria = []
    for measure, minimum in minima.items():
        reason = explain_unanswerable(
            measure, has_scores=readings.scores is not None, has_calls=readings.calls is not None
        )
        with_failures = None if reason else imputed.get(measure)
        criteria.append(
            Criterion(
                measure=measure,
                minimum=minimum,
                level=level,
                estimate=Estimate(reason=reason) if reason else scored[measure],
                worst_case=with_failures if imputation == "worst_case" else None,
                at_median=with_failures if imputation == "median" else None,
            )
        )
    return criteria


def _estimate_bounds(cohort: Cohort, readings: Readings, level: float) -> dict[Judged, Estimate]:
    """Estimates whose intervals start at the bound for the one-sided `level`."""
    plan, interval_level = cohort.plan, two_sided_level(level)
    if cohort.survival:
        sample = select_survival_sample(cohort, readings.scores, cohort.primary)
        return {plan.primary_c: estimate_concordance(sample, plan, plan.primary_c, interval_level)}
    # The primary window's label gives the same draws as the reported interval.
    label, draw_count = next(iter(cohort.windows)), get_draw_count(plan.resamples, level)
    figures = estimate_accuracy(label, cohort, readings, cohort.primary, interval_level, draw_count)
    bounds: dict[Judged, Estimate] = {}
    for measure in get_minima(plan):
        if measure == "adjusted_auc":
            adjusted = estimate_adjusted(cohort, readings, interval_level)
            bounds[measure] = adjusted.auc if adjusted else Estimate(reason="there is nothing to adjust for")
        else:
            bounds[measure] = getattr(figures, measure).plain()
    return bounds
