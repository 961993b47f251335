"""A bundle's layout, shared by the exporter and the verifier. docs/bundle.md specifies it."""

from typing import Literal, Self

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from studyvault.records.base import Document, Record
from studyvault.records.ledger import Chain, encode_canonical_json

INDEX_PATH = "index.json"
PLAN_EVENTS = ("plan.signed", "plan.amended")


class LedgerLine(Record):
    """One entry in a chain file. `text` is a string, so that a reader hashes exactly the signed bytes."""

    text: str
    public_key: str
    signature: str


class ChainHead(Record):
    position: int
    hash: str


class BundleIndex(Document):
    """The server's signed list of the bundle's contents and chain heads.

    `members` has the SHA-256 of every other member of the archive. `salts` has the salt of each intact file.
    `redacted` and `withdrawn` list the files that are redacted and omitted because a subject has withdrawn.
    """

    study: str
    time: str
    recipient: str
    role: Literal[
        "coordinator", "statistician", "investigator", "analyst", "blind_auditor", "unblinded_auditor"
    ]
    full: bool
    heads: dict[Chain, ChainHead]
    members: dict[str, str]
    salts: dict[str, str]
    redacted: list[str]
    withdrawn: list[str]
    public_key: str = ""
    signature: str = ""

    def sign(self, key: SigningKey) -> Self:
        with_key = self.model_copy(update={"public_key": bytes(key.verify_key).hex()})
        return with_key.model_copy(
            update={"signature": key.sign(with_key._get_signed_bytes()).signature.hex()}
        )

    def is_genuine(self) -> bool:
        try:
            VerifyKey(bytes.fromhex(self.public_key)).verify(
                self._get_signed_bytes(), bytes.fromhex(self.signature)
            )
        except BadSignatureError, ValueError:
            return False
        return True

    def _get_signed_bytes(self) -> bytes:
        return encode_canonical_json(self.model_dump(exclude={"signature"}))


def get_chain_path(chain: Chain) -> str:
    return f"ledger/{chain}.jsonl"


def get_plan_path(number: int) -> str:
    return f"plans/{number}.json"


def get_file_path(file_id: str) -> str:
    return f"files/{file_id}"


def get_timestamp_path(position: int) -> str:
    return f"timestamps/{position}.tsr"
