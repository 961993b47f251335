"""The methods as version 1 worded them, where the wording has since changed."""

from studyvault.evaluation.binary.methods import list_methods as list_binary_methods
from studyvault.evaluation.results import Results
from studyvault.evaluation.survival.methods import list_methods as list_survival_methods
from studyvault.records.plan import Plan

CHOICES = {
    "holm": "Holm, over the primary hypotheses and, apart from them, over the pairs of models.",
    "none": "No adjustment.",
    "tie_to_widest": "With several limits, so do all values beyond the widest.",
    "keep_measured": "Measured values keep their ranks.",
    "strata": "Each case is ranked among the controls of its stratum",
    "linear": "Each case is ranked among the residuals of a linear model fitted in controls",
}


def describe_methods(plan: Plan, results: Results) -> dict[str, str]:
    repeated = results.repeated_subjects
    common = {
        "Multiplicity": CHOICES[plan.multiplicity],
        "Detection limits": f"Values beyond a limit tie past all others. {CHOICES[plan.detection_limits]}",
    }
    if plan.outcome == "survival":
        return dict(list_survival_methods(plan, repeated=repeated)) | common
    methods = dict(
        list_binary_methods(plan, repeated=repeated, pooled=results.pooled is not None, adjusted=False)
    )
    methods["Sensitivity at a specificity"] = (
        "The cut is a control's score, and positive is strictly beyond it. Each resample of the controls "
        "gives a cut, and a sensitivity drawn from its Beta distribution."
    )
    methods["Comparisons"] = (
        f"AUCs: paired {'Obuchowski' if repeated else 'DeLong'}. Sensitivities at a specificity: the difference "
        "over its paired bootstrap SD, by Student's t. Calls against a score: the same, with the score read at "
        "the specificity of the calls. Calls against calls: exact McNemar, in cases and controls apart."
    )
    if plan.adjust_for:
        methods["Adjusted accuracy"] = (
            f"{CHOICES[plan.adjustment]}, afresh in each resample. Specimens without the covariate, or "
            "without the other class in their stratum, are left out."
        )
    return methods | common
