"""What a comparison must withstand before its p counts: failed assays, and calls at an unplanned specificity."""

from studyvault.display import numbers
from studyvault.evaluation.binary.contrasts import iterate_contrasts
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Comparison, Estimate
from studyvault.evaluation.survival import model as survival
from studyvault.records.plan import Plan

# Calls within this factor of the planned false-positive rate test the planned hypothesis.
FALSE_POSITIVE_FACTOR = 2


def add_failure_analysis(cohort: Cohort, comparison: Comparison, a: Readings, b: Readings) -> Comparison:
    """Repeat the deciding contrast with the failed assays of the side that it favours put back."""
    difference = comparison.contrasts[0].difference.value
    if not difference:
        return comparison
    favoured, other = (a, b) if difference > 0 else (b, a)
    imputation = cohort.assess_failures(favoured).imputation
    if imputation is None or not (cohort.primary & favoured.due & ~favoured.complete & other.scored).any():
        return comparison
    alternative = comparison.get_alternative(cohort.plan)
    if cohort.survival and imputation == "worst_case":
        contrast = survival.contrast_worst_case(cohort, a, b, favoured, alternative)
    else:
        pair = [cohort.impute(side, imputation) if side is favoured else side for side in (a, b)]
        compare = survival.iterate_contrasts if cohort.survival else iterate_contrasts
        contrast = next(compare(cohort, pair[0], pair[1], cohort.primary, alternative))
    return comparison.model_copy(update={"imputation": imputation, "with_failures": contrast})


def explain_unplanned_calls(plan: Plan, specificity: Estimate) -> str | None:
    """Why calls with this `specificity` do not test the plan's hypothesis, or None if they do.

    ROC curves can cross, so a team that chose its specificity could otherwise choose its verdict.
    """
    if plan.primary_auc == "adjusted":
        return "calls give no adjusted AUC"
    if specificity.value is None or specificity.low is None or specificity.high is None:
        return None
    target = plan.target_specificity
    ratio = round((1 - specificity.value) / (1 - target), 9)
    if (
        1 / FALSE_POSITIVE_FACTOR <= ratio <= FALSE_POSITIVE_FACTOR
        or specificity.low <= target <= specificity.high
    ):
        return None
    return (
        f"calls at {numbers.format_percent(specificity.value)} specificity, "
        f"far from the planned {numbers.format_share(target)}"
    )
