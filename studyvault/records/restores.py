"""The ledger events of a restore, and the rules that the site and the verifier both apply to them."""

import hashlib
from collections.abc import Iterable, Sequence

from studyvault.records.ledger import Header, Receipt

RESTORED_EVENT = "study.restored"
RECEIPT_EVENT = "restore.receipt_added"
ACCOUNT_EVENT = "restore.accounted"
MOVE_EVENT = "move.started"
RESTORE_EVENTS = (RESTORED_EVENT, RECEIPT_EVENT, ACCOUNT_EVENT)
# What may be signed while an open study waits for an account. Staff who have left must be replaceable.
EVENTS_ALLOWED_WHILE_WAITING = (ACCOUNT_EVENT, "members.changed")


def compute_move_code(secret: str) -> str:
    """28 hexadecimal digits of the hash of `secret`, then 4 check digits."""
    digits = _compute_hash(secret)[:28]
    return digits + _compute_hash(digits)[:4]


def is_move_code(code: str) -> bool:
    return code[28:] == _compute_hash(code[:28])[:4]


def _compute_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def list_lossy_restores(headers: Iterable[Header]) -> list[Header]:
    """The restores in `headers` that were not planned moves."""
    return [
        header for header in headers if header.event == RESTORED_EVENT and not header.facts["move_secret"]
    ]


def list_unaccounted(headers: Sequence[Header]) -> list[Header]:
    """The lossy restores and the receipts that follow the last account. `headers` are public, and in order."""
    last_account = max((header.position for header in headers if header.event == ACCOUNT_EVENT), default=0)
    return [
        header
        for header in headers
        if header.position > last_account and (header.event == RECEIPT_EVENT or list_lossy_restores([header]))
    ]


def find_losing_restore(headers: Iterable[Header], receipt: Receipt) -> Header | None:
    """Return the restore that explains why `receipt` is not in the chain, or None if none does.

    The entry must lie beyond the backup's head, and predate the restore. A receipt without `text` has no time,
    but only release 0.1.0 issued those, and it recorded no restore. For a staff receipt, `headers` must hold
    only restores that are anchored before it.
    """
    entry = receipt.parse_header()
    for restore in list_lossy_restores(headers):
        is_beyond_backup = receipt.chain == "staff" or restore.position <= receipt.position
        if is_beyond_backup and (entry is None or entry.time <= restore.time):
            return restore
    return None
