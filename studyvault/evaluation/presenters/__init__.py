"""Results in words, tables and charts."""

from studyvault.display import Section
from studyvault.evaluation.presenters import (
    absolute_risk,
    accuracy,
    comparisons,
    conduct,
    generalisation,
    optional_analyses,
    pooled,
    serial,
    subtypes,
    survival,
    tranches,
)
from studyvault.evaluation.presenters.formatting import ResultsFormatter
from studyvault.evaluation.presenters.summary import describe_summary
from studyvault.evaluation.results import Results

__all__ = ["describe", "describe_summary"]


def describe(results: Results, *, in_study: bool = True) -> list[Section]:
    """`in_study` is false for the markers of a plain file, which has no steps, teams or locks."""
    formatter = ResultsFormatter(results, in_study)
    parts = {
        **(
            {"Prognosis": survival.describe_primary}
            if formatter.is_survival
            else {"Accuracy": accuracy.describe_primary}
        ),
        "From training to validation": generalisation.describe_generalisation,
        "Tranches": tranches.describe_tranches,
        "Success criteria": accuracy.describe_criteria,
        "The pooled model": pooled.describe_pooled_model,
        "Comparisons": comparisons.describe_comparisons,
        "Serial draws": serial.describe_serial,
        "Case subtypes": subtypes.describe_subtypes,
        "Tissue of origin": subtypes.describe_origins,
        "Absolute risk": absolute_risk.describe_absolute_risk,
        "Risk groups": survival.describe_risk_groups,
        "Other groups": survival.describe_groups if formatter.is_survival else accuracy.describe_groups,
        "Differences between subgroups": comparisons.describe_heterogeneity,
        "Specimens without a result": conduct.describe_unscored,
        "The locks": conduct.describe_locks,
        "Changes by the teams": conduct.describe_changes,
        "Further analyses": optional_analyses.describe_analyses,
        "Methods": conduct.describe_methods,
    }
    return [
        Section(title=f"Step {results.step}: {title.lower()}" if in_study else title, blocks=blocks)
        for title, part in parts.items()
        if (blocks := list(part(formatter)))
    ]
