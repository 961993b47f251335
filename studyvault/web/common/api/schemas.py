"""Request and response schemas that several routes share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from studyvault.apps.accounts.credentials import Credentials
from studyvault.apps.accounts.selectors import filter_invitation_links, has_second_factor
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors import jobs
from studyvault.apps.studies.signatures import Signature, Statement
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.records.ledger import Receipt

Id = Annotated[str, Field(min_length=1, max_length=20)]
Email = Annotated[str, Field(max_length=254)]
Reason = Annotated[
    str, Field(max_length=20_000, description="It appears in the full report, so quote no source ID.")
]

# The `openapi_extra` of a route that returns `build_download_response(...)`.
FILE_RESPONSE: dict[str, Any] = {"responses": {200: {"description": "A file", "content": {"*/*": {}}}}}


class Links(Record):
    """`links` has the invitation link of each address that got no e-mail. They are shown this once.

    `emailed` lists the addresses whose e-mail was sent, and `email_failed` those whose e-mail could not be.
    """

    links: dict[str, str]
    emailed: list[str] = []
    email_failed: list[str] = []

    @model_validator(mode="before")
    @classmethod
    def _omit_emailed_links(cls, data: Any) -> Any:
        is_unfiltered = isinstance(data, dict) and "emailed" not in data
        return data | filter_invitation_links(data["links"]) if is_unfiltered else data


class Entered(Record):
    """An entry of the public ledger. Keep `receipt` outside this system."""

    event: str
    time: datetime
    receipt: Receipt

    @classmethod
    def from_entry(cls, entry: Entry) -> Self:
        return cls(event=entry.event, time=entry.time, receipt=entry.receipt)


class StatementOut(Record):
    """What is put to a signer. Show `sections` and `meaning`, then send back `digest`."""

    meaning: str
    digest: str
    needs_code: bool
    sections: list[Section]

    @classmethod
    def from_statement(cls, viewer: Viewer, statement: Statement, sections: Sequence[Section] = ()) -> Self:
        return cls(
            meaning=statement.meaning,
            digest=statement.digest,
            needs_code=has_second_factor(viewer.user),
            sections=list(sections),
        )


class SignatureIn(Record):
    """A token alone cannot sign. `code` is the second factor, for a person who has one."""

    digest: str = Field(max_length=64)
    password: SecretStr
    code: str = Field(default="", max_length=64, repr=False)

    @property
    def signature(self) -> Signature:
        return Signature(self.digest, Credentials(self.password.get_secret_value(), self.code))


class JobOut(Record):
    """Ask `jobs/{id}` again while `pending`. `cause` says why it has stopped, or that it waits for storage.

    If `cause_withheld`, the cause may quote outcomes, and you get it only after accepting the exposure.
    """

    id: str
    title: str
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    pending: bool
    progress: float
    cause: str
    cause_withheld: bool

    @classmethod
    def from_job(cls, viewer: Viewer, job: Job) -> Self:
        return cls.model_validate(
            {
                "id": job.id,
                "title": job.title,
                "state": str(job.state),
                "pending": job.pending,
                "progress": job.progress,
                "cause": jobs.read_failure_cause(viewer, job),
                "cause_withheld": jobs.is_cause_withheld(viewer, job),
            }
        )
