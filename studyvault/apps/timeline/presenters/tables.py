"""The timeline's tables: people, locks, amendments and events."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage, Team
from studyvault.apps.studies.models.locks import format_lock_label
from studyvault.apps.studies.selectors.entry_details import EntryDescriber
from studyvault.apps.studies.selectors.restore_details import describe_restore_entry
from studyvault.apps.timeline.selectors import Knowledge, StudyRecord
from studyvault.display import Block, Paragraph, Table
from studyvault.display.fields import tabulate_settings
from studyvault.records.plan import Plan

AMENDMENT_EVENTS = ("plan.amended", "manifest.amended")
# What a lock must precede, by the event that discloses it.
_DISCLOSURES = {
    "stage.step1_closed": "the scoring of Step 1",
    "stage.step2_opened": "the release of the training outcomes",
    "stage.step2_closed": "the scoring of Step 2",
    "stage.results_released": "the release of the results",
    "stage.step3_opened": "the offer of the full data",
}
_OMITTED_EVENTS = ("team.added", "member.invited", "member.reinvited")


def tabulate_people(record: StudyRecord) -> Block:
    rows = [
        [
            record.format_name(member),
            member.get_role_display()
            + (f", {member.team.name}" if member.team else "")
            + (f"\nLeft {format_time(member.left_at)}" if member.left_at else ""),
            " ".join(
                f"{known.subject.capitalize()}, since {format_time(known.time)} ({known.reason})."
                for known in record.list_knowledge(member)
            )
            or "No outcome or result.",
        ]
        for member in record.members
    ]
    return _build_table(["Person", "Role", "May know"], rows, "Nobody has joined.")


def tabulate_locks(record: StudyRecord) -> Block:
    describer, rows = EntryDescriber(record.study, []), []
    team_names = dict(Team.including_removed.filter(study=record.study).values_list("id", "name"))
    for lock in record.list_entries("lock.signed"):
        entry, facts = lock.entry, lock.entry.header.facts
        later_disclosures = [
            f"{_DISCLOSURES[summary.entry.event]} (entry {summary.entry.position})"
            for summary in record.list_entries(*_DISCLOSURES)
            if summary.entry.position > entry.position
        ]
        nothing_text = (
            "Nothing: Step 3 models are exploratory" if facts["step"] == 3 else "Its step is still open"
        )
        rows.append(
            [
                str(entry.position),
                f"{team_names[facts['team']]}, Step {facts['step']}, {format_lock_label(facts)}",
                f"{lock.signers}, {format_time(entry.time)}",
                describer.describe_team_exposures(entry),
                _format_sentence(join_words(later_disclosures) or nothing_text),
            ]
        )
    return _build_table(
        ["Entry", "Lock", "Signed by", "What the team knew", "It came before"], rows, "No team has locked."
    )


def tabulate_amendments(record: StudyRecord) -> Block:
    rows = [
        [
            str(amendment.entry.position),
            _describe_change(record, amendment.entry),
            f"{amendment.signers}, {format_time(amendment.entry.time)}, "
            f"at “{Stage(amendment.entry.header.facts['basis']['stage']).label}”",
            " ".join(_describe_prior_knowledge(record, amendment.entry)),
        ]
        for amendment in record.list_entries(*AMENDMENT_EVENTS)
    ]
    columns = ["Entry", "What changed", "Signed by", "Who had seen what"]
    return _build_table(columns, rows, "Neither the plan nor the manifest has been amended.")


def tabulate_events(record: StudyRecord) -> Block:
    rows = []
    for summary in record.entries:
        entry = summary.entry
        if entry.event not in _OMITTED_EVENTS:
            details = describe_restore_entry(record.study, entry) or _format_sentence(summary.details)
            actor = f"Signed by {summary.signers}" if summary.signers else summary.actor
            rows.append(
                [str(entry.position), format_time(entry.time), f"{summary.title}. {details}".strip(), actor]
            )
        later_knowledge = [known for known in record.knowledge if max(known.position, 1) == entry.position]
        rows += [
            [
                "",
                format_time(group[0].time),
                _format_sentence(f"may now know {subject} ({reason})"),
                _join_names(record, group),
            ]
            for (subject, reason), group in _group_knowledge(later_knowledge).items()
        ]
    return _build_table(["Entry", "Time", "What happened", "Who"], rows, "")


def _describe_change(record: StudyRecord, entry: Entry) -> str:
    if entry.event == "manifest.amended":
        return f"The manifest, to version {record.study.manifests.get(entry=entry).number}."
    earlier_plans = [
        plan
        for plan in record.list_entries("plan.signed", "plan.amended")
        if plan.entry.position < entry.position
    ]
    old_settings, new_settings = (
        {
            (heading, label): value
            for heading, rows in tabulate_settings(Plan.model_validate(plan_entry.header.facts["plan"]))
            for label, value in rows
        }
        for plan_entry in (earlier_plans[-1].entry, entry)
    )
    changes = [
        f"{key[1]}: from {old_settings.get(key, 'unset')} to {new_settings.get(key, 'unset')}."
        for key in old_settings | new_settings
        if old_settings.get(key) != new_settings.get(key)
    ]
    is_blind = not entry.header.facts["statisticians_exposed"]
    return " ".join(
        [f"The plan, {'while the statistician was blind' if is_blind else 'as exploratory'}.", *changes]
    )


def _describe_prior_knowledge(record: StudyRecord, entry: Entry) -> Iterator[str]:
    names_by_subjects: dict[str, list[str]] = {}
    for member in record.members:
        if subjects := dict.fromkeys(known.subject for known in record.list_knowledge(member, entry)):
            name = record.names.get_name(member.user_id or "", entry.time)
            names_by_subjects.setdefault(join_words(list(subjects)), []).append(name)
    for subjects_text, names in names_by_subjects.items():
        yield f"{join_words(names)}: {subjects_text}."
    yield "Nobody else had seen an outcome or a result."


def _group_knowledge(knowledge: Sequence[Knowledge]) -> dict[tuple[str, str], list[Knowledge]]:
    groups: dict[tuple[str, str], list[Knowledge]] = {}
    for known in knowledge:
        groups.setdefault((known.subject, known.reason), []).append(known)
    return groups


def _join_names(record: StudyRecord, knowledge: Sequence[Knowledge]) -> str:
    return join_words([record.names.get_name(known.user_id, known.time) for known in knowledge])


def _build_table(columns: list[str], rows: list[list[str]], empty_text: str) -> Block:
    return Table(caption="", columns=columns, rows=rows) if rows else Paragraph(text=empty_text)


def _format_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].removesuffix('.')}." if text else ""


def join_words(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def format_time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"
