import hashlib
import json

import pytest
from django.db import IntegrityError, connection, transaction
from nacl.signing import VerifyKey

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage


def test_each_entry_is_canonical_chained_and_signed(world):
    world.skip_to(Stage.STEP1_CLOSED)
    for chain in ("public", "staff"):
        previous = "0" * 64
        for position, entry in enumerate(Entry.objects.filter(chain=chain).order_by("position"), 1):
            header = json.loads(entry.text)
            assert (header["position"], header["previous"]) == (position, previous)
            previous = hashlib.sha256(entry.text.encode()).hexdigest()
            head = {"chain": chain, "format": 1, "hash": previous, "position": position}
            head |= {"public_key": entry.public_key, "study": world.study.id}
            message = json.dumps(head, separators=(",", ":")).encode()
            VerifyKey(bytes.fromhex(entry.public_key)).verify(message, bytes.fromhex(entry.signature))
            assert all(
                signed.digest == entry.header.compute_signed_digest() for signed in entry.header.signatures
            )
        assert position > 10
    assert entry.receipt.is_genuine()
    assert not entry.receipt.model_copy(update={"position": 1}).is_genuine()


def test_triggers_reject_changes_to_append_only_tables(world):
    world.skip_to(Stage.STEP1_CLOSED)
    for table in ("ledger_entry", "studies_lock", "studies_exposure", "studies_planversion"):
        statements = [f"UPDATE {table} SET id = id", f"DELETE FROM {table}"]
        if connection.vendor == "sqlite":
            statements.append(f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}")
        else:
            statements.append(f"SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE {table} CASCADE")
        for statement in statements:
            with (
                pytest.raises(IntegrityError, match="append-only"),
                transaction.atomic(),
                connection.cursor() as cursor,
            ):
                cursor.execute(statement)
