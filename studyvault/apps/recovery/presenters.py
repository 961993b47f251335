"""A study's restores as sections, for its Restore page, the API and the report. Every member may read them."""

from collections.abc import Iterator

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors.history import EVENT_TITLES
from studyvault.apps.studies.selectors.restore_details import (
    describe_restore_entry,
    format_entry_time,
    get_restore_warning,
)
from studyvault.apps.vault.models import SealedFile
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.records import restores
from studyvault.records.ledger import Receipt
from studyvault.records.release import Note


def describe_restores(viewer: Viewer) -> Iterator[Section]:
    """Yield nothing for a study that no restore has touched."""
    study = viewer.study
    entries = Entry.objects.filter(study_id=study.id, chain="public").order_by("position")
    blocks: list[Block] = []
    if warning := get_restore_warning(study):
        blocks.append(Paragraph(text=warning, tone="serious"))
    rows = []
    for entry in entries.filter(event__in=restores.RESTORE_EVENTS):
        if entry.event == restores.RECEIPT_EVENT:
            receipt = Receipt.model_validate(entry.header.facts["receipt"])
            holder = study.members.filter(user=entry.actor_id).earliest("created_at")
            rows.append([*_build_receipt_row(study, receipt), holder.label])
            continue
        text = f"Entry {entry.position}: {describe_restore_entry(study, entry)}"
        if entry.event == restores.ACCOUNT_EVENT:
            text += _describe_signing(viewer, entry)
        blocks.append(Paragraph(text=text))
    if rows:
        columns = ["Lost entry", "Time", "Event", "Of", "Holder"]
        blocks.append(Table(caption="Receipts handed in", columns=columns, rows=rows))
    if blocks:
        yield Section(title="Restores from a backup", blocks=blocks)


def _describe_signing(viewer: Viewer, account: Entry) -> str:
    header = account.header
    text = f" Signed by {' and '.join(signature.name for signature in header.signatures)}."
    if Entry.objects.filter(
        study_id=account.study_id,
        chain="public",
        event__in=("lock.signed", "plan.signed", "plan.amended"),
        position__range=(header.facts["basis"]["restores"][0], account.position),
    ).exists():
        text += " It corrects an earlier account. The labels of locks and plans signed in between ignore it."
    file = SealedFile.objects.get(id=header.files["note"].id)
    if viewer.can_open(file):
        text += f" Their account: {gate.load_document(Note, viewer.user, file, 'report').reason}"
    return text


def _build_receipt_row(study: Study, receipt: Receipt) -> list[str]:
    entry = receipt.parse_header()
    if entry is None:
        return [str(receipt.position), "", "Not stated: ask its holder", ""]
    subjects = [team.name for team in study.teams.filter(id=entry.facts.get("team"))]
    if person_id := entry.facts.get("person"):
        member = study.members.filter(user=person_id).first()
        subjects.append(member.label if member else "someone who joined in the lost period")
    title = EVENT_TITLES["public"].get(entry.event, entry.event)
    return [str(receipt.position), format_entry_time(entry.time), title, ", ".join(subjects)]
