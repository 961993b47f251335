"""The intended size and the current power of a study, for its report and for the preview of an amendment."""

from collections.abc import Iterator

import numpy as np

from studyvault.apps.preparation.selectors.sizes import restore_assumptions
from studyvault.apps.studies import analyses, gate
from studyvault.apps.studies.actions.changes.amendment import ManifestAmendment, PlanAmendment
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.selectors import design, results
from studyvault.display import Block, Paragraph, Section
from studyvault.protocol.feasibility.assessment import describe_assumptions, describe_power
from studyvault.protocol.feasibility.power import estimate_power
from studyvault.protocol.feasibility.sizes import CountRange, StepSize
from studyvault.records.manifest import Manifest, Outline
from studyvault.records.plan import Plan
from studyvault.records.release import Split
lazy from studyvault.evaluation.cohort import Cohort


def describe_size_and_power(viewer: Viewer) -> Iterator[Section]:
    study = viewer.study
    plan = restore_assumptions(study, analyses.list_plans_in_force(study)[0][1])
    intended_sizes = [
        f"{size:,} {name}"
        for name, size in (("cases", plan.cases_needed), ("controls", plan.controls_needed))
        if size
    ]
    if not (intended_sizes or plan.has_power_claim or describe_assumptions(plan)):
        return
    blocks: list[Block] = []
    if intended_sizes:
        blocks.append(
            Paragraph(text=f"The intended size of the primary analysis was {' and '.join(intended_sizes)}.")
        )
    if viewer.holds_outcomes or viewer.is_unblinded:
        sizes = list(
            _count_from_manifest(viewer, plan) if viewer.holds_outcomes else _count_from_results(viewer)
        )
        team_count = max(1, study.teams.count())
        power = [estimate for size in sizes for estimate in estimate_power(plan, size, team_count)]
        blocks += describe_power(plan, sizes, power, team_count)
        if study.results.filter(method_version=1).exists():
            blocks.append(Paragraph(text="This is the power of the current scoring method.", tone="note"))
    else:
        text = (
            "The power on this manifest would tell how many cases it has, so only the full report gives it."
        )
        blocks += [*describe_assumptions(plan), Paragraph(text=text, tone="note")]
    yield Section(title="Study size and power", blocks=blocks)


def _count_from_manifest(viewer: Viewer, plan: Plan) -> Iterator[StepSize]:
    study = viewer.study
    assert study.manifest is not None
    manifest = gate.load_document(Manifest, viewer.user, study.manifest.file_id, "report")
    excluded: dict[int, set[str]] = {1: set()} if plan.step1 else {}
    if plan.step2 and study.split_id:
        excluded[2] = set(gate.load_document(Split, viewer.user, study.split_id, "report").specimens)
    for step, specimens in excluded.items():
        cohort = Cohort(
            manifest, plan, np.array([specimen not in specimens for specimen in manifest.specimens])
        )
        groups = cohort.primary_cases, cohort.primary_controls, cohort.cases
        yield _create_step_size(step, *map(cohort.count_subjects, groups))


def _count_from_results(viewer: Viewer) -> Iterator[StepSize]:
    """Count from the results, for an unblinded investigator, who cannot open the manifest."""
    for run in analyses.list_main_results(viewer.study):
        if run.step < 3 and run.file_id:
            groups = results.read_result(viewer.user, run).groups
            cases = [group.subjects for group in groups if group.kind in ("window", "no_window")]
            controls = next(group.subjects for group in groups if group.kind == "control_group")
            yield _create_step_size(run.step, cases[0], controls, sum(cases))


def _create_step_size(step: int, cases: int, controls: int, all_cases: int) -> StepSize:
    return StepSize(
        step=step,
        cases=CountRange.from_count(cases),
        controls=CountRange.from_count(controls),
        all_cases=CountRange.from_count(all_cases),
    )


def describe_amended_power(viewer: Viewer, proposal: Proposal) -> list[Section]:
    """Describe the power that the study would have under `proposal`, for the staff who sign it."""
    user, study = viewer.user, viewer.study
    if not viewer.is_staff or proposal.state != Proposal.State.OPEN:
        return []
    if proposal.kind == PlanAmendment.kind:
        return design.get_assessment(user, study, Plan.model_validate(proposal.facts["plan"])).sections
    if proposal.kind == ManifestAmendment.kind:
        outline = gate.load_document(Outline, user, proposal.files["outline"], "review")
        _, main_plan = analyses.list_plans_in_force(study)[0]
        return design.get_assessment(user, study, main_plan, outline).sections
    return []
