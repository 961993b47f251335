"""The ledger: its entries and their receipts."""

import json

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import exposure, gate
from studyvault.apps.studies.selectors import history
from studyvault.errors import Refusal
from studyvault.records.ledger import compute_fingerprint
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response
from studyvault.web.pages.forms.ledger import LedgerFilterForm

PAGE_SIZE = 50


@study_page("ledger")
def list_entries(page: Page, chain: str) -> HttpResponse:
    form = _validate_filters(page, chain)
    filters = form.cleaned_data
    entries = history.list_entries(page.viewer, chain, filters["event"], filters["actor"])
    # Keyset pagination, so that every page costs the same however long the ledger is.
    if filters["before"]:
        entries = entries.filter(position__lt=filters["before"])
    rows = list(entries[: PAGE_SIZE + 1])
    return page.render(
        "studies/ledger.html",
        chain=chain,
        form=form,
        summaries=history.summarize_entries(page.study, rows[:PAGE_SIZE]),
        next_before=rows[PAGE_SIZE - 1].position if len(rows) > PAGE_SIZE else None,
        exposures=exposure.list_member_exposures(page.study) if page.viewer.has_staff_access else None,
    )


@study_page("ledger_csv")
def download_entries(page: Page, chain: str) -> HttpResponse:
    filters = _validate_filters(page, chain).cleaned_data
    return build_download_response(
        history.export_ledger(page.viewer, chain, filters["event"], filters["actor"])
    )


@study_page("entry")
def show_entry(page: Page, chain: str, position: int) -> HttpResponse:
    entry = _get_visible_entry(page, chain, position)
    files = history.get_visible_entry_files(page.viewer, entry)
    return page.render(
        "studies/entry.html",
        summary=history.summarize_entries(page.study, [entry])[0],
        text=json.dumps(json.loads(entry.text), indent=2, ensure_ascii=False),
        fingerprint=compute_fingerprint(entry.public_key),
        files=files,
        cause=gate.read_file(page.user, files["cause"], "view").decode() if "cause" in files else "",
    )


@study_page("receipt")
def download_receipt(page: Page, chain: str, position: int) -> HttpResponse:
    return build_download_response(history.export_receipt(_get_visible_entry(page, chain, position)))


def _validate_filters(page: Page, chain: str) -> LedgerFilterForm:
    form = LedgerFilterForm(page.request.GET, page.study, chain)
    if not form.is_valid():
        raise Refusal("The ledger has no such event, person or position.", code="invalid_ledger_filter")
    return form


def _get_visible_entry(page: Page, chain: str, position: int) -> Entry:
    return get_object_or_404(history.list_entries(page.viewer, chain), position=position)
