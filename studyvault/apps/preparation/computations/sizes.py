"""Answer a size question, and check that the answer applies to a plan."""

from dataclasses import asdict
from math import ceil

from studyvault.apps.preparation.documents.sizes import (
    CutoffQuestion,
    GainQuestion,
    Question,
    SensitivityQuestion,
    Size,
)
from studyvault.display.numbers import format_count, format_number
from studyvault.errors import Refusal
from studyvault.protocol.feasibility.power import (
    get_comparison_error_rate,
    get_criterion_error_rate,
    uses_matched_sets,
)
from studyvault.records.plan import Plan
lazy from analysis.design.power import compute_min_controls
lazy from analysis.design.size import size_for_auc_gain, size_for_cutoff, size_for_sensitivity
lazy from analysis.design.size_search import StudySize
lazy from studyvault.apps.preparation.computations.tranche_sizes import compute_tranche_size


def compute_size(question: Question) -> Size:
    try:
        fields = asdict(_compute_study_size(question))
    except ValueError as error:
        raise Refusal(
            f"No size can be given: {error}.", code="size_not_computable", cause=str(error)
        ) from None
    size = Size.model_validate({name: fields[name] for name in Size.model_fields.keys() - {"tranches"}})
    if question.tranche_fractions:
        return size.model_copy(update={"tranches": compute_tranche_size(question, size)})
    return size


def _compute_study_size(question: Question) -> StudySize:
    options = question.model_dump(
        include={"power", "training_fraction", "controls_per_case", "sd_ratio", "matched"}
    )
    options["level"] = 1 - question.error_rate
    if isinstance(question, CutoffQuestion):
        false_positive_rates = 1 - question.least_specificity, 1 - question.hoped_specificity
        return size_for_cutoff(
            (question.least_sensitivity, question.hoped_sensitivity), false_positive_rates, **options
        )
    if isinstance(question, SensitivityQuestion):
        rates = question.least_sensitivity, question.hoped_sensitivity
        if question.training_fraction and question.alpha_share and question.alpha_share < 1:
            # Step 1 scores every control, but may have the smaller share of the error rate.
            step1_error_rate = question.error_rate * (1 - question.alpha_share) / question.alpha_share
            step1_controls = compute_min_controls(question.specificity, step1_error_rate)
            options["min_controls"] = ceil(step1_controls * (1 - question.training_fraction))
        return size_for_sensitivity(rates, question.specificity, **options)
    return size_for_auc_gain(
        (question.comparator_auc, question.hoped_auc), correlation=question.correlation, **options
    )


def check_size_applies(question: Question, plan: Plan, team_count: int) -> None:
    """Refuse a size that was computed for a less strict test than the one that `plan` specifies."""
    get_error_rate = get_criterion_error_rate
    if isinstance(question, GainQuestion):
        get_error_rate = get_comparison_error_rate
        if not (plan.comparator_name and "comparator" in plan.comparisons and plan.primary_measure == "auc"):
            raise Refusal(
                "This size is for an AUC gain, and the plan does not compare AUCs with a comparator's.",
                code="plan_has_no_auc_comparison",
            )
        if uses_matched_sets(plan) and not question.matched:
            raise Refusal(
                "The plan's AUC is adjusted for matched sets. Work the size out again for matched sets.",
                code="size_ignores_matched_sets",
            )
    step, team_count = 2 if plan.step2 else 1, max(1, team_count, plan.planned_teams or 0)
    error_rate = get_error_rate(plan, step, team_count)
    if error_rate < question.error_rate:
        raise Refusal(
            f"This size assumes a one-sided error rate of {format_number(question.error_rate, 3)}. With "
            f"{format_count(team_count, 'team')} and a share of {plan.get_alpha_share(step):g} for Step {step}, "
            f"the plan leaves {format_number(error_rate, 3)}. "
            "Work the size out again with the plan's level, teams and share.",
            code="size_error_rate_too_high",
            assumed=question.error_rate,
            available=error_rate,
            team_count=team_count,
            step=step,
        )
