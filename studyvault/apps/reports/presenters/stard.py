"""The STARD 2015 checklist (Bossuyt et al., BMJ 2015;351:h5527), abridged, with the answers that the record supplies."""

from studyvault.apps.reports.presenters.locked_models import list_locked_models
from studyvault.apps.reports.presenters.population import Population
from studyvault.apps.studies.entitlement import Viewer
from studyvault.display import Section, Table
from studyvault.evaluation import Results

ITEMS = {
    "1": "The title or abstract says that this is a study of diagnostic accuracy",
    "2": "A structured abstract",
    "3": "Background, and the test's intended use",
    "4": "Objectives and hypotheses",
    "5": "Whether data collection was planned before the tests were done",
    "6": "Eligibility criteria",
    "7": "How eligible participants were identified",
    "8": "Where and when they were identified",
    "9": "Whether they were a consecutive, random or convenience series",
    "10a": "The index test, in enough detail to repeat it",
    "10b": "The reference standard, likewise",
    "11": "Why that reference standard",
    "12a": "The index test's cut-offs, and whether they were fixed in advance",
    "12b": "The reference standard's cut-offs, likewise",
    "13a": "What the readers of the index test knew",
    "13b": "What the assessors of the reference standard knew",
    "14": "Methods for estimating and comparing accuracy",
    "15": "How indeterminate results were handled",
    "16": "How missing data were handled",
    "17": "Analyses of variability, planned and exploratory",
    "18": "The intended sample size, and how it was found",
    "19": "A diagram of the flow of participants",
    "20": "Their baseline characteristics",
    "21a": "Severity of disease in those who had it",
    "21b": "Other diagnoses in those who did not",
    "22": "The interval between index test and reference standard",
    "23": "Index test results against the reference standard",
    "24": "Estimates of accuracy, with their precision",
    "25": "Adverse events",
    "26": "Limitations and sources of bias",
    "27": "Implications for practice",
    "28": "Registration number and registry",
    "29": "Where the protocol can be found",
    "30": "Funding, and the funders' role",
}


def build_checklist(viewer: Viewer, population: Population | None, results: list[Results]) -> Section:
    answers: dict[str, str] = {}
    if viewer.study.plan:
        plan = viewer.study.plan.settings
        answers |= {
            "14": "See Methods, and each step's methods.",
            "15": "A team marked a failed assay with a reason before it locked. Figures leave such specimens out, "
            "and count them. See Methods for their effect on verdicts.",
            "16": "No figure uses an imputed result. A lock must give a result or a failure for every code.",
            "17": "The plan names "
            + (", ".join(group.column for group in plan.subgroups) or "no subgroups")
            + ". Every other analysis is labelled exploratory.",
            "29": "See The signed plan. It is also in the study's bundle.",
        }
        if plan.cases_needed or plan.controls_needed:
            answers["18"] = "See Study size and power."
        if plan.comparator_name and "comparator" in plan.comparisons:
            answers["4"] = (
                f"The primary hypotheses compare each team's model with {plan.comparator_name}. Add the objectives."
            )
    if population:
        answers["19"] = "See Specimens. Add the steps before the manifest, if it was made elsewhere."
        answers |= {"20": "See Specimens."} if population.columns else {}
    if results:
        models = list_locked_models(results)
        answers |= {
            "10a": "See Models and markers.",
            "12a": "Each model's cut-off or calls were locked before it was scored. "
            "A cut at the target specificity comes from the controls.",
            "13a": f"{sum(model.blind for model in models)} of {len(models)} models were locked by teams with no recorded "
            "exposure to the outcomes on which they were scored. See Timeline.",
            "24": "See Planned results.",
        }
        if any(model.has_calls for model in models):
            answers["23"] = "The counts are beside each sensitivity and specificity, under Planned results."
        if results[0].plan.outcome == "binary" and results[0].plan.time_windows:
            answers["22"] = "Cases are reported by days from draw to diagnosis, under Planned results."
    rows = [[number, item, answers.get(number, "For the authors.")] for number, item in ITEMS.items()]
    table = Table(caption="What the record supplies", columns=["Item", "Asks for", "Answer"], rows=rows)
    return Section(title="STARD 2015 checklist", blocks=[table])
