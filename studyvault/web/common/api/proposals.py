"""The schema and helper for routes that create a proposal."""

from collections.abc import Callable

from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.apps.studies.selectors.reviews import get_stale_reason, is_next_signer
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.schemas import JobOut


class ProposalLine(Record):
    """`signed` says whether its proposer has signed, and `your_turn` whether the next signature can be yours.

    `stale` is empty, or says why the proposal can only be withdrawn.
    """

    id: str
    kind: str
    title: str
    state: str
    proposer: str
    signed: bool
    your_turn: bool
    stale: str
    job: JobOut | None


def present_proposal_line(viewer: Viewer, proposal: Proposal) -> ProposalLine:
    job = proposal.job
    return ProposalLine(
        id=proposal.id,
        kind=proposal.kind,
        title=CHANGES[proposal.kind].get_title(proposal),
        state=proposal.state,
        proposer=proposal.proposer.name,
        signed=proposal.signed_id is not None,
        your_turn=is_next_signer(viewer.user, proposal),
        stale=get_stale_reason(proposal),
        job=JobOut.from_job(viewer, job) if job and can_follow_job(viewer, job) else None,
    )


def create_proposal_idempotently(request: ApiRequest, create: Callable[[], Proposal]) -> ProposalLine:
    """Call `create`, unless an identical request made a proposal that is still open."""
    open_proposals = request.viewer.study.proposals.filter(state=Proposal.State.OPEN)
    return present_proposal_line(request.viewer, run_idempotently(request, open_proposals, create))
