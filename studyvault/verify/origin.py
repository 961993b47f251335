"""Checks a bundle against external evidence: receipts and trusted key fingerprints."""

from collections.abc import Collection, Sequence

from studyvault.records.ledger import Header, Receipt, compute_fingerprint
from studyvault.records.restores import find_losing_restore
from studyvault.verify.history import History
from studyvault.verify.report import CheckMessages, Origin
from studyvault.verify.restores import check_lost_receipt, list_restore_entries


def classify_origin(history: History, receipts: Sequence[Receipt], fingerprints: Collection[str]) -> Origin:
    """Only the key that signed the index authenticates the whole bundle: anyone can extend a chain with a new key."""
    key = history.archive.index.public_key
    usable = [receipt for receipt in receipts if receipt.chain == "public" or history.staff]
    if compute_fingerprint(key) in fingerprints or key in [receipt.public_key for receipt in usable]:
        return "checked"
    return "partly checked" if usable else "unchecked"


def check_origin(
    history: History, receipts: Sequence[Receipt], fingerprints: Collection[str]
) -> CheckMessages:
    index = history.archive.index
    origin, signer = classify_origin(history, receipts, fingerprints), compute_fingerprint(index.public_key)
    for receipt in receipts:
        label = f"The receipt for {receipt.chain} entry {receipt.position}"
        entries = history.public if receipt.chain == "public" else history.staff
        if not receipt.is_genuine():
            yield "fails", f"{label} does not match its own signature."
        elif receipt.study != index.study:
            yield "fails", f"{label} is from another study."
        elif entries is None:
            yield "unchecked", f"{label} needs a bundle that has the staff chain."
        elif entries.positions.get(receipt.hash) == receipt.position:
            yield "holds", f"{label} matches, so nothing up to that entry has been rewritten."
        elif restore := _find_trusted_restore(history, receipt, origin):
            status, text = check_lost_receipt(history, receipt, restore)
            yield status, f"{label} {text}"
        elif receipt.position > len(entries.hashes):
            yield (
                "fails",
                f"{label} lies beyond the bundle's end: the bundle is older, or history was cut short.",
            )
        else:
            yield "fails", f"{label} does not match the bundle: history has been rewritten."
    if fingerprints and signer not in fingerprints:
        yield "fails", f"The bundle is signed by the key {signer}, which is not one that you named."
    elif origin == "checked":
        yield "holds", "The bundle is signed by the key that you named, or that signed your receipt."
    elif origin == "partly checked":
        yield (
            "unchecked",
            "The bundle is signed by another key than your receipts. Ask the site for its fingerprint.",
        )
    else:
        yield (
            "unchecked",
            "Anyone could have made this bundle. A receipt, or the key's fingerprint, shows who did.",
        )
    if origin == "checked" and not receipts:
        yield "unchecked", "Only a receipt can show that the key's own holder has not rewritten history."
    other_keys = {*history.public.keys, *(history.staff.keys if history.staff else ())} - {index.public_key}
    for key in sorted(other_keys):
        yield (
            "holds",
            f"Some entries were signed by another key, {compute_fingerprint(key)}. The signed heads cover them.",
        )


def _find_trusted_restore(history: History, receipt: Receipt, origin: Origin) -> Header | None:
    """Return the restore that lost the entry of `receipt`. Anyone could append one with a key of their own."""
    entries = list_restore_entries(history)
    if receipt.chain == "staff" and history.staff:
        entries = [entry for entry in entries if history.staff.get_anchor_position(entry) < receipt.position]
    restore = find_losing_restore(entries, receipt)
    is_trusted = restore and (
        origin == "checked" or history.public.keys[restore.position - 1] == receipt.public_key
    )
    return restore if is_trusted else None
