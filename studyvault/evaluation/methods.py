"""The methods behind a set of results, in the words that are stored with them."""

from collections.abc import Iterator

from studyvault.evaluation.binary.methods import list_methods as list_binary_methods
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.results import Results
from studyvault.evaluation.survival.methods import list_methods as list_survival_methods


def describe_methods(cohort: Cohort, results: Results) -> dict[str, str]:
    plan, share = cohort.plan, cohort.plan.get_alpha_share(results.step)
    if cohort.survival:
        methods = dict(list_survival_methods(plan, repeated=results.repeated_subjects))
    else:
        has_set_clusters = cohort.clusters is not cohort.subjects
        methods = dict(
            list_binary_methods(
                plan,
                repeated=results.repeated_subjects or has_set_clusters,
                pooled=results.pooled is not None,
                adjusted=bool(cohort.adjustment_columns),
            )
        )
        if has_set_clusters:
            methods["Matched sets"] = "Intervals, tests and folds take each matched set as one unit."
    methods |= _list_design_methods(cohort)
    multiplicity = (
        "Holm, over the teams' primary hypotheses, over their success criteria, and over the pairs of models."
        if plan.multiplicity == "holm"
        else "No adjustment for the number of teams."
    )
    return methods | {
        "Multiplicity": multiplicity + f" This step has {share:.4g} of each error rate." * (share < 1),
        "Failed assays": "Figures are on the scored specimens. A favourable verdict must also hold with each "
        "failure at the model's median score, or as a negative call. It must hold in the worst case where "
        "failures exceed the limit, or depend on outcome (Fisher's p under 0.05, or under 0.25 if only "
        "one class has any).",
        "Detection limits": "Values beyond a limit tie past all others. Measured values keep their ranks.",
    }


def _list_design_methods(cohort: Cohort) -> Iterator[tuple[str, str]]:
    plan = cohort.plan
    if plan.weighted:
        yield (
            "Sampling weights",
            "Each specimen counts by its weight. Variances are by influence functions, summed by subject, and the "
            "intervals above use effective sample sizes. They replace the tests above: two AUCs, Cs or rates are "
            "compared by their paired influence values, and two sensitivities at a specificity by each side's own "
            "draws. An adjusted AUC, and the fit and cross-validation of a pooled model, are not weighted.",
        )
    if cohort.draw_times is not None:
        yield (
            "Serial draws",
            "Rates per subject take Clopper-Pearson intervals, and the median lead time an interval from order "
            "statistics. The single threshold is on the comparator, on the draws that have both results. The gain's "
            "interval is from its standard deviation over resamples of subjects, each with its own cuts.",
        )
    if cohort.entry is not None:
        yield (
            "Delayed entry",
            "A subject is at risk from entry. Variances are by influence functions, and tests by Wald.",
        )
    if cohort.survival and 2 in cohort.causes:
        yield (
            "Competing events",
            "Aalen-Johansen cumulative incidence. C and hazard ratios treat them as censorings.",
        )
    if plan.absolute_risk:
        yield (
            "Absolute risk",
            "Cumulative cases against dynamic controls, who include those with a competing event, weighted by the "
            "inverse Kaplan-Meier probability of being under observation. Influence-function variances. The slope is "
            "from a Cox model (Fine-Gray with competing events) on log(-log(1 - risk)), censored at the horizon.",
        )
