"""The statement that each signer is shown. Building one refuses if the user cannot sign it now."""

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import tranches
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft, Exposure, Lock, Proposal, Registration, Role, Stage, Study
from studyvault.apps.studies.permissions import (
    require_member,
    require_signed_plan,
    require_stage,
    require_unsigned_plan,
)
from studyvault.apps.studies.selectors import drafts
from studyvault.apps.studies.selectors.design import get_working_plan
from studyvault.apps.studies.selectors.reviews import (
    can_countersign,
    require_current_proposal,
    require_visible_proposal,
)
from studyvault.apps.studies.selectors.submissions import get_current_sheet_id, get_own_team
from studyvault.apps.studies.signatures import Statement
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.errors import Refusal


def build_plan_statement(user: User, study: Study) -> Statement:
    require_member(user, study, Role.STATISTICIAN)
    require_unsigned_plan(study)
    if study.plan_draft is None or study.manifest is None:
        raise Refusal("Save a plan before you sign it.", code="plan_draft_missing")
    meaning = "I fix this plan for this manifest"
    # A draft stored by an earlier release lacks the newer settings, and the signature must cover them.
    facts = {"plan": get_working_plan(user, study).model_dump(mode="json")}
    return Statement(study, "plan.signed", meaning, facts, {"manifest": study.manifest.file})


def build_registration_statement(user: User, study: Study) -> Statement:
    """It has no file, since the signer types the model on the signing page. `register_model` adds the file."""
    team = get_own_team(user, study)
    require_stage(study, "A model is registered", Stage.SETUP, Stage.STEP1_OPEN)
    plan = require_signed_plan(study)
    if not plan.step1:
        raise Refusal("This study has no Step 1, so there is no model to register.", code="no_step1")
    previous = Registration.objects.filter(team=team).last()
    if previous and study.stage != Stage.SETUP:
        raise Refusal(
            "Your team has registered its model and has its codes, so the registration is final.",
            code="already_registered",
        )
    if study.stage == Stage.STEP1_OPEN and not plan.require_registration:
        raise Refusal(
            "Your team already has its codes, so it is too late to register a model.",
            code="registration_too_late",
        )
    facts = {"team": team.id} | ({"replaces_entry": previous.entry.position} if previous else {})
    return Statement(study, "model.registered", "I register this model for Step 1", facts)


def can_register(user: User, study: Study) -> bool:
    try:
        build_registration_statement(user, study)
    except Refusal:
        return False
    return True


def build_lock_statement(user: User, study: Study, draft: Draft) -> Statement:
    team, draft = get_own_team(user, study), study.drafts.get(id=draft.id)
    drafts.require_visible_draft(user, study, draft)
    if Lock.objects.filter(draft=draft).exists():
        raise Refusal("This draft is already locked.", code="draft_already_locked")
    sheet_id = get_current_sheet_id(user, study)
    if draft.step != study.open_step:
        raise Refusal(
            f"This draft is for Step {draft.step}, which has closed.", code="step_closed", step=draft.step
        )
    if not draft.passed:
        raise Refusal("Only a draft that has passed its check can be locked.", code="draft_not_passed")
    if draft.basis != sheet_id:
        raise Refusal(
            "Your release was corrected after this draft was checked. Check it again.",
            code="release_corrected",
        )
    file_ids = draft.uploaded_file_ids | {"predictions": draft.files["parsed"], "request": draft.request_id}
    file_ids |= {name: draft.files[name] for name in ("package_record", "provenance") if name in draft.files}
    facts = {
        "team": team.id,
        "step": draft.step,
        "number": team.locks.filter(step=draft.step or 0).count() + 1,
    }
    if draft.step != 3 and tranches.has_tranches(study):
        facts["tranche"] = facts["number"]
    meaning = "I lock these predictions, and know of no outcome that I have not declared"
    return Statement(study, "lock.signed", meaning, facts, get_sealed_files(file_ids))


def get_lock_refusal(viewer: Viewer, draft: Draft) -> str:
    """Return the reason that `viewer` cannot lock `draft` now, or "" if they can."""
    try:
        build_lock_statement(viewer.user, viewer.study, draft)
    except Refusal as refusal:
        return str(refusal)
    return ""


def build_proposal_statement(user: User, study: Study, proposal: Proposal) -> Statement:
    """The statement for the proposer or, once they have signed, for a countersigner. Refuses any other `user`."""
    proposal.refresh_from_db()
    change = CHANGES[proposal.kind]
    require_visible_proposal(Viewer(user, study.id), proposal)
    if proposal.state == Proposal.State.DONE:
        raise Refusal("This proposal has already taken effect.", code="proposal_already_applied")
    if proposal.state != Proposal.State.OPEN:
        raise Refusal("This proposal was withdrawn.", code="proposal_withdrawn")
    if not proposal.is_prepared:
        raise Refusal("A worker has not finished preparing this proposal.", code="proposal_not_prepared")
    require_current_proposal(study, proposal)
    change.check_allowed(study, proposal.facts)
    if proposal.signed_id is None and user != proposal.proposer:
        raise Refusal(
            f"It is waiting for {proposal.proposer.name} to sign it.",
            code="awaiting_proposer",
            name=proposal.proposer.name,
        )
    if proposal.signed_id and not can_countersign(user, proposal):
        roles = sorted(change.get_countersigner_roles(proposal))
        raise Refusal(
            f"It is waiting for the {' or '.join(roles)} to countersign it.",
            code="awaiting_countersigner",
            roles=roles,
        )
    meaning = f"I {'countersign' if proposal.signed_id else 'propose'}: {change.get_title(proposal)}"
    return Statement(study, proposal.event, meaning, proposal.facts, get_sealed_files(proposal.files))


def build_unblinding_statement(user: User, study: Study) -> Statement:
    member = require_member(user, study, Role.INVESTIGATOR, Role.ANALYST)
    require_stage(study, "A person unblinds", Stage.STEP3, Stage.CLOSED)
    if study.exposures.filter(user=user, extent=Exposure.Extent.ALL).exists():
        raise Refusal("You have already unblinded.", code="already_unblinded")
    meaning = "I choose to see every outcome, and will never again be blind to these subjects"
    full_data = study.releases.filter(step=3).latest("entry__position").file
    facts = {"person": user.id, "team": member.team_id}
    return Statement(study, "person.unblinded", meaning, facts, {"data": full_data})
