"""A study's ledger entries: who may list them, their summaries, and their downloads."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage, Study
from studyvault.apps.studies.selectors.entry_details import EntryDescriber
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.studies.stages import TRANSITIONS
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.errors import Forbidden
from studyvault.tables import write_csv

EVENT_TITLES = {
    "public": {
        "study.created": "Study created",
        "team.added": "Team added",
        "member.invited": "Member invited",
        "member.reinvited": "Invitation renewed",
        "member.joined": "Member joined",
        "member.left": "Member left",
        "person.renamed": "Name changed",
        "members.changed": "Change of members signed",
        "manifest.adopted": "Manifest supplied",
        "manifest.amended": "Manifest amended",
        "plan.signed": "Plan signed",
        "plan.amended": "Plan amended",
        "split.drawn": "Split drawn",
        "model.registered": "Model registered",
        "lock.signed": "Lock signed",
        "specimens.disclosed": "Emergency unblinding",
        "person.unblinded": "Person unblinded",
        **{transition.event: f"Stage: {Stage(transition.target_stage).label}" for transition in TRANSITIONS},
    },
    "staff": {
        "read": "First read of a file",
        "exposed": "Exposure",
        "auditor.visited": "Auditor's first visit of the day",
        "refused": "Refusal",
        "draft.uploaded": "File uploaded",
        "plan.drafted": "Plan saved",
        "proposal.opened": "Proposal opened",
        "proposal.signed": "Proposal signed",
        "proposal.withdrawn": "Proposal withdrawn",
        "analysis.requested": "Unplanned analysis",
        "result.stored": "Result stored",
        "result.compared": "Result compared with the current scoring method",
        "rescoring.requested": "Scoring again requested",
        "job.retried": "Job tried again",
        "job.cancelled": "Job cancelled",
        "job.dismissed": "Notice of a stopped job dismissed",
    },
}


@dataclass(frozen=True)
class EntrySummary:
    entry: Entry
    title: str
    actor: str
    details: str
    signers: str

    @property
    def meanings(self) -> str:
        return " ".join(
            f"{signed.name}, {signed.time}: “{signed.meaning}.”" for signed in self.entry.header.signatures
        )


def list_entries(viewer: Viewer, chain: str, event: str = "", actor: str = "") -> QuerySet[Entry]:
    """Newest first. `actor` selects the entries that this user made or signed."""
    if (
        viewer.member is None
        or chain not in EVENT_TITLES
        or (chain == "staff" and not viewer.has_staff_access)
    ):
        raise Forbidden("That part of the ledger is not open to you.", code="ledger_forbidden")
    entries = Entry.objects.filter(study_id=viewer.study.id, chain=chain).order_by("-position")
    if event:
        entries = entries.filter(event=event)
    if actor:
        # An entry's actor is its last signer, and only public entries have an earlier one. In canonical JSON a
        # signature's `time` follows its `person`, and a quote in a user's text is escaped.
        is_signer = Q(text__contains=f'"person":"{actor}","time":') if chain == "public" else Q()
        entries = entries.filter(Q(actor_id=actor) | is_signer)
    return entries


def get_visible_entry_files(viewer: Viewer, entry: Entry) -> dict[str, SealedFile]:
    files = get_sealed_files({name: file.id for name, file in entry.header.files.items()})
    return {name: file for name, file in files.items() if viewer.can_open(file)}


def summarize_entries(study: Study, entries: Iterable[Entry]) -> list[EntrySummary]:
    entries = list(entries)
    describer = EntryDescriber(study, entries)
    return [
        EntrySummary(
            entry,
            EVENT_TITLES[entry.chain].get(entry.event, entry.event),
            describer.names.get_name(entry.actor_id, entry.time) if entry.actor_id else "The system",
            describer.describe_entry(entry),
            " and ".join(signed.name for signed in entry.header.signatures),
        )
        for entry in entries
    ]


def export_ledger(viewer: Viewer, chain: str, event: str = "", actor: str = "") -> Download:
    rows = [
        (
            summary.entry.position,
            summary.entry.header.time,
            summary.entry.event,
            summary.actor,
            summary.details,
            summary.signers,
            summary.meanings,
            summary.entry.hash,
        )
        for summary in summarize_entries(viewer.study, list_entries(viewer, chain, event, actor).reverse())
    ]
    columns = ["position", "time", "event", "actor", "details", "signed_by", "signatures", "hash"]
    return Download(f"ledger-{chain}.csv", write_csv(columns, rows))


def export_receipt(entry: Entry) -> Download:
    content = entry.receipt.model_dump_json(indent=2).encode()
    return Download(f"receipt-{entry.chain}-{entry.position}.json", content, "application/json")
