"""The methods that are particular to a case-control outcome."""

from collections.abc import Iterator

from studyvault.evaluation.binary.pooling import MAX_MISSING_SHARE
from studyvault.records.plan import Plan

SETTING_DESCRIPTIONS = {
    "envelope": "The interval is the envelope of the logit and Newcombe score intervals.",
    "wald": "Wald interval.",
    "strata": "Each case is ranked among the controls of its stratum or matched set",
    "linear": "Each case is ranked among the controls in its band of a linear model fitted to the controls' ranks "
    "(for sensitivity, among a linear model's residuals)",
}


def list_methods(plan: Plan, *, repeated: bool, pooled: bool, adjusted: bool) -> Iterator[tuple[str, str]]:
    variance, size = ("Obuchowski", ", on the effective number of specimens") if repeated else ("DeLong", "")
    yield "Sensitivity and specificity", f"Clopper-Pearson intervals{size}."
    yield (
        "AUC",
        f"Mann-Whitney, with ties counting half. {variance} variance. {SETTING_DESCRIPTIONS[plan.auc_interval]}",
    )
    yield (
        "Sensitivity at a specificity",
        "The cut is a control's score, and positive is strictly beyond it. The interval draws the cut's "
        "rank among the controls from its binomial distribution, then a sensitivity from its Beta distribution.",
    )
    if "partial_auc" in plan.measures:
        yield "Partial AUC", "Trapezoids, standardised by McClish. Clopper-Pearson on the effective cases."
    yield (
        "Comparisons",
        f"AUCs: paired {variance}, and a finding needs the interval of the difference to exclude 0 as well. "
        "Sensitivities at a specificity: both are interpolated along ties, and the "
        "difference must pass a paired bootstrap test and one from the two sides' own intervals (MOVER). Calls "
        "against a score: the same, with the score read at the specificity of the calls. Calls against calls: "
        "exact McNemar, in cases and controls apart.",
    )
    if plan.primary_control_group:
        yield "Control groups", f"Fisher's exact test against the primary controls{size}."
    if adjusted:
        yield (
            "Adjusted accuracy",
            f"{SETTING_DESCRIPTIONS[plan.adjustment if plan.adjust_for else 'strata']}. "
            "Specimens without the covariate, or without the other class in their stratum, are left out. "
            "Intervals and paired tests are by bootstrap.",
        )
    if plan.prevalence:
        yield "Predictive values", "Bayes' rule, with intervals from the two rates'. Cuts count as fixed."
    if plan.calibration:
        yield "Calibration", "Logistic recalibration, offset for case-control sampling."
    if pooled:
        yield (
            "Pooled model",
            f"Firth logistic regression on log markers that at most {MAX_MISSING_SHARE:.0%} "
            "of each class lack. "
            f"Forward selection by AIC on all cases, then one fit a window. {plan.pooled_folds} stratified "
            "folds of subjects.",
        )
