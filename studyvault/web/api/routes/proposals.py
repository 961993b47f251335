"""Reviewing, signing, countersigning and withdrawing a proposal."""

from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.selectors import reviews, statements
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.release import Leak
from studyvault.web.common.api.auth import MEMBER_OR_ADMIN_AUTH, ApiRequest, get_action_kwargs
from studyvault.web.common.api.idempotency import get_or_run, has_signature
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.proposals import ProposalLine, present_proposal_line
from studyvault.web.common.api.schemas import Entered, Links, SignatureIn, StatementOut
from studyvault.web.common.statements import describe_proposal

router = Router(auth=MEMBER_OR_ADMIN_AUTH)


class ProposalOut(ProposalLine):
    """`releases` has the ID of each exact file that would be released. `rejection` says who turned it down, and why."""

    rejection: str
    leaks: list[Leak]
    releases: dict[str, str]
    sections: list[Section]


class CountersignatureIn(SignatureIn):
    reason: str = Field(
        default="", max_length=20_000, description="Needed to release what the leak check stopped."
    )


class WithdrawalIn(Record):
    reason: str = Field(default="", max_length=20_000, description="For the proposer, who may be blind.")


class Countersigned(Entered, Links):
    """A repeated request has no links, since they are not kept. Renew the invitation."""


def _get_visible_proposal(request: ApiRequest, proposal_id: str) -> Proposal:
    proposal = get_object_or_404(request.viewer.study.proposals, id=proposal_id)
    reviews.require_visible_proposal(request.viewer, proposal)
    return proposal


@router.get("/proposals", operation_id="proposals", response=Paged[ProposalLine])
@paginate(OffsetPagination, presenter=present_proposal_line, pass_viewer=True)
def list_proposals(request: ApiRequest) -> list[Proposal]:
    """The open proposals that you may see."""
    return reviews.list_open_proposals(request.viewer)


@router.get("/proposals/{proposal_id}", operation_id="proposal", response=ProposalOut)
def get_proposal(request: ApiRequest, proposal_id: str) -> ProposalOut:
    """A proposal with its preview. A statistician who reads it has seen whatever outcomes it shows."""
    proposal = _get_visible_proposal(request, proposal_id)
    review = reviews.read_review(request.viewer.user, proposal)
    return ProposalOut(
        **dict(present_proposal_line(request.viewer, proposal)),
        rejection=review.rejection,
        leaks=review.leak_check.leaks if review.leak_check else [],
        releases=review.releases,
        sections=describe_proposal(request.viewer, proposal, review),
    )


@router.get("/proposals/{proposal_id}/statement", operation_id="proposal_statement", response=StatementOut)
def get_proposal_statement(request: ApiRequest, proposal_id: str) -> StatementOut:
    """What you would now sign, as proposer or as countersigner."""
    proposal = _get_visible_proposal(request, proposal_id)
    statement = statements.build_proposal_statement(**get_action_kwargs(request), proposal=proposal)
    review = reviews.read_review(request.viewer.user, proposal)
    sections = describe_proposal(request.viewer, proposal, review)
    return StatementOut.from_statement(request.viewer, statement, sections)


@router.post("/proposals/{proposal_id}/sign", operation_id="sign_proposal", response=ProposalLine)
def sign_proposal(request: ApiRequest, proposal_id: str, payload: SignatureIn) -> ProposalLine:
    """The proposer's signature."""

    def get_signed_proposal() -> Proposal | None:
        proposal = _get_visible_proposal(request, proposal_id)
        signature = proposal.signed.header.facts["signature"] if proposal.signed else {}
        is_repeat = (signature.get("person"), signature.get("digest")) == (
            request.auth.user_id,
            payload.digest,
        )
        return proposal if is_repeat else None

    def add_signature() -> Proposal:
        proposal = _get_visible_proposal(request, proposal_id)
        proposals.sign_proposal(**get_action_kwargs(request), proposal=proposal, signature=payload.signature)
        return proposal

    return present_proposal_line(request.viewer, get_or_run(get_signed_proposal, add_signature))


@router.post("/proposals/{proposal_id}/countersign", operation_id="countersign", response=Countersigned)
def countersign_proposal(request: ApiRequest, proposal_id: str, payload: CountersignatureIn) -> Countersigned:
    """The second signature, with which the change takes effect."""

    def get_countersigned_entry() -> tuple[Entry, dict[str, str]] | None:
        entry = _get_visible_proposal(request, proposal_id).entry
        return (entry, {}) if entry and has_signature(entry, request.auth.user_id, payload.digest) else None

    def add_countersignature() -> tuple[Entry, dict[str, str]]:
        return proposals.countersign_proposal(
            **get_action_kwargs(request),
            proposal=_get_visible_proposal(request, proposal_id),
            signature=payload.signature,
            reason=payload.reason,
        )

    entry, links = get_or_run(get_countersigned_entry, add_countersignature)
    return Countersigned(**dict(Entered.from_entry(entry)), links=links)


@router.post("/proposals/{proposal_id}/withdraw", operation_id="withdraw", response=ProposalLine)
def withdraw_proposal(
    request: ApiRequest, proposal_id: str, payload: WithdrawalIn | None = None
) -> ProposalLine:
    """Take a proposal back, or turn it down."""
    proposal = _get_visible_proposal(request, proposal_id)
    if proposal.state != Proposal.State.WITHDRAWN:
        proposals.withdraw_proposal(
            **get_action_kwargs(request), proposal=proposal, reason=payload.reason if payload else ""
        )
    return present_proposal_line(request.viewer, _get_visible_proposal(request, proposal_id))
