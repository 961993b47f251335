"""The test that a model is equally accurate in the subgroups of a column."""

from analysis.accuracy.heterogeneity import compute_heterogeneity
from studyvault.evaluation.cohort import MISSING_LEVEL, Cohort
from studyvault.evaluation.results import Estimate, Heterogeneity, Judged, ModelResult


def compare_subgroups(cohort: Cohort, model: ModelResult) -> list[Heterogeneity]:
    """Scores are compared on the AUC or the primary C, and calls on both of their rates."""
    plan, tests = cohort.plan, []
    groups = {
        group.label: group
        for figures in (model.binary, model.survival)
        if figures
        for group in figures.subgroups
    }
    measures: list[Judged] = [plan.primary_c if cohort.survival else "auc"] if model.has_scores else []
    measures += ["sensitivity", "specificity"] if model.has_calls else []
    for subgroup in plan.subgroups:
        if not isinstance(levels := cohort.split_rows(subgroup, cohort.primary), str):
            members = [groups[f"{subgroup.column}: {level}"] for level in levels if level != MISSING_LEVEL]
            tests += [
                _test_estimates(
                    subgroup.column, measure, [getattr(member, measure) for member in members], plan.level
                )
                for measure in measures
            ]
    return tests


def _test_estimates(column: str, measure: Judged, estimates: list[Estimate], level: float) -> Heterogeneity:
    known = [
        (item.value, (item.low, item.high))
        for item in estimates
        if item.value is not None and item.low is not None and item.high is not None
    ]
    if len(known) < 2:
        return Heterogeneity(
            column=column, measure=measure, reason="fewer than two subgroups have an interval"
        )
    q, p = compute_heterogeneity([value for value, _ in known], [ci for _, ci in known], level)
    return Heterogeneity(column=column, measure=measure, chi_square=q, df=len(known) - 1, p=p)
