"""A restore that loses nothing, and its account. tests/apps/recovery has those that expose people."""

from studyvault.apps.studies.models import Stage
from tests.blinding.rules import MEMBERS, STAFF, allow
from tests.support.recovery import lose_history, sign_account


def restore_and_account(world):
    with lose_history(world):
        pass
    sign_account(world, Stage.STEP2_CLOSED)


ORDER = 70
STEPS = {Stage.STEP2_CLOSED: [restore_and_account]}
ROUTES = {
    "confirm_key_copy": {"POST": allow("administrator")},
    "study:restore": allow(MEMBERS),
    "study:propose_account": allow(STAFF),
    "api:recovery.restores": allow(MEMBERS),
    "api:recovery.add_receipt": allow(MEMBERS),
    "api:recovery.propose_account": allow(STAFF),
}
FIELDS = {
    "recovery.Move": {"digest": "code", "time": "created_at"},
    "recovery.KeyCopy": {"digest": "fingerprint", "time": "created_at"},
}
UNRECORDED = {"recovery.KeyCopy": "It concerns the site's keys, and no study."}
