"""What a signer is shown. A signing page and its API route both render the sections from this module."""

from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_exposed_statisticians
from studyvault.apps.studies.models import Draft, Proposal
from studyvault.apps.studies.permissions import is_model_to_data, require_signed_plan
from studyvault.apps.studies.selectors import design, drafts
from studyvault.apps.studies.selectors.locks import list_draft_departures
from studyvault.apps.studies.selectors.restore_details import get_restore_warning
from studyvault.apps.studies.selectors.reviews import Review
from studyvault.apps.studies.signatures import Statement
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.fields import tabulate_settings
from studyvault.records.model import Model
from studyvault.records.plan import Plan
from studyvault.records.release import LeakCheck, Note
from studyvault.web.common.presenters import (
    describe_file_preview,
    describe_outline,
    describe_settings,
    format_utc_time,
)


def describe_plan_statement(viewer: Viewer, statement: Statement) -> list[Section]:
    user, study = viewer.user, viewer.study
    assert study.manifest is not None
    plan = Plan.model_validate(statement.facts["plan"])
    warnings = [
        "It commits the study to this plan and this manifest, and draws the split, once and for all. After that, "
        "either changes only with two signatures. Every member will see the plan, and the outcomes will be open "
        "to you."
    ]
    if restore_warning := get_restore_warning(study):
        warnings.append(restore_warning)
    elif list_exposed_statisticians(study):
        warnings.append(
            "A statistician of this study has seen outcomes of these subjects in another study, so every result "
            "will be exploratory."
        )
    return [
        describe_outline(design.read_outline(user, study), f"The manifest, version {study.manifest.number}"),
        describe_settings("The plan", plan),
        *design.get_assessment(user, study, plan).sections,
        Section(title="What signing does", blocks=[_build_warning(text) for text in warnings]),
    ]


def describe_registration_statement(viewer: Viewer, model: Model | None = None) -> list[Section]:
    """`model` is None on the page, where the signer enters it in the form that they sign."""
    outcome = require_signed_plan(viewer.study).outcome
    warning = _build_warning(
        "A registration can be corrected only until your team has its codes, and the report shows any departure "
        "from it. The statistician sees it once Step 1 has closed."
    )
    model_sections = [describe_settings("Your Step 1 model", model, outcome)] if model else []
    return [*model_sections, Section(title="What signing does", blocks=[warning])]


def describe_lock_statement(viewer: Viewer, statement: Statement, draft: Draft) -> list[Section]:
    draft_request, report = drafts.read_draft(viewer.user, viewer.study, draft)
    assert draft_request.model is not None and report is not None
    sentences = ["There is no unlock. Every member will see that you locked."]
    if draft.step == 3:
        sentences.append(
            "The model is scored at once, as exploratory, and staff and everyone who has unblinded see the result."
        )
    else:
        if is_model_to_data(viewer.study, draft.step):
            sentences.append(
                "The site applies the package when the step closes. If it crashes, every assay counts as failed."
            )
        sentences.append("The statistician sees the predictions when the step closes.")
        sentences.append(
            "This is your team's first lock in the step, so it is the one that can be confirmatory."
            if statement.facts["number"] == 1
            else "Your team already has its primary lock, so this one is exploratory."
        )
    if restore_warning := get_restore_warning(viewer.study):
        sentences.append(restore_warning)
    if draft_request.attachment_names:
        sentences.append(f"Attached: {', '.join(draft_request.attachment_names)}.")
    return [
        describe_settings("The model", draft_request.model, require_signed_plan(viewer.study).outcome),
        describe_file_preview(draft_request.file_name, report, all_columns=True),
        *_describe_departures(viewer, draft),
        Section(title=f"Locking Step {draft.step}", blocks=[_build_warning(" ".join(sentences))]),
    ]


def describe_unblinding_statement(viewer: Viewer) -> list[Section]:
    warning = _build_warning(
        "If you sign, you see every outcome, every releasable column, all teams' marker values and the full "
        "results. That is permanent. No model that a team of yours later locks on these subjects can be "
        "confirmatory, in this study or a follow-on."
    )
    advice = (
        "The choice is yours alone: your teammates stay blind until they sign, and what you upload afterwards is "
        "hidden from them. To stay blind, do not sign."
    )
    if viewer.team:
        advice += " Your team can name an outside analyst to take the data in its place."
    return [Section(title="Unblinding", blocks=[warning, Paragraph(text=advice)])]


def describe_proposal(viewer: Viewer, proposal: Proposal, review: Review) -> list[Section]:
    """`review` must have been read for `viewer`: it is the only source of sealed content here."""
    change = CHANGES[proposal.kind]
    signed_clause = f", who signed it on {format_utc_time(proposal.signed.time)}" if proposal.signed else ""
    lines = [f"Proposed by {proposal.proposer.name}{signed_clause}."]
    if review.note:
        lines += _describe_note(proposal, review.note)
    if proposal.event == "stage.results_released" and proposal.is_prepared and not viewer.is_statistician:
        lines.append(
            "The summary is under embargo until it is released, so only the statistician previews it."
        )
    blocks: list[Block] = [
        _build_warning(f"{change.describe_effect(proposal)} It cannot be undone."),
        *(Paragraph(text=line) for line in lines),
    ]
    if "plan" in proposal.facts:
        blocks.append(_tabulate_plan_changes(proposal))
    return [
        Section(title=change.get_title(proposal), blocks=blocks),
        *([_describe_leak_check(review.leak_check)] if review.leak_check else []),
        *review.sections,
    ]


def _describe_departures(viewer: Viewer, draft: Draft) -> list[Section]:
    rows = [[item.field, item.registered, item.locked] for item in list_draft_departures(viewer, draft)]
    blocks: list[Block] = [
        _build_warning(
            "If you sign, the report shows each of these departures. To avoid that, change the draft."
        ),
        Table(caption="", columns=["Setting", "Registered", "In this lock"], rows=rows),
    ]
    return [Section(title="This model differs from your registration", blocks=blocks)] if rows else []


def _describe_note(proposal: Proposal, note: Note) -> list[str]:
    team_names = dict(proposal.study.teams.values_list("id", "name"))
    lines = [f"Reason: {note.reason}"] if note.reason else []
    lines += [
        f"{team_names[team_id]} is recorded as absent: {reason}" for team_id, reason in note.absent.items()
    ]
    if note.withheld:
        lines.append(f"Withheld: {', '.join(note.withheld)}.")
    return lines


def _describe_leak_check(leak_check: LeakCheck) -> Section:
    notes: list[Block] = [Paragraph(text=note, tone="warning") for note in leak_check.notes]
    if not leak_check.leaks:
        columns = ", ".join(leak_check.columns) or "no new column goes to blind people"
        return Section(
            title="Leak check", blocks=[Paragraph(text=f"Passed: {columns}.", tone="good"), *notes]
        )
    blocks: list[Block] = [
        Paragraph(text=f"The leak check stopped “{leak.column}”. {leak.message}", tone="serious")
        for leak in leak_check.leaks
    ]
    advice = (
        "Withdraw this proposal and prepare it again with the column withheld. Otherwise the statistician must "
        "sign a reason, which appears in the report."
    )
    return Section(title="Leak check", blocks=[*blocks, *notes, Paragraph(text=advice)])


def _tabulate_plan_changes(proposal: Proposal) -> Table:
    old_plan = proposal.study.plans.get(id=proposal.facts["basis"]["plan"]).settings
    new_plan = Plan.model_validate(proposal.facts["plan"])
    old_rows, new_rows = (
        [row for _, rows in tabulate_settings(plan) for row in rows] for plan in (old_plan, new_plan)
    )
    changed_rows = [
        [label, old_value, new_value]
        for (label, old_value), (_, new_value) in zip(old_rows, new_rows, strict=True)
        if old_value != new_value
    ]
    return Table(caption="What changes", columns=["Setting", "Before", "After"], rows=changed_rows)


def _build_warning(text: str) -> Paragraph:
    return Paragraph(text=text, tone="warning")
