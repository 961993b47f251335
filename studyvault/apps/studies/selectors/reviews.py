"""Who may see and countersign a proposal, and what they review before signing."""

from dataclasses import dataclass, field

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate, hooks
from studyvault.apps.studies.changes import ADMINISTRATOR, CHANGES
from studyvault.apps.studies.documents import Preview, Rejection
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Study
from studyvault.apps.studies.permissions import get_membership
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.display import Section
from studyvault.errors import Forbidden, Refusal
from studyvault.evaluation import Summary, describe_summary
from studyvault.records.release import LeakCheck, Note


@dataclass
class Review:
    """The parts of a proposal that one person may read before signing."""

    rejection: str = ""
    note: Note | None = None
    leak_check: LeakCheck | None = None
    sections: list[Section] = field(default_factory=list)
    releases: dict[str, str] = field(default_factory=dict)


def can_see_proposal(viewer: Viewer, proposal: Proposal) -> bool:
    if viewer.member and (viewer.is_staff or proposal.proposer_id == viewer.user.id):
        return True
    roles = CHANGES[proposal.kind].get_countersigner_roles(proposal)
    return viewer.user.is_site_admin and ADMINISTRATOR in roles


def require_visible_proposal(viewer: Viewer, proposal: Proposal) -> None:
    if proposal.study_id != viewer.study.id or not can_see_proposal(viewer, proposal):
        raise Forbidden("That proposal is not open to you.", code="proposal_forbidden")


def can_countersign(user: User, proposal: Proposal) -> bool:
    if user.id == proposal.proposer_id:
        return False
    roles = CHANGES[proposal.kind].get_countersigner_roles(proposal)
    member = get_membership(user, proposal.study)
    return (member is not None and member.role in roles) or (user.is_site_admin and ADMINISTRATOR in roles)


def is_next_signer(user: User, proposal: Proposal) -> bool:
    if proposal.state != Proposal.State.OPEN:
        return False
    return can_countersign(user, proposal) if proposal.signed_id else proposal.proposer_id == user.id


def get_stale_reason(proposal: Proposal) -> str:
    """Return why an open proposal can never be signed, or "" if it is not stale."""
    try:
        if proposal.state == Proposal.State.OPEN:
            require_current_proposal(proposal.study, proposal)
    except Refusal as refusal:
        return str(refusal)
    return ""


def require_current_proposal(study: Study, proposal: Proposal) -> None:
    if proposal.facts["basis"] != CHANGES[proposal.kind].get_basis(study):
        raise Refusal(
            "The study has changed since this was prepared. Withdraw it and propose it again.",
            code="proposal_stale",
        )
    if get_membership(proposal.proposer, study) is None:
        raise Refusal(
            "Its proposer is no longer a member. Withdraw it and propose it again.", code="proposer_left"
        )


def read_review(user: User, proposal: Proposal) -> Review:
    viewer, review = Viewer(user, proposal.study_id), Review()
    require_visible_proposal(viewer, proposal)
    files = {name: file for name, file in get_sealed_files(proposal.files).items() if viewer.can_open(file)}
    review.releases = {name: file.id for name, file in files.items() if name.startswith("release/")}
    if "rejection" in files:
        rejection = gate.load_document(Rejection, user, files["rejection"], "review")
        review.rejection = (
            f"{rejection.name} turned this proposal down. Reason: {rejection.reason or 'none given.'}"
        )
    if "note" in files:
        review.note = gate.load_document(Note, user, files["note"], "review")
    if "leak_check" in files:
        review.leak_check = gate.load_document(LeakCheck, user, files["leak_check"], "review")
    if "preview" in files:
        review.sections = gate.load_document(Preview, user, files["preview"], "review").sections
    if "summary" in files:
        review.sections = describe_summary(gate.load_document(Summary, user, files["summary"], "review"))
    # A new Viewer, since the reads above may have exposed this person.
    viewer = Viewer(user, proposal.study_id)
    review.sections = [
        *review.sections,
        *(section for hook in hooks.PREVIEW_SECTIONS for section in hook(viewer, proposal)),
    ]
    return review


def list_open_proposals(viewer: Viewer) -> list[Proposal]:
    proposals = viewer.study.proposals.filter(state=Proposal.State.OPEN)
    proposals = proposals.select_related("job", "proposer", "study")
    return [proposal for proposal in proposals if can_see_proposal(viewer, proposal)]
