"""Appending entries to a study's chains."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection
from django.utils import timezone
from pydantic import ValidationError

from studyvault import entropy
from studyvault.apps.ledger.formatting import build_file_references, format_timestamp
from studyvault.apps.ledger.models import Entry
from studyvault.apps.ledger.selectors import get_head, get_signing_key
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal
from studyvault.records.ledger import GENESIS_HASH, Chain, Header, Receipt, Signed, encode_canonical_json


def append_entry(
    *,
    study_id: str,
    chain: Chain,
    event: str,
    actor_id: str | None,
    facts: Mapping[str, Any],
    files: Mapping[str, SealedFile],
    signatures: Sequence[Signed] = (),
    added: Sequence[str] = (),
    anchored: bool = False,
) -> Entry:
    """Sign and save the next entry of `chain`.

    Call it in the transaction that makes the change, while holding the study's row lock. With `anchored`,
    and always on the staff chain, the header includes the hash of the other chain's head.
    """
    if not connection.in_atomic_block:
        raise RuntimeError("append_entry must be called inside the transaction that makes the change")
    head, now = get_head(study_id, chain), timezone.now()
    anchor_entry = (
        get_head(study_id, "staff" if chain == "public" else "public")
        if anchored or chain == "staff"
        else None
    )
    if chain == "staff":
        # Teams see the staff head's hash. Without a salt they could brute-force the entry and its position.
        facts, added = {**facts, "salt": entropy.random_bytes(16).hex()}, [*added, "salt"]
    header = Header(
        study=study_id,
        chain=chain,
        position=head.position + 1 if head else 1,
        previous=head.hash if head else GENESIS_HASH,
        time=format_timestamp(now),
        event=event,
        actor=actor_id,
        facts=dict(facts),
        files=build_file_references(files),
        signatures=list(signatures),
        added=sorted(added),
        anchor=anchor_entry.hash if anchor_entry else None,
    )
    text = encode_canonical_json(header.model_dump())
    _require_readable(text)
    entry_hash = hashlib.sha256(text).hexdigest()
    receipt = Receipt.sign(
        get_signing_key(), study=study_id, chain=chain, position=header.position, hash=entry_hash
    )
    return Entry.objects.create(
        study_id=study_id,
        chain=chain,
        position=header.position,
        event=event,
        actor_id=actor_id or "",
        time=now,
        text=text.decode(),
        hash=entry_hash,
        public_key=receipt.public_key,
        signature=receipt.signature,
    )


def _require_readable(text: bytes) -> None:
    """An entry can never be removed, so one that the verifier cannot parse and re-encode would ruin its study."""
    try:
        is_readable = encode_canonical_json(Header.model_validate_json(text).model_dump()) == text
    except ValidationError:
        is_readable = False
    if not is_readable:
        raise Refusal(
            "This cannot be stored in the ledger in a form that reads back.", code="entry_unreadable"
        )
