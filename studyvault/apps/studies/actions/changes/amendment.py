"""New versions of the manifest and of the plan. The old ones stay, and the split is never redrawn."""

from collections.abc import Sequence

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import analyses, gate, permissions, tranches
from studyvault.apps.studies.actions import manifests, plans, releases, scoring
from studyvault.apps.studies.actions.changes import disclosure
from studyvault.apps.studies.actions.proposals import open_proposal, require_reason
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import Change, Facts, Files
from studyvault.apps.studies.models import Draft, Proposal, Role, Stage, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors import design
from studyvault.apps.vault.actions import seal_file
from studyvault.display import Paragraph, Section, Table
from studyvault.errors import Refusal
from studyvault.protocol.amendment import list_changes
from studyvault.records.manifest import Identities, Manifest, Outline
from studyvault.records.plan import Plan, check_plan, check_stored_plan
from studyvault.records.release import Note

MAX_LISTED_CHANGES = 500
# The settings that decide which stages a study passes through.
_STAGE_SETTINGS = ("step1", "step2", "require_registration", "model_to_data")


class ManifestAmendment(Change):
    kind = "manifest"

    def get_title(self, proposal: Proposal) -> str:
        return "Amend the manifest"

    def describe_effect(self, proposal: Proposal) -> str:
        return (
            "The new version replaces the manifest, and results are computed again. The old version and its "
            "results stay on record. Teams get a corrected release only where a value that they hold has changed."
        )

    def get_basis(self, study: Study) -> Facts:
        # A look changes what each team holds, and so which corrections it is due.
        looks = {"looks": len(tranches.list_looks(study))} if tranches.has_tranches(study) else {}
        return super().get_basis(study) | looks

    def prepare_files(self, job: Job, proposal: Proposal) -> Files:
        study = proposal.study
        assert study.manifest is not None
        old_manifest = gate.load_document(Manifest, job, study.manifest.file_id, "amend")
        new_manifest = gate.load_document(Manifest, job, proposal.files["manifest"], "amend")
        identities = gate.load_document(Identities, job, study.manifest.identities, "amend")
        sections = [_describe_cell_changes(list_changes(old_manifest, new_manifest, identities))]
        files: Files = {}
        if last_release := study.releases.filter(step__lt=3).last():
            files, step_sections = releases.build_step_release(
                job, proposal, new_manifest, last_release.step or 1
            )
            sections += step_sections
        if study.stage == Stage.STEP3:
            full_data_files, full_data_sections = releases.build_full_data(job, study, new_manifest)
            files |= full_data_files
            sections += full_data_sections
        if corrections := disclosure.build_corrections(job, study, new_manifest):
            text = "Each person who had one gets those specimens' outcomes again, as they now stand."
            sections.append(
                Section(title="Emergency unblindings", blocks=[Paragraph(text=text, tone="warning")])
            )
        return files | corrections | releases.seal_preview(study, sections)

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        manifests.add_manifest_version(study, entry)
        releases.apply_releases(study, entry)
        disclosure.release_corrections(study, entry)
        scoring.score_closed_steps(study)
        return {}


def _describe_cell_changes(cell_changes: Sequence[Sequence[str]]) -> Section:
    if not cell_changes:
        return Section(title="The amendment", blocks=[Paragraph(text="No value changes.")])
    table = Table(
        caption="What changes",
        columns=["Source ID", "Column", "Before", "After"],
        rows=[list(change) for change in cell_changes[:MAX_LISTED_CHANGES]],
        note=f"{len(cell_changes):,} in all.",
    )
    return Section(title="The amendment", blocks=[table])


@action("propose_manifest")
def propose_manifest(
    *, user: User, study: Study, draft: Draft, reason: str, withheld: Sequence[str] = ()
) -> Proposal:
    """To withdraw a subject, leave their rows out of the new version."""
    require_member(user, study, Role.COORDINATOR)
    permissions.require_signed_plan(study)
    files = manifests.get_manifest_files(study, draft)
    outline = gate.load_document(Outline, user, files["outline"], "amend")
    for _, plan in analyses.list_plans_in_force(study):
        check_stored_plan(plan, outline)
    note = Note(reason=require_reason(reason), withheld=sorted(set(withheld)))

    def get_terms() -> tuple[str, Facts]:
        if study.manifest is None or draft.basis != study.manifest.file_id:
            raise Refusal(
                "This upload was not checked against the current manifest. Check it again.",
                code="manifest_draft_outdated",
            )
        return "manifest.amended", {}

    files["note"] = seal_file(note, study_id=study.id, kind="note")
    return open_proposal(ManifestAmendment(), user, study, get_terms, files)


class PlanAmendment(Change):
    kind = "plan"
    needs_preparation = False

    def get_title(self, proposal: Proposal) -> str:
        return "Amend the plan"

    def describe_effect(self, proposal: Proposal) -> str:
        return (
            "Every member sees the new plan. If a statistician has already seen an outcome or a result, "
            "the earlier plan stays the confirmatory one, and results under the new one are exploratory."
        )

    def get_countersigner_roles(self, proposal: Proposal) -> set[str]:
        return {Role.COORDINATOR}

    def check_allowed(self, study: Study, facts: Facts) -> None:
        super().check_allowed(study, facts)
        old_plan, new_plan = permissions.require_signed_plan(study), Plan.model_validate(facts["plan"])
        if old_plan.reset_deprecated_settings() == new_plan.reset_deprecated_settings():
            raise Refusal("This is the plan that is already signed.", code="plan_unchanged")
        if old_plan.get_split_settings() != new_plan.get_split_settings():
            raise Refusal(
                "The split and any tranches were sealed with the first plan, so their settings cannot change.",
                code="split_settings_fixed",
            )
        is_scored = (
            study.results.exists() or study.proposals.filter(kind=tranches.LOOK_PROPOSAL_KIND).exists()
        )
        if is_scored and not plans.get_exposure_facts(study)["statisticians_exposed"]:
            # A second blind plan would give one step two confirmatory results.
            raise Refusal(
                "A step or a tranche has been scored under the signed plan, so that plan stays the confirmatory one. "
                "Read its results first. An amendment is then exploratory.",
                code="confirmatory_plan_scored",
            )
        if all(getattr(old_plan, name) == getattr(new_plan, name) for name in _STAGE_SETTINGS):
            return
        if study.stage > Stage.SETUP or plans.get_exposure_facts(study)["statisticians_exposed"]:
            raise Refusal(
                "Which steps run, registration and model to data cannot change once a step has opened "
                "or the statistician has seen outcomes.",
                code="workflow_settings_fixed",
            )

    def get_added_facts(self, study: Study) -> Facts:
        return plans.get_exposure_facts(study)

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        plans.add_plan_version(study, entry)
        scoring.score_closed_steps(study)
        return {}


@action("propose_plan")
def propose_plan(*, user: User, study: Study, plan: Plan, reason: str) -> Proposal:
    require_member(user, study, Role.STATISTICIAN)
    permissions.require_signed_plan(study)
    check_plan(plan, design.read_outline(user, study))
    note = seal_file(Note(reason=require_reason(reason)), study_id=study.id, kind="reason")
    facts = {"plan": plan.model_dump(mode="json")}
    return open_proposal(PlanAmendment(), user, study, lambda: ("plan.amended", facts), {"note": note})
