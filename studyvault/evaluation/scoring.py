"""From the locks of a step to its results."""

from collections.abc import Iterator, Sequence
from typing import Any

from studyvault.evaluation.binary.serial import estimate_serial
from studyvault.evaluation.binary.subtypes import estimate_origin, iterate_subtypes, move_case_subgroups
from studyvault.evaluation.caveats import list_caveats
from studyvault.evaluation.criteria import judge_models
from studyvault.evaluation.disclosure import count_hidden
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.estimators import Estimators
from studyvault.evaluation.hypotheses import add_failure_analysis, explain_unplanned_calls
from studyvault.evaluation.methods import describe_methods
from studyvault.evaluation.multiplicity import adjust_p_values
from studyvault.evaluation.results import METHOD_VERSION, Comparison, ModelResult, Results
from studyvault.evaluation.step import Step
from studyvault.evaluation.subgroups import compare_subgroups
from studyvault.evaluation.tranches.final import TrancheAdjustment
from studyvault.records.manifest import Manifest
from studyvault.records.plan import Plan


def score_step(
    *,
    step: int,
    plan: Plan,
    manifest: Manifest,
    training: set[str] | None,
    entrants: Sequence[Entrant],
    seed: int,
    planned: bool,
) -> Results:
    """Score a step's entrants, and leave out any that belong to a later step.

    Step 1 uses all specimens. Step 2 scores both steps' models on the validation part. Step 3 scores its own
    entrants on the specimens that they have, and pools the markers of earlier ones. `training` holds the
    training specimens if the plan has a Step 2. Data that allow no figure give a reason, not an error.
    """
    step_data = build_step(
        step=step,
        plan=plan,
        manifest=manifest,
        training=training,
        entrants=entrants,
        seed=seed,
        planned=planned,
    )
    adjustment = TrancheAdjustment(step_data)
    step_data = adjustment.restrict_step()
    results = step_data.compute_results()
    comparisons = [_qualify_comparison(step_data, results, comparison) for comparison in results.comparisons]
    comparisons = list(map(adjustment.adjust_comparison, comparisons))
    return results.model_copy(
        update={
            "method_version": METHOD_VERSION,
            "plan": plan,
            "models": list(map(adjustment.adjust_model, _judge_models(step_data, results, adjustment))),
            "comparisons": adjust_p_values(plan, comparisons),
            "methods": describe_methods(step_data.cohort, results),
            "notes": [*results.notes, *list_caveats(step_data, plan)],
        }
    )


def build_step(*, plan: Plan, manifest: Manifest, **arguments: Any) -> Step:
    """Align the inputs of `score_step`, whose arguments it takes."""
    applied_plan = move_case_subgroups(plan, manifest).model_copy(
        update={"detection_limits": "keep_measured"}
    )
    return Step.build(plan=applied_plan, manifest=manifest, estimators=Estimators(), **arguments)


def _judge_models(step_data: Step, results: Results, adjustment: TrancheAdjustment) -> Iterator[ModelResult]:
    cohort, readings = step_data.cohort, step_data.all_readings
    judged = [entrant for entrant in step_data.entrants if entrant.step == step_data.step]
    criteria = judge_models(
        cohort,
        step_data.step,
        family=[readings[entrant.id] for entrant in judged if entrant.primary],
        others=[readings[entrant.id] for entrant in judged if not entrant.primary],
        get_nominal_level=adjustment.get_nominal_level,
    )
    for model in results.models:
        if model.id in readings:
            failures = cohort.assess_failures(readings[model.id])
            model = model.update_figures(
                criteria=criteria.get(model.id, []),
                over_failure_limit=failures.over_limit,
                failure_p=failures.p,
                imputation=failures.imputation,
                heterogeneity=compare_subgroups(cohort, model),
            )
            if model.binary:
                comparator = step_data.comparator if model.role == "model" else None
                entrant = next((entrant for entrant in step_data.entrants if entrant.id == model.id), None)
                model = model.update_figures(
                    serial=estimate_serial(cohort, readings[model.id], comparator, entrant),
                    subtypes=list(iterate_subtypes(cohort, readings[model.id], comparator)),
                    origin=estimate_origin(cohort, readings[model.id]),
                )
            hidden_counts = count_hidden(
                cohort, readings[model.id], step_data.hidden, has_rates=not model.revealing_calls
            )
            model = model.model_copy(update={"hidden_counts": hidden_counts})
        # Such calls answer no part of the primary question, with or without a comparator.
        if (
            cohort.plan.primary_measure == "sensitivity_at_specificity"
            and model.confirmatory
            and (reason := _explain_exploratory(cohort.plan, model))
        ):
            model = model.model_copy(update={"confirmatory": False, "exploratory_reason": reason})
        yield model


def _qualify_comparison(step_data: Step, results: Results, comparison: Comparison) -> Comparison:
    readings = step_data.all_readings
    if comparison.a not in readings:
        return comparison
    if comparison.confirmatory and (
        reason := _explain_exploratory(results.plan, results.model(comparison.a))
    ):
        comparison = comparison.model_copy(update={"confirmatory": False, "exploratory_reason": reason})
    if (
        step_data.cohort.is_matched
        and results.plan.primary_auc is None
        and comparison.contrasts[0].measure == "auc"
    ):
        comparison = comparison.model_copy(update={"needs_adjusted": True})
    return add_failure_analysis(step_data.cohort, comparison, readings[comparison.a], readings[comparison.b])


def _explain_exploratory(plan: Plan, model: ModelResult) -> str | None:
    if model.has_scores or model.binary is None:
        return None
    return explain_unplanned_calls(plan, model.binary.primary.specificity)
