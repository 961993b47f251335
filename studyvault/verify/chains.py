"""Verifies the two hash chains, their signed heads, and the anchors that link them."""

import hashlib
from dataclasses import dataclass, field

from pydantic import ValidationError

from studyvault.records.ledger import GENESIS_HASH, Chain, Header, Receipt, encode_canonical_json
from studyvault.verify.archive import Archive
from studyvault.verify.layout import ChainHead, LedgerLine, get_chain_path
from studyvault.verify.report import CheckMessages, UnsoundBundleError


@dataclass
class VerifiedChain:
    """A chain whose links and signatures are valid. Position n is at index n - 1."""

    headers: list[Header] = field(default_factory=list)
    positions: dict[str, int] = field(default_factory=dict)
    hashes: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)

    def get_anchor_position(self, header: Header) -> int:
        """Return this chain's length at the time of `header`, an entry of the other chain."""
        return self.positions[header.anchor] if header.anchor else 0


def read_chain(archive: Archive, chain: Chain) -> VerifiedChain:
    """Parse and verify one chain. Raises UnsoundBundleError at the first invalid entry."""
    entries, previous, study = VerifiedChain(), GENESIS_HASH, archive.index.study
    with archive.open_member(get_chain_path(chain)) as lines:
        for position, raw_line in enumerate(lines, 1):
            label = f"Entry {position} of the {chain} chain"
            try:
                line = LedgerLine.model_validate_json(raw_line)
                header = Header.model_validate_json(line.text)
            except ValidationError:
                raise UnsoundBundleError(f"{label} cannot be read.") from None
            text = line.text.encode()
            entry_hash = hashlib.sha256(text).hexdigest()
            if (header.study, header.chain) != (study, chain):
                raise UnsoundBundleError(f"{label} belongs to another study or chain.")
            if header.position != position:
                raise UnsoundBundleError(
                    f"{label} is numbered {header.position}: entries have been dropped or reordered."
                )
            head = Receipt(
                study=study,
                chain=chain,
                position=position,
                hash=entry_hash,
                public_key=line.public_key,
                signature=line.signature,
            )
            if not head.is_genuine():
                raise UnsoundBundleError(f"{label} does not match its signature: it has been edited.")
            if header.previous != previous:
                raise UnsoundBundleError(f"{label} does not follow from the entry before it.")
            # In non-canonical JSON, parsers could disagree on the value of a repeated key.
            if encode_canonical_json(header.model_dump()) != text:
                raise UnsoundBundleError(f"{label} is not in canonical form.")
            previous = entry_hash
            entries.headers.append(header)
            entries.hashes.append(entry_hash)
            entries.positions[entry_hash] = position
            entries.keys.append(line.public_key)
    signed_head = archive.index.heads[chain]
    if signed_head != ChainHead(position=len(entries.headers), hash=previous):
        raise UnsoundBundleError(
            f"The {chain} chain has {len(entries.headers):,} entries, and does not end at its signed head, "
            f"entry {signed_head.position:,}: it has been cut short or changed."
        )
    return entries


def check_anchors(public: VerifiedChain, staff: VerifiedChain | None) -> CheckMessages:
    """Check that each chain is anchored in the other, and that they agree on the order of entries."""
    if staff is None:
        yield (
            "unchecked",
            "The staff chain, with its reads, exposures and results, is in staff's bundles only.",
        )
        return
    for chain, other_chain in ((public, staff), (staff, public)):
        for header in chain.headers:
            needs_anchor = header.chain == "staff" or header.signatures
            if (needs_anchor or header.anchor) and header.anchor not in other_chain.positions:
                raise UnsoundBundleError(
                    f"{describe_entry(header)} is not anchored to an entry of the other chain."
                )
    public_positions = [public.get_anchor_position(header) for header in staff.headers]
    if public_positions != sorted(public_positions):
        raise UnsoundBundleError("The staff chain's anchors run backwards.")
    for header in public.headers:
        if staff_position := staff.get_anchor_position(header):
            next_position = (
                public_positions[staff_position]
                if staff_position < len(public_positions)
                else header.position
            )
            if not public_positions[staff_position - 1] < header.position <= next_position:
                raise UnsoundBundleError(
                    f"The two chains disagree about what came before {describe_entry(header, capitalize=False)}."
                )
    yield "holds", "Each chain is anchored in the other, and they agree on the order of events."


def describe_entry(header: Header, *, capitalize: bool = True) -> str:
    return f"{header.chain.capitalize() if capitalize else header.chain} entry {header.position} ({header.event})"
