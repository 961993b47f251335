"""The whole timeline, which opens with its conclusions in words."""

from collections import defaultdict
from collections.abc import Iterator

from studyvault.apps.bundles import selectors as bundles
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.studies.selectors.restore_details import describe_restore_entry
from studyvault.apps.timeline.presenters import tables
from studyvault.apps.timeline.presenters.chart import build_timeline_chart
from studyvault.apps.timeline.presenters.tables import format_time, join_words
from studyvault.apps.timeline.selectors import Level, StudyRecord, load_record
from studyvault.display import Paragraph, Section, pdf
from studyvault.display.numbers import format_count
from studyvault.records import restores
from studyvault.records.ledger import compute_fingerprint

_LEVEL_SUBJECTS = {
    Level.RESULTS: "May know outcomes and results",
    Level.ALL_OUTCOMES: "May know all outcomes, but have read no result",
    Level.SOME_OUTCOMES: "May know some outcomes",
    Level.BLIND: "Have seen no outcome",
}


def describe_timeline(viewer: Viewer) -> list[Section]:
    record = load_record(viewer)
    head = record.entries[-1].entry
    conclusions = [
        _describe_verification(viewer, record),
        *_describe_restores(record),
        *_describe_plan(record),
        *_describe_locks(record),
        *_describe_amendments(record),
        _describe_people(record),
    ]
    provenance = (
        f"The study is at “{Stage(record.study.stage).label}”. Times are UTC. This reflects the public ledger up to "
        f"entry {head.position}, whose hash is {head.hash}. The fingerprint of the key that signed it is "
        f"{compute_fingerprint(head.public_key)}. It holds no outcome or result, and cannot show what people told "
        "each other outside the system."
    )
    return [
        Section(title="At a glance", blocks=[*conclusions, build_timeline_chart(record)]),
        Section(title="Who knew what, and since when", blocks=[tables.tabulate_people(record)]),
        Section(title="What each lock preceded", blocks=[tables.tabulate_locks(record)]),
        Section(title="What was amended", blocks=[tables.tabulate_amendments(record)]),
        Section(
            title="Everything in order",
            blocks=[tables.tabulate_events(record), Paragraph(text=provenance, tone="note")],
        ),
    ]


def export_timeline(viewer: Viewer) -> Download:
    title = f"Timeline of {viewer.study.name}" + (" (simulated)" if viewer.study.simulated else "")
    return Download("timeline.pdf", pdf.render(title, describe_timeline(viewer)), "application/pdf")


def _describe_verification(viewer: Viewer, record: StudyRecord) -> Paragraph:
    """The verifier's findings may quote results, so only its verdict and the names of failed checks appear."""
    check = bundles.list_own_bundles(viewer).filter(is_check=True, file__isnull=False).first()
    report = bundles.get_check_report(viewer, check) if check else None
    if check is None or report is None:
        return Paragraph(text="You have not checked the record yet.", tone="warning")
    time = f"{format_time(check.created_at)} UTC"
    if not report.sound:
        failed_checks = dict.fromkeys(
            finding.check for finding in report.findings if finding.status == "fails"
        )
        text = f"The record is NOT SOUND. On {time} it failed these checks: {', '.join(failed_checks)}."
        return Paragraph(text=f"{text} The Ledger page has the findings.", tone="serious")
    is_outdated = any(summary.entry.time > check.created_at for summary in record.entries)
    sentences = [f"The record verified on {time}.", *report.caveats]
    if is_outdated:
        sentences.insert(1, "The public ledger has grown since, so check it again.")
    sentences.append("This is the server checking itself; an independent check needs a bundle and a receipt.")
    return Paragraph(text=" ".join(sentences), tone="warning" if is_outdated else "good")


def _describe_restores(record: StudyRecord) -> Iterator[Paragraph]:
    headers = [summary.entry.header for summary in record.entries]
    for summary in record.list_entries(restores.RESTORED_EVENT, restores.ACCOUNT_EVENT):
        is_move = bool(summary.entry.header.facts.get("move_secret"))
        yield Paragraph(
            text=describe_restore_entry(record.study, summary.entry), tone="plain" if is_move else "warning"
        )
    if restores.list_unaccounted(headers):
        text = "Staff have not yet signed an account of the lost period, so people may know more than is shown here."
        yield Paragraph(text=text, tone="serious")


def _describe_plan(record: StudyRecord) -> Iterator[Paragraph]:
    plans = [summary.entry for summary in record.list_entries("plan.signed", "plan.amended")]
    if plan := next(
        (entry for entry in reversed(plans) if not entry.header.facts["statisticians_exposed"]), None
    ):
        text = f"The confirmatory plan was signed on {format_time(plan.time)} UTC (entry {plan.position})"
        yield Paragraph(text=f"{text}, before any statistician had seen an outcome.", tone="good")
    elif plans:
        yield Paragraph(
            text="No plan is confirmatory: a statistician had already seen outcomes.", tone="warning"
        )
    else:
        yield Paragraph(text="No plan has been signed yet.")


def _describe_locks(record: StudyRecord) -> Iterator[Paragraph]:
    locks = [
        summary for summary in record.list_entries("lock.signed") if summary.entry.header.facts["step"] < 3
    ]
    exposed_locks = [lock for lock in locks if _has_unplanned_exposure(lock.entry)]
    if blind_count := len(locks) - len(exposed_locks):
        text = f"Of {format_count(len(locks), 'lock')} in Steps 1 and 2, {blind_count:,} came from a team"
        yield Paragraph(text=f"{text} that knew no outcome of a specimen that it was scored on.", tone="good")
    for lock in exposed_locks:
        yield Paragraph(
            text=f"A team had been exposed when it locked (entry {lock.entry.position}): {lock.details}",
            tone="warning",
        )


def _has_unplanned_exposure(lock: Entry) -> bool:
    facts = lock.header.facts
    return any((exposure["extent"], facts["step"]) != ("training", 2) for exposure in facts["exposures"])


def _describe_amendments(record: StudyRecord) -> Iterator[Paragraph]:
    amendments = record.list_entries(*tables.AMENDMENT_EVENTS)
    if not amendments:
        yield Paragraph(text="Nothing has been amended.", tone="good")
    for amendment in amendments:
        entry = amendment.entry
        names_by_level = defaultdict(list)
        for member in record.members:
            names_by_level[record.get_level(member, entry)].append(
                record.names.get_name(member.user_id or "", entry.time)
            )
        outcome_holders, result_readers = names_by_level[Level.ALL_OUTCOMES], names_by_level[Level.RESULTS]
        text = f"{amendment.title} (entry {entry.position}), " + (
            f"after {join_words(result_readers)} had seen results."
            if result_readers
            else "before anyone had seen a result."
        )
        if outcome_holders:
            text += f" {join_words(outcome_holders)} held all outcomes."
        yield Paragraph(text=text, tone="warning" if result_readers else "plain")


def _describe_people(record: StudyRecord) -> Paragraph:
    sentences = [
        f"{subject}: {', '.join(names)}."
        for level, subject in _LEVEL_SUBJECTS.items()
        if (
            names := [
                record.format_name(member) for member in record.members if record.get_level(member) == level
            ]
        )
    ]
    return Paragraph(text=" ".join(sentences))
