"""The methods text, generated from the plan."""

from collections.abc import Iterator

from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import PlanVersion
from studyvault.display import Paragraph, Section, Table
from studyvault.display.fields import format_choice, tabulate_settings
from studyvault.display.numbers import format_count, format_share
from studyvault.records.plan import Plan

VERSION_1_NOTE = (
    "That describes the current scoring method. This study has results from version 1, which did not divide the "
    "error rate between the steps, and did not require a verdict to hold with failed assays at the median score."
)


def describe_plan(viewer: Viewer) -> tuple[Section, Section]:
    """Return the methods section, and an appendix with every setting."""
    study = viewer.study
    blind_version = study.plans.filter(blind=True).last()
    version = blind_version or study.plans.latest("number")
    timing = (
        "before the statistician had seen any outcome or result"
        if blind_version
        else "after a statistician had seen outcomes of these subjects, so every result is exploratory"
    )
    opening = (
        f"{format_count(study.teams.count(), 'team')} took part. "
        f"The analysis plan (version {version.number}) was signed on "
        f"{version.entry.time:%Y-%m-%d}, {timing}. A coordinator held the outcomes, each team knew specimens only by "
        "its own random codes, and every release took the signatures of both coordinator and statistician."
    )
    settings = version.settings
    if settings.has_power_claim:
        settings = settings.model_copy(update={"size_basis": "Superseded: see Study size and power."})
    rows = [
        [title, name, value]
        for title, pairs in tabulate_settings(settings, settings.outcome)
        for name, value in pairs
    ]
    paragraphs = [
        opening,
        " ".join(_describe_steps(version.settings)),
        " ".join(_describe_statistics(version.settings)),
    ]
    # Blind readers get this too, so it does not depend on whether the results were scored again.
    if study.results.filter(method_version=1).exists():
        paragraphs.append(VERSION_1_NOTE)
    table = Table(
        caption="The plan's settings",
        columns=["Part", "Setting", "Value"],
        rows=rows,
        note=_describe_unsigned_settings(version),
    )
    prose = Section(title="Methods", blocks=[Paragraph(text=text) for text in paragraphs])
    return prose, Section(title="The signed plan", blocks=[table])


def _describe_unsigned_settings(version: PlanVersion) -> str:
    titles = [field.title or name for name, field in Plan.model_fields.items() if name not in version.content]
    if not titles:
        return ""
    return f"These settings did not exist when the plan was signed, and have their defaults: {'; '.join(titles)}."


def _describe_steps(plan: Plan) -> Iterator[str]:
    if plan.step1:
        registered = ", having registered it before receiving its codes" if plan.require_registration else ""
        yield f"In Step 1 each team locked the predictions of an established model for all specimens{registered}."
    if plan.step2:
        strata = f", stratified by {', '.join(map(format_choice, plan.strata))}" if plan.strata else ""
        part = f"{format_share(plan.training_fraction)} of subjects, drawn once by the system{strata},"
        if plan.split_by != "random":
            part = f"the {plan.split_by} {' and '.join(plan.training_cohorts)}"
        yield f"In Step 2 the outcomes of {part} were released for training, and each team locked a model for the rest."
    yield "Teams saw no result until every planned step had closed. Step 3, on unblinded data, is exploratory."


def _describe_statistics(plan: Plan) -> Iterator[str]:
    names = {
        "sensitivity_at_specificity": f"sensitivity at {format_share(plan.target_specificity)} specificity"
    }
    measures = [names.get(name, format_choice(name)) for name in plan.measures]
    primary = names.get(plan.primary_measure, format_choice(plan.primary_measure))
    if plan.primary_measure == "auc" and plan.primary_auc:
        primary = f"the {plan.primary_auc} AUC"
    if plan.outcome == "survival":
        measures, primary = ["the C-index", "the hazard ratio of the locked score"], "the C-index"
    if plan.absolute_risk:
        measures += ["the time-dependent AUC", "and for risks the Brier score, calibration and net benefit"]
        primary = "the time-dependent AUC" if plan.primary_c == "horizon_auc" else primary
    yield f"The measures were {', '.join(measures)}, with {format_share(plan.level)} confidence intervals."
    if plan.weighted:
        yield "Figures were weighted by the inverse of each subject's probability of being sampled."
    if plan.primary_subtype_column:
        levels = " or ".join(plan.primary_subtype_levels)
        yield f"Only cases whose {plan.primary_subtype_column} was {levels} were primary."
    if plan.outcome == "binary" and (plan.time_windows or plan.primary_control_group):
        cases = (
            f"cases diagnosed within {plan.time_windows[0]} days of the draw"
            if plan.time_windows
            else "all cases"
        )
        controls = (
            f"the “{plan.primary_control_group}” controls" if plan.primary_control_group else "all controls"
        )
        yield f"The primary analysis set {cases} against {controls}."
    if plan.comparator_name and "comparator" in plan.comparisons:
        adjustment = (
            "with Holm's adjustment across teams"
            if plan.multiplicity == "holm"
            else "with no adjustment across teams"
        )
        yield (
            f"Each team's primary hypothesis compared its model with {plan.comparator_name} on {primary}, "
            f"at a significance level of {plan.alpha:g}, {adjustment}."
        )
    if plan.step1 and plan.step2:
        yield f"Step 1 had {format_share(plan.get_alpha_share(1))} of the planned error rate, and Step 2 had the rest."
    yield (
        "Figures left out failed assays, which were counted. A favourable verdict also had to hold with each failure "
        f"at the model's median score, or in the worst case if more than {format_share(plan.failure_limit)} of a class "
        "failed or failure depended on the outcome. Each step's results name the method behind every figure."
    )
