"""The study's conduct: the timeline of signatures, and amendments and other departures from the plan."""

from collections.abc import Iterator

from pydantic import BaseModel

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import RESULT_KINDS, Viewer
from studyvault.apps.studies.models import Stage, Team
from studyvault.apps.studies.selectors import history
from studyvault.apps.vault.models import SealedFile
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.records.release import LeakCheck, Note

UNSIGNED_EVENTS = (
    "study.created",
    "study.renamed",
    "team.added",
    "team.renamed",
    "team.removed",
    "member.invited",
    "member.reinvited",
    "member.joined",
    "member.left",
    "person.renamed",
)


def describe_conduct(viewer: Viewer) -> Iterator[Section]:
    study = viewer.study
    lines = history.summarize_entries(
        study, history.list_entries(viewer, "public").exclude(event__in=UNSIGNED_EVENTS).reverse()
    )
    rows = [
        [
            str(line.entry.position),
            f"{line.entry.time:%Y-%m-%d %H:%M}",
            line.title,
            _format_entry_subject(viewer, line.entry),
            line.signers,
        ]
        for line in lines
    ]
    timeline = Table(
        caption="Plans, locks and releases",
        columns=["Entry", "Time (UTC)", "Event", "Of", "Signed by"],
        rows=rows,
    )
    yield Section(title="Timeline", blocks=[timeline])

    departures = [
        [str(line.entry.position), line.title, text]
        for line in lines
        for text in _list_departures(viewer, line.entry, line.details)
    ]
    block: Block = Paragraph(
        text="None is on record." if viewer.holds_outcomes or viewer.is_unblinded else "None is open to you."
    )
    if departures:
        block = Table(
            caption="What happened, and why", columns=["Entry", "Event", "Details"], rows=departures
        )
    yield Section(title="Amendments and departures", blocks=[block])


def _format_entry_subject(viewer: Viewer, entry: Entry) -> str:
    facts = entry.header.facts
    team = Team.including_removed.get(id=facts["team"]).name if facts.get("team") else ""
    return f"{team}, Step {facts['step']}" if team and "step" in facts else team


def _list_departures(viewer: Viewer, entry: Entry, details: str) -> Iterator[str]:
    study, facts = viewer.study, entry.header.facts
    note, response, declaration = (
        _load_entry_file(viewer, entry, name, Note) for name in ("note", "response", "declaration")
    )
    reason = f" Reason: {note.reason}" if note and note.reason else ""
    if entry.event.endswith(".amended"):
        yield f"Signed at “{Stage(facts['basis']['stage']).label}”. {_describe_signer_exposure(viewer, entry)}{reason}"
    elif entry.event in ("specimens.disclosed", "members.changed"):
        yield f"Signed by two people: {details}.{reason}"
    if "retires" in facts:
        yield f"A shared set of measurements was {'replaced' if 'upload' in facts else 'retired'}.{reason}"
    for team in study.teams.filter(id__in=facts.get("absent", [])):
        yield f"{team.name} was absent." + (f" Reason: {note.absent[team.id]}" if note else "")
    if note and note.withheld:
        yield f"Withheld from blind teams: {', '.join(note.withheld)}."
    check = _load_entry_file(viewer, entry, "leak_check", LeakCheck)
    for leak in check.leaks if check and response else []:
        explanation = f"{leak.message} Reason: {response and response.reason}"
        yield f"“{leak.column}” was released although the leak check stopped it. {explanation}"
    yield from check.notes if check else []
    if "declaration" in entry.header.files:
        yield "The signer declared outside knowledge of outcomes." + (
            f" It was: {declaration.reason}" if declaration else ""
        )
    if facts.get("summaries_read"):
        yield "Someone on the team had read the summary of another study of these subjects."
    if entry.event == "lock.signed":
        plan = study.plans.filter(entry__position__lt=entry.position).latest("number").settings
        deadline = {1: plan.step1_deadline, 2: plan.step2_deadline}.get(facts["step"])
        if deadline and entry.time.date() > deadline:
            yield f"It was signed after the deadline of {deadline}."


def _describe_signer_exposure(viewer: Viewer, entry: Entry) -> str:
    """State what each signer had seen when they signed. The coordinator always holds the outcomes."""
    study = viewer.study
    if not (viewer.has_staff_access or viewer.is_unblinded):
        return ""
    staff_entries = Entry.objects.filter(study_id=study.id, chain="staff")
    anchor = staff_entries.filter(hash=entry.header.anchor or "").first()
    position = anchor.position if anchor else 0
    earlier_reads = staff_entries.filter(event="read", position__lte=position)
    sentences = []
    for signature in entry.header.signatures:
        kinds = {read.header.facts["kind"] for read in earlier_reads.filter(actor_id=signature.person)}
        if kinds & RESULT_KINDS:
            extent = "outcomes and results"
        elif study.exposures.filter(user=signature.person, entry__position__lte=position).exists():
            extent = "outcomes but no result"
        else:
            extent = "no outcome or result"
        sentences.append(f"{signature.name} had seen {extent}.")
    return " ".join(sentences)


def _load_entry_file[D: BaseModel](viewer: Viewer, entry: Entry, name: str, document: type[D]) -> D | None:
    """Return None if the entry has no file called `name`, or if the viewer may not open it."""
    reference = entry.header.files.get(name)
    file = SealedFile.objects.get(id=reference.id) if reference else None
    return (
        gate.load_document(document, viewer.user, file, "report") if file and viewer.can_open(file) else None
    )
