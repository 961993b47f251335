"""The ledger. Every member reads the public chain, and staff the staff chain too."""

from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.selectors import history
from studyvault.records.base import Record
from studyvault.records.ledger import Chain, Receipt, compute_fingerprint
from studyvault.web.common.api.auth import ApiRequest
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE
from studyvault.web.common.responses import build_download_response

router = Router()
Position = Annotated[int, Field(ge=0, le=2**31 - 1)]


class EntryLine(Record):
    position: int
    time: datetime
    event: str
    title: str
    actor: str
    details: str
    signers: str
    hash: str


class EntryOut(EntryLine):
    """`text` is what `hash` covers. `files` has the IDs of those of its files that are open to you."""

    text: str
    receipt: Receipt
    fingerprint: str
    files: dict[str, str]


class EntryPagination(OffsetPagination):
    """Summarizes a page's entries together, which takes the same few queries for a page of any size."""

    def present_rows(self, request: ApiRequest, rows: list[Entry]) -> list[Any]:
        return super().present_rows(request, history.summarize_entries(request.viewer.study, rows))


def _present_entry_line(summary: history.EntrySummary) -> EntryLine:
    return EntryLine(
        position=summary.entry.position,
        time=summary.entry.time,
        event=summary.entry.event,
        title=summary.title,
        actor=summary.actor,
        details=summary.details,
        signers=summary.signers,
        hash=summary.entry.hash,
    )


def _get_visible_entry(request: ApiRequest, chain: str, position: int) -> Entry:
    return get_object_or_404(history.list_entries(request.viewer, chain), position=position)


@router.get("/ledger/{chain}", operation_id="ledger", response=Paged[EntryLine])
@paginate(EntryPagination, presenter=_present_entry_line)
def list_entries(request: ApiRequest, chain: Chain, event: str = "", actor: str = "") -> QuerySet[Entry]:
    """Entries, oldest first. `event` is a name such as `lock.signed`, and `actor` the ID of an author or signer."""
    return history.list_entries(request.viewer, chain, event, actor).reverse()


@router.get("/ledger/{chain}/csv", operation_id="ledger_csv", openapi_extra=FILE_RESPONSE)
def download_entries(request: ApiRequest, chain: Chain, event: str = "", actor: str = "") -> HttpResponse:
    """The same entries, as CSV."""
    return build_download_response(history.export_ledger(request.viewer, chain, event, actor))


@router.get("/ledger/{chain}/entries/{position}", operation_id="entry", response=EntryOut)
def get_entry(request: ApiRequest, chain: Chain, position: Path[Position]) -> EntryOut:
    """One entry in full."""
    entry = _get_visible_entry(request, chain, position)
    (summary,) = history.summarize_entries(request.viewer.study, [entry])
    files = history.get_visible_entry_files(request.viewer, entry)
    return EntryOut(
        **dict(_present_entry_line(summary)),
        text=entry.text,
        receipt=entry.receipt,
        fingerprint=compute_fingerprint(entry.public_key),
        files={name: file.id for name, file in files.items()},
    )


@router.get("/ledger/{chain}/entries/{position}/receipt", operation_id="receipt", openapi_extra=FILE_RESPONSE)
def download_receipt(request: ApiRequest, chain: Chain, position: Path[Position]) -> HttpResponse:
    """An entry's receipt, as the file that `studyvault verify` takes."""
    return build_download_response(history.export_receipt(_get_visible_entry(request, chain, position)))
