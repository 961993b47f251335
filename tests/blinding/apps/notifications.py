"""Notifications, a rejected proposal, and the pages of corrected releases."""

from studyvault.apps.studies.actions import proposals
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors.releases import list_corrections
from tests.blinding.crawler import UNKNOWN_ID
from tests.blinding.rules import MEMBERS, STAFF, allow, get_latest_ids


def reject_proposal(world):
    analyst = {
        "email": "another@example.org",
        "role": Role.ANALYST,
        "team": world.alpha,
        "reason": "For Step 3",
    }
    proposal = propose_membership(**world.get_action_kwargs(world.ada), **analyst)
    proposals.withdraw_proposal(
        **world.get_action_kwargs(world.coordinator), proposal=proposal, reason="Not yet"
    )


def _list_correction_file_ids(world):
    """One correction of Alan's emergency unblinding, then the latest correction for each recipient."""
    corrections = list(list_corrections(world.study))
    first = [release.file_id for release in corrections if release.person_id == world.alan.id][:1]
    latest_ids = get_latest_ids(corrections, lambda release: (release.person_id, release.team_id))
    return (first or [UNKNOWN_ID]) + [release.file_id for release in corrections if release.id in latest_ids]


ORDER = 97
STEPS = {Stage.STEP2_CLOSED: [reject_proposal]}
PARAMETERS = dict.fromkeys(
    ["study:release_changes file_id", "api:release_changes file_id"], _list_correction_file_ids
)
ROUTES = {
    "api:notifications.list": allow(f"{MEMBERS} outsider administrator"),
    **dict.fromkeys(
        ["study:release_changes", "api:release_changes"], allow(f"{STAFF} teammate", Stage.STEP1_CLOSED)
    ),
    **dict.fromkeys(
        ["study:joined_data", "api:joined_data"],
        allow("teammate", Stage.STEP3) | allow("analyst", Stage.CLOSED),
    ),
}
KINDS = {"rejection": allow(f"{STAFF} investigator", Stage.STEP2_CLOSED)}
FIELDS = {"notifications.Delivery": {"id": "id user key", "time": "claimed_until", "state": "is_sent"}}
UNRECORDED = {"notifications.Delivery": "It only stops an e-mail from being sent twice."}
