"""What recovery adds to the workflow."""

from studyvault.apps.recovery import selectors
from studyvault.apps.recovery.actions import accounts, moves
from studyvault.apps.recovery.presenters import describe_restores
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal
from studyvault.apps.studies.registry import Feature
from studyvault.apps.studies.restores import needs_account
from studyvault.records import restores


def _list_tabs(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Restore", "restore")] if selectors.get_lost_period(viewer.study) else []


def _list_user_tasks(viewer: Viewer) -> list[PageLink]:
    if viewer.member is None or viewer.is_auditor or not needs_account(viewer.study):
        return []
    if not viewer.is_staff:
        return [PageLink("Hand in your receipts from the period that a restore lost", "restore")]
    if viewer.study.proposals.filter(kind=accounts.Account.kind, state=Proposal.State.OPEN).exists():
        return []
    return [PageLink("Propose an account of the period that a restore lost", "restore", signature="restore")]


FEATURE = Feature(
    public_events={
        restores.MOVE_EVENT: "Site stopped for a move",
        restores.RESTORED_EVENT: "Site restored from a backup",
        restores.RECEIPT_EVENT: "Receipt of a lost entry handed in",
        restores.ACCOUNT_EVENT: "Account of the lost period signed",
    },
    changes=[accounts.Account()],
    listeners=[moves.refuse_entry_after_move, accounts.expose_joining_investigator],
    report_sections=[describe_restores],
    tabs=[_list_tabs],
    user_tasks=[_list_user_tasks],
)
