"""Verifies bundles in tests, and forges them as the holder of a signing key could."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

from nacl.signing import SigningKey

from studyvault.apps.ledger.selectors import get_signing_key
from studyvault.records.ledger import GENESIS_HASH, Header, Receipt, encode_canonical_json
from studyvault.verify.layout import BundleIndex
from studyvault.verify.report import Report, Status
from studyvault.verify.verifier import verify_bundle

type Json = dict[str, Any]


def read_zip(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(members: Mapping[str, bytes | str], method: int = zipfile.ZIP_STORED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def verify_content(content: bytes, **evidence: Any) -> Report:
    return verify_bundle(io.BytesIO(content), **evidence)


def format_findings(report: Report, status: Status) -> str:
    return "\n".join(
        f"{finding.check}: {finding.text}" for finding in report.findings if finding.status == status
    )


def get_failures(content: bytes, **evidence: Any) -> str:
    report = verify_content(content, **evidence)
    assert report.sound == (not format_findings(report, "fails"))
    return format_findings(report, "fails")


def compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Forgery:
    """Modify `public`, `staff`, `members` or `index`, then call `sign_index` or `rewrite_ledger` for the ZIP file."""

    def __init__(self, content: bytes) -> None:
        self.members = read_zip(content)
        self.index = json.loads(self.members.pop("index.json"))
        self.chains = {
            chain: [
                json.loads(text) | {"original_hash": compute_sha256(text.encode())}
                for line in self.members[f"ledger/{chain}.jsonl"].splitlines()
                for text in [json.loads(line)["text"]]
            ]
            for chain in self.index["heads"]
        }
        self.public, self.staff = self.chains["public"], self.chains.get("staff", [])

    def get_entry(self, event: str, index: int = 0) -> Json:
        return [entry for entry in self.public + self.staff if entry["event"] == event][index]

    def read_document(self, file: Json) -> Any:
        return json.loads(self.members[f"files/{file['id']}"])

    def replace_file(self, file: Json, document: object) -> None:
        self.members[f"files/{file['id']}"] = json.dumps(document).encode()

    def replace_and_recommit(self, file: Json, document: object) -> None:
        """Replace a file, and update its commitment in every entry that names it."""
        self.replace_file(file, document)
        commitment = compute_sha256(
            bytes.fromhex(self.index["salts"][file["id"]]) + self.members[f"files/{file['id']}"]
        )
        for entry in self.public + self.staff:
            for reference in entry["files"].values():
                if reference["id"] == file["id"]:
                    reference["commitment"] = commitment

    def remove_file(self, file: Json) -> None:
        del self.members[f"files/{file['id']}"], self.index["salts"][file["id"]]

    def sign_index(self, key: SigningKey | None = None) -> bytes:
        """Return the bundle with a newly signed index, and the ledger as it is in `members`."""
        digests = {name: compute_sha256(data) for name, data in self.members.items()}
        index = BundleIndex.model_validate(self.index | {"members": digests}).sign(key or get_signing_key())
        return write_zip({"index.json": encode_canonical_json(index.model_dump()), **self.members})

    def rewrite_ledger(self, key: SigningKey | None = None, statements: bool = True) -> bytes:
        """Return the bundle with positions, hashes, anchors and heads recomputed.

        With `statements`, the digests that people signed are recomputed too.
        """
        key, hashes = key or get_signing_key(), {None: None}
        pending = {chain: list(entries) for chain, entries in self.chains.items()}
        lines, last_hashes = {chain: [] for chain in pending}, dict.fromkeys(pending, GENESIS_HASH)
        while any(pending.values()):
            chain = next(
                c
                for c, remaining in pending.items()
                if remaining and (remaining[0]["anchor"] in hashes or not self.staff)
            )
            fields = dict(pending[chain].pop(0))
            original_hash, position = fields.pop("original_hash"), len(lines[chain]) + 1
            anchor = hashes.get(fields["anchor"], fields["anchor"])
            fields |= {"position": position, "previous": last_hashes[chain], "anchor": anchor}
            if statements:
                digest = Header.model_validate(fields).compute_signed_digest()
                fields["signatures"] = [signature | {"digest": digest} for signature in fields["signatures"]]
            text = encode_canonical_json(fields)
            hashes[original_hash] = last_hashes[chain] = compute_sha256(text)
            head = Receipt.sign(
                key, study=fields["study"], chain=chain, position=position, hash=last_hashes[chain]
            )
            line = {"text": text.decode(), "public_key": head.public_key, "signature": head.signature}
            lines[chain].append(json.dumps(line) + "\n")
        for chain, chain_lines in lines.items():
            self.members[f"ledger/{chain}.jsonl"] = "".join(chain_lines).encode()
            self.index["heads"][chain] = {"position": len(chain_lines), "hash": last_hashes[chain]}
        return self.sign_index(key)


def forge_split(forgery: Forgery) -> None:
    file = forgery.get_entry("split.drawn")["files"]["split"]
    forgery.replace_and_recommit(
        file, forgery.read_document(file) | {"specimens": forgery.read_document(file)["specimens"][1:]}
    )
