"""What a plan asks of a lock. It needs no outcome, so a team's check can state it before the team signs."""

from collections.abc import Iterator

from studyvault.display import numbers
from studyvault.evaluation.presenters.formatting import get_measure_name
from studyvault.evaluation.results import Judged
from studyvault.records.model import Predictions
from studyvault.records.plan import Plan


def get_minima(plan: Plan) -> dict[Judged, float]:
    """The least acceptable value of each measure that has a success criterion."""
    minima: dict[Judged, float | None] = {
        "adjusted_auc" if plan.primary_auc == "adjusted" else "auc": plan.minimum_auc,
        "sensitivity_at_specificity": plan.minimum_sensitivity_at_specificity,
        "sensitivity": plan.minimum_sensitivity,
        "specificity": plan.minimum_specificity,
        plan.primary_c: plan.minimum_c,
    }
    return {measure: minimum for measure, minimum in minima.items() if minimum is not None}


def explain_unanswerable(measure: Judged, *, has_scores: bool, has_calls: bool) -> str | None:
    """Why a model cannot answer the criterion on `measure`, or None if it can."""
    if measure in ("sensitivity", "specificity"):
        return None if has_calls else "the model has no cut-off or calls"
    return None if has_scores else "the model has no scores"


def describe_shortfalls(plan: Plan, predictions: Predictions) -> Iterator[str]:
    """What these predictions cannot achieve under the plan, whatever the outcomes are."""
    has_scores, has_calls = predictions.scores is not None, predictions.calls is not None
    for measure in get_minima(plan):
        if reason := explain_unanswerable(measure, has_scores=has_scores, has_calls=has_calls):
            name = get_measure_name(measure, plan.target_specificity)
            yield f"If you lock this, it will NOT meet the plan's success criterion “{name}”: {reason}."
    if plan.absolute_risk and not predictions.model.scores_are_risks:
        yield "The scores are not declared as risks, so they get no Brier score, calibration or decision curve."
    if predictions.histories and not predictions.reproduced:
        yield (
            "No formula or frozen model gives these scores, so the results will say that their use of later draws "
            "is UNCHECKED."
        )
    if predictions.origins:
        kind = "class probabilities" if predictions.origins.is_ranked else "one class for each code"
        yield f"The tissue of origin will be scored, from {kind}."
    elif plan.origin_classes:
        yield (
            "No tissue of origin will be scored. For that, add an “origin” column, or an “origin:CLASS” column of "
            f"probabilities for each class: {'; '.join(plan.origin_classes)}."
        )
    if not has_scores and plan.comparator_name is not None and "comparator" in plan.comparisons:
        condition = (
            "since the plan's primary measure is the adjusted AUC"
            if plan.primary_auc == "adjusted"
            else f"unless their specificity is close to the planned {numbers.format_share(plan.target_specificity)}"
        )
        yield f"Without scores, the test of these calls against the comparator is exploratory, {condition}."
