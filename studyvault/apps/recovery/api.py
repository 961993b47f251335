"""The API routes of restores."""

from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from studyvault.apps.recovery import selectors
from studyvault.apps.recovery.actions import accounts
from studyvault.apps.recovery.presenters import describe_restores
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.restores import needs_account
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.ledger import Receipt
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.proposals import ProposalLine, create_proposal_idempotently
from studyvault.web.common.api.schemas import Id, Reason

router = Router()


class RestoresOut(Record):
    """`least_stage` is the earliest stage that an account can give, or null if no restore lost anything."""

    needs_account: bool
    least_stage: int | None
    sections: list[Section]


class ReceiptAdded(Record):
    message: str


class AccountIn(Record):
    stage_reached: Stage = Field(
        description="The furthest stage in the lost period, from 0 (set-up) to 7 (closed)."
    )
    members: list[Id] = Field(description="Those who saw more than that stage released to every team.")
    reason: Reason


@router.get("/restores", operation_id="recovery.restores", response=RestoresOut)
def get_restores(request: ApiRequest) -> RestoresOut:
    """The study's restores from a backup, the receipts handed in, and the signed accounts."""
    viewer = get_viewer(request)
    period = selectors.get_lost_period(viewer.study)
    return RestoresOut(
        needs_account=needs_account(viewer.study),
        least_stage=period.least_stage if period else None,
        sections=list(describe_restores(viewer)),
    )


@router.post("/restores/receipts", operation_id="recovery.add_receipt", response=ReceiptAdded)
def add_receipt(request: ApiRequest, payload: Receipt) -> ReceiptAdded:
    """Hand in the receipt of a public entry that a restore may have lost."""
    return ReceiptAdded(message=accounts.add_receipt(**get_action_kwargs(request), receipt=payload))


@router.post("/propose/account", operation_id="recovery.propose_account", response=ProposalLine)
def propose_account(request: ApiRequest, payload: AccountIn) -> ProposalLine:
    """Prepare an account of the period that a restore lost."""
    action_kwargs = get_action_kwargs(request, *STAFF_ROLES)
    members = [get_object_or_404(request.viewer.study.members, id=member_id) for member_id in payload.members]
    return create_proposal_idempotently(
        request,
        lambda: accounts.propose_account(
            **action_kwargs,
            stage_reached=payload.stage_reached,
            people=[member.user_id or "" for member in members],
            reason=payload.reason,
        ),
    )
