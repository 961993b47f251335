"""Signatures: a fresh proof of identity, bound to the digest of exactly what the signer was shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from studyvault.apps.accounts.credentials import Credentials, verify_credentials
from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.formatting import build_file_references, format_timestamp
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.audit import append_ledger_entry
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.restores import require_signable
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal
from studyvault.records.ledger import Signed, compute_statement_digest


@dataclass(frozen=True)
class Statement:
    """What a signer is shown and signs. It becomes a public entry, so its facts hold no study content."""

    study: Study
    event: str
    meaning: str
    facts: Mapping[str, Any]
    files: Mapping[str, SealedFile] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Every signing page and signing action builds a statement, so none can omit this check.
        require_signable(self.study, self.event)

    @property
    def digest(self) -> str:
        return compute_statement_digest(
            self.study.id, self.event, self.facts, build_file_references(self.files)
        )

    def append_to_ledger(
        self,
        user: User,
        signatures: Sequence[Signed],
        facts: Mapping[str, Any] | None = None,
        files: Mapping[str, SealedFile] | None = None,
    ) -> Entry:
        """Append it to the public chain. `facts` and `files` arose at the signing, so no signature covers them."""
        facts, files = facts or {}, files or {}
        return append_ledger_entry(
            self.study,
            "public",
            self.event,
            user,
            {**self.facts, **facts},
            {**self.files, **files},
            signatures=signatures,
            added=[*facts, *files],
            anchored=True,
        )


@dataclass(frozen=True)
class Signature:
    """What a signer sends: the digest of the statement that they were shown, and their credentials."""

    digest: str
    credentials: Credentials


class Signer:
    """Create it before the transaction, since checking a password is slow, and call `sign` inside it."""

    def __init__(self, user: User, signature: Signature) -> None:
        verify_credentials(user, signature.credentials)
        self._user, self._displayed_digest = user, signature.digest

    def sign(self, statement: Statement) -> Signed:
        if statement.digest != self._displayed_digest:
            raise Refusal(
                "What you were shown has changed, so nothing was signed. Read it again.",
                code="statement_changed",
            )
        return Signed(
            person=self._user.id,
            name=self._user.name,
            time=format_timestamp(timezone.now()),
            meaning=statement.meaning,
            digest=self._displayed_digest,
        )
