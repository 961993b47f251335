"""The verifier's report, and the types that its checks share."""

from collections.abc import Iterator
from typing import Literal

from studyvault.records.base import Document, Record

Status = Literal["holds", "fails", "unchecked"]
Origin = Literal["checked", "partly checked", "unchecked"]
# What a check function yields. A failure suppresses the other messages of the same check.
CheckMessages = Iterator[tuple[Status, str]]


class CheckResult(Record):
    check: str
    status: Status
    text: str


class Report(Document):
    """`redacted` counts the files that could not be checked against their commitments.

    `restores` counts the restores that lost part of the record, and `unaccounted` is whether one lacks its account.
    """

    sound: bool
    origin: Origin = "unchecked"
    study: str = ""
    full: bool = False
    fingerprint: str = ""
    redacted: int = 0
    restores: int = 0
    unaccounted: bool = False
    findings: list[CheckResult]

    @property
    def verdict(self) -> str:
        if not self.sound:
            return "NOT SOUND. Do not rely on this bundle."
        origin = {
            "checked": "Sound, and from the source that you named.",
            "partly checked": "Sound as far as the receipts reach; beyond them self-consistent, origin unchecked.",
            "unchecked": "Sound: self-consistent, origin unchecked.",
        }
        return " ".join([origin[self.origin], *self.caveats])

    @property
    def caveats(self) -> list[str]:
        caveats = {
            "This is not the full bundle, so results are recomputed only where it has their inputs.": not self.full,
            "Some files are redacted copies, which rest on the server's word.": self.redacted,
            "The site was restored from a backup, so part of the record was lost.": self.restores,
            "No signed account covers that period, so no later lock counts as blind.": self.unaccounted,
            "What happened in that period rests on two staff's account.": self.restores
            and not self.unaccounted,
        }
        return [message for message, applies in caveats.items() if applies]


class UnsoundBundleError(Exception):
    """A failure after which the current check cannot continue."""


def sanitize_text(text: str) -> str:
    """Truncate `text` and replace control characters, so that a bundle cannot forge a line or an escape sequence."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text[:2000])
