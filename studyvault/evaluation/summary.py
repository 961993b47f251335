"""The blind-safe summary. Each field is copied by name, so nothing added to the results reaches it."""

from collections.abc import Callable, Sequence
from math import floor
from typing import Literal

from studyvault.evaluation.results import Judged, ModelResult, Results
from studyvault.evaluation.summary_figures import (
    EXTREME_COUNT,
    SummaryFigure,
    build_figure,
    count_unscored,
    get_primary_sizes,
)
from studyvault.records.base import Document, Record
from studyvault.records.plan import Plan

FailureState = Literal["within_limit", "over_limit", "withheld"]


class SummaryRow(Record):
    """`name` is the team's or the comparator's. A model's name is free text, and could carry outcomes.

    `failures` is None where no assay failed, and `confirmatory` where it would disclose a specificity.
    """

    name: str
    comparator: bool
    confirmatory: bool | None
    figures: list[SummaryFigure]
    failures: FailureState | None = None


class SummaryStep(Record):
    step: int
    level: float
    target_specificity: float
    measures: list[Judged]
    rows: list[SummaryRow]


class Summary(Document):
    steps: list[SummaryStep]


def blind_safe_summary(results: Sequence[Results]) -> Summary:
    return build_summary(results, _build_row)


def build_summary(
    results: Sequence[Results], build_row: Callable[[ModelResult, Results, Sequence[Judged]], SummaryRow]
) -> Summary:
    """Each team's one primary model a step, and the comparator.

    Secondary models, and Step 1 models scored again on the validation part, are left out: the difference
    between two near copies of a model gives away the specimens on which they differ.
    """
    steps = sorted(
        (step_results for step_results in results if step_results.step < 3),
        key=lambda step_results: step_results.step,
    )
    if len({step_results.step for step_results in steps}) < len(steps):
        raise ValueError("results must hold at most one result for each step")
    return Summary(
        steps=[
            SummaryStep(
                step=step_results.step,
                level=step_results.plan.level,
                target_specificity=step_results.plan.target_specificity,
                measures=list(_list_measures(step_results.plan)),
                rows=[
                    build_row(model, step_results, _list_measures(step_results.plan))
                    for model in step_results.models
                    if model.role == "comparator" or (model.primary and model.step == step_results.step)
                ],
            )
            for step_results in steps
        ]
    )


def _list_measures(plan: Plan) -> Sequence[Judged]:
    """No hazard ratio: it rests on more than ranks, so one huge score would make it tell that specimen's fate."""
    if plan.outcome == "survival":
        return plan.concordances
    return [*plan.measures, "adjusted_auc"] if plan.primary_auc else plan.measures


def _build_row(model: ModelResult, results: Results, measures: Sequence[Judged]) -> SummaryRow:
    is_comparator, failures = model.role == "comparator", _get_failure_state(model, results)
    # A team chooses which assays fail, and so could have a few specimens scored alone.
    if failures == "over_limit" and not is_comparator:
        model = model.model_copy(update={"revealing_calls": True, "revealing_scores": True})
    # A team learns how its package fared on the validation data only by unblinding.
    if results.plan.model_to_data and not is_comparator:
        failures = "withheld"
    # The status of calls follows their specificity.
    hides_status = (
        results.plan.primary_measure == "sensitivity_at_specificity"
        and model.binary is not None
        and not model.has_scores
        and (model.confirmatory or model.exploratory_reason is not None)
        and build_figure(model, results, "specificity").state != "shown"
    )
    return SummaryRow(
        name=model.name if is_comparator else model.team or "",
        comparator=is_comparator,
        confirmatory=None if hides_status else model.confirmatory,
        figures=[build_figure(model, results, measure) for measure in measures],
        failures=failures,
    )


def _get_failure_state(model: ModelResult, results: Results) -> FailureState | None:
    """A team knows which assays failed, so nothing here may say that they are all of one class."""
    unscored_count, limit = count_unscored(model), results.plan.failure_limit
    if not unscored_count:
        return None
    # This much is known without any outcome.
    if unscored_count > limit * sum(group.of for group in model.unscored):
        return "over_limit"
    allowed_counts = [floor(size * limit) for size in get_primary_sizes(results)]
    if model.revealing_denominators or any(
        allowed < 1 or 0 < unscored_count - allowed <= EXTREME_COUNT for allowed in allowed_counts
    ):
        return "withheld"
    return "over_limit" if model.figures.over_failure_limit else "within_limit"
