"""The ledger's format: canonical headers, the hash chain, signed heads. No Django, so the verifier shares it."""

import hashlib
import json
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal

import rfc8785
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from studyvault.errors import Refusal
from studyvault.records.base import Document, Record

Chain = Literal["public", "staff"]
GENESIS_HASH = "0" * 64


class FileRef(Record):
    id: str
    kind: str
    commitment: str


class Signed(Record):
    """A person's signature. `digest` is `compute_statement_digest` of what they were shown."""

    person: str
    name: str
    time: str
    meaning: str
    digest: str


class Header(Document):
    """The plain part of an entry. `facts` never holds study content: that goes in `files`.

    `added` names the facts and files that came after the signers saw the statement.
    `anchor` ties the chains together. A staff entry names the public head at its time, and a
    public stage entry names the staff head.
    """

    study: str
    chain: Chain
    position: int
    previous: str
    time: str
    event: str
    actor: str | None
    facts: dict[str, Any]
    files: dict[str, FileRef]
    signatures: list[Signed]
    added: list[str]
    anchor: str | None

    def compute_signed_digest(self) -> str:
        facts = {name: value for name, value in self.facts.items() if name not in self.added}
        files = {name: file for name, file in self.files.items() if name not in self.added}
        return compute_statement_digest(self.study, self.event, facts, files)


class Receipt(Document):
    """A signed head: the server's word that the chain had this hash at this position.

    `text` is the entry's header. The signature covers it through `hash`, and release 0.1.0 left it out.
    """

    study: str
    chain: Chain
    position: int
    hash: str
    public_key: str
    signature: str
    text: str | None = None

    def parse_header(self) -> Header | None:
        return None if self.text is None else Header.model_validate_json(self.text)

    def is_genuine(self) -> bool:
        try:
            if self.text is not None and hashlib.sha256(self.text.encode()).hexdigest() != self.hash:
                return False
            VerifyKey(bytes.fromhex(self.public_key)).verify(
                self._encode_message(), bytes.fromhex(self.signature)
            )
        except BadSignatureError, ValueError:
            return False
        return True

    def _encode_message(self) -> bytes:
        return encode_canonical_json(self.model_dump(exclude={"signature", "text"}))

    @classmethod
    def sign(cls, key: SigningKey, *, study: str, chain: Chain, position: int, hash: str) -> Receipt:
        public_key = bytes(key.verify_key).hex()
        head = cls(
            study=study, chain=chain, position=position, hash=hash, public_key=public_key, signature=""
        )
        return head.model_copy(update={"signature": key.sign(head._encode_message()).signature.hex()})


def parse_receipt(content: bytes, file_name: str) -> Receipt:
    try:
        return Receipt.model_validate(json.loads(content))
    except ValueError, RecursionError:
        raise Refusal(
            f"{file_name} is not a receipt. Give the JSON file as it was downloaded.",
            code="receipt_invalid",
            file_name=file_name,
        ) from None


def encode_canonical_json(value: Any) -> bytes:
    """Encode `value` by RFC 8785. Refuses a value that would not read back as itself."""
    try:
        try:
            return rfc8785.dumps(value)
        except rfc8785.IntegerDomainError:
            return rfc8785.dumps(_restore_large_floats(value))
    except rfc8785.CanonicalizationError as error:
        raise Refusal(f"The ledger cannot record this value: {error}.", code="entry_unreadable") from None


def _restore_large_floats(value: Any) -> Any:
    """RFC 8785 and PostgreSQL write a float such as 1e20 as plain digits, which JSON parsers return as an int."""
    if isinstance(value, dict):
        return {name: _restore_large_floats(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_restore_large_floats(part) for part in value]
    is_large_integer = isinstance(value, int) and 2**53 <= abs(value) <= sys.float_info.max
    return float(value) if is_large_integer and Decimal(repr(float(value))) == value else value


def compute_digest(value: Any) -> str:
    return hashlib.sha256(encode_canonical_json(value)).hexdigest()


def compute_statement_digest(
    study: str, event: str, facts: Mapping[str, Any], files: Mapping[str, FileRef]
) -> str:
    dumped_files = {name: file.model_dump() for name, file in files.items()}
    return compute_digest({"study": study, "event": event, "facts": dict(facts), "files": dumped_files})


def compute_fingerprint(public_key: str) -> str:
    return hashlib.sha256(bytes.fromhex(public_key)).hexdigest()
