"""Proposing a change that takes two signatures."""

from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from studyvault.apps.studies.actions.changes import amendment, disclosure, membership, stage
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.records.base import Record
from studyvault.records.plan import Plan
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs
from studyvault.web.common.api.drafts import get_own_draft
from studyvault.web.common.api.proposals import ProposalLine, create_proposal_idempotently
from studyvault.web.common.api.schemas import Email, Id, Reason

router = Router()


class StageIn(Record):
    absent: dict[Id, Reason] = Field(
        default={}, description="A reason for each team, by ID, that has not locked."
    )
    withheld: list[str] = Field(default=[], description="Columns to keep from blind people.")


class ManifestAmendmentIn(Record):
    draft: Id
    reason: Reason
    withheld: list[str] = []


class PlanAmendmentIn(Record):
    plan: Plan
    reason: Reason


class MembersIn(Record):
    """`email`, `role` and `team` invite someone, and `remove` is the ID of a member who leaves."""

    reason: Reason
    email: Email = ""
    role: Role | None = None
    team: Id | None = None
    remove: Id | None = None


class DisclosureIn(Record):
    member: Id
    specimens: list[str] = Field(description="Source IDs, or codes of that person's team.")
    reason: Reason


@router.post("/propose/stage", operation_id="propose_stage", response=ProposalLine)
def propose_stage(request: ApiRequest, payload: StageIn) -> ProposalLine:
    """Prepare the move to the next stage."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    return create_proposal_idempotently(
        request,
        lambda: stage.propose_stage(**action_kwargs, absent=payload.absent, withheld=payload.withheld),
    )


@router.post("/propose/manifest", operation_id="propose_manifest", response=ProposalLine)
def propose_manifest(request: ApiRequest, payload: ManifestAmendmentIn) -> ProposalLine:
    """Prepare an amendment of the manifest, from a checked draft."""
    draft = get_own_draft(request, payload.draft, Role.COORDINATOR)
    return create_proposal_idempotently(
        request,
        lambda: amendment.propose_manifest(
            **get_action_kwargs(request), draft=draft, reason=payload.reason, withheld=payload.withheld
        ),
    )


@router.post("/propose/plan", operation_id="propose_plan", response=ProposalLine)
def propose_plan(request: ApiRequest, payload: PlanAmendmentIn) -> ProposalLine:
    """Prepare an amendment of the plan."""
    action_kwargs = get_action_kwargs(request, Role.STATISTICIAN)
    return create_proposal_idempotently(
        request, lambda: amendment.propose_plan(**action_kwargs, plan=payload.plan, reason=payload.reason)
    )


@router.post("/propose/members", operation_id="propose_members", response=ProposalLine)
def propose_members(request: ApiRequest, payload: MembersIn) -> ProposalLine:
    """Prepare a change of members. An investigator can name only their own team's outside analyst."""
    action_kwargs = get_action_kwargs(request, *STAFF_ROLES, Role.INVESTIGATOR)
    study = request.viewer.study
    team = get_object_or_404(study.teams, id=payload.team) if payload.team else request.viewer.team
    leaving_member = get_object_or_404(study.members, id=payload.remove) if payload.remove else None
    return create_proposal_idempotently(
        request,
        lambda: membership.propose_membership(
            **action_kwargs,
            reason=payload.reason,
            email=payload.email,
            role=payload.role,
            team=team,
            remove=leaving_member,
        ),
    )


@router.post("/propose/disclosure", operation_id="propose_disclosure", response=ProposalLine)
def propose_disclosure(request: ApiRequest, payload: DisclosureIn) -> ProposalLine:
    """Prepare an emergency unblinding of named specimens, for one investigator."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    member = get_object_or_404(request.viewer.study.members, id=payload.member)
    return create_proposal_idempotently(
        request,
        lambda: disclosure.propose_disclosure(
            **action_kwargs, member=member, specimens=payload.specimens, reason=payload.reason
        ),
    )
