"""Verifying a bundle whose ledger has ten times the entries. No peer reads this format, so the target is growth."""

import hashlib
import io
import tracemalloc
import zipfile
from collections.abc import Iterator
from functools import partial

from nacl.signing import SigningKey

from benchmarks.timing import Row, make_timer, measure_best
from studyvault.records.ledger import GENESIS_HASH, Chain, Header, Receipt, encode_canonical_json
from studyvault.verify.layout import INDEX_PATH, BundleIndex, ChainHead, LedgerLine, get_chain_path
from studyvault.verify.verifier import verify_bundle

KEY = SigningKey(bytes(32))


def run() -> Iterator[Row]:
    sizes = [partial(_verify, _build_bundle(reads)) for reads in (10_000, 100_000)]
    (small, _), (large, _) = measure_best(2, *map(make_timer, sizes))
    before, after = map(_measure_peak, sizes)
    note = f"{large / small:.1f} times the time, {after / before:.1f} times the memory ({after >> 20} MiB)"
    yield Row("Verifying 100,000 ledger entries", large, "12 x 10,000", 12 * small, 1, note)


def _verify(content: bytes) -> None:
    if not (report := verify_bundle(io.BytesIO(content))).sound:
        raise RuntimeError(report.findings)


def _measure_peak(work: partial[None]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _build_bundle(reads: int) -> bytes:
    """A simulated study that was created, and then only read: reads and refusals are what make a ledger long."""
    public, start = _build_chain("public", "study.created", {"name": "Simulated", "earlier": None}, 1, None)
    facts = {"file": "f" * 20, "kind": "release", "purpose": "download"}
    staff, end = _build_chain("staff", "read", facts, reads, start.hash)
    members = {get_chain_path("public"): public, get_chain_path("staff"): staff}
    index = BundleIndex(
        study="s" * 20,
        time="",
        recipient="p" * 20,
        role="statistician",
        full=True,
        heads={"public": start, "staff": end},
        members={name: hashlib.sha256(data).hexdigest() for name, data in members.items()},
        salts={},
        redacted=[],
        withdrawn=[],
    ).sign(KEY)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in (members | {INDEX_PATH: encode_canonical_json(index.model_dump())}).items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _build_chain(
    chain: Chain, event: str, facts: dict, length: int, anchor: str | None
) -> tuple[bytes, ChainHead]:
    previous, lines = GENESIS_HASH, []
    for position in range(1, length + 1):
        index = {"study": "s" * 20, "chain": chain, "position": position}
        what = {"time": "2026-01-01T00:00:00Z", "event": event, "actor": "p" * 20, "facts": facts}
        header = Header(**index, **what, previous=previous, files={}, signatures=[], added=[], anchor=anchor)
        text = encode_canonical_json(header.model_dump())
        previous = hashlib.sha256(text).hexdigest()
        head = Receipt.sign(KEY, **index, hash=previous)
        line = LedgerLine(text=text.decode(), public_key=head.public_key, signature=head.signature)
        lines.append(f"{line.model_dump_json()}\n")
    return "".join(lines).encode(), ChainHead(position=length, hash=previous)
