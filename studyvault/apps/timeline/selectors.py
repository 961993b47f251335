"""A study's public entries, and what each member knew at each. No sealed file is opened, so nobody is exposed."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import exposure
from studyvault.apps.studies.entitlement import RESULT_KINDS, Viewer
from studyvault.apps.studies.models import Exposure, Member, Study
from studyvault.apps.studies.permissions import OVERSIGHT_ROLES, require_member
from studyvault.apps.studies.selectors import history
from studyvault.apps.studies.selectors.history import EntrySummary
from studyvault.apps.studies.selectors.names import NameHistory


class Level(IntEnum):
    BLIND = 0
    SOME_OUTCOMES = 1
    ALL_OUTCOMES = 2
    RESULTS = 3


_LEVEL_BY_EXTENT: dict[str, Level] = {
    Exposure.Extent.ALL: Level.ALL_OUTCOMES,
    Exposure.Extent.LOST: Level.RESULTS,
}


@dataclass(frozen=True)
class Knowledge:
    """`user_id` may know `subject` from `time`, which is after the public entry at `position` and before the next."""

    user_id: str
    position: int
    time: datetime
    level: Level
    subject: str
    reason: str


@dataclass(frozen=True)
class StudyRecord:
    """`entries` and `knowledge` are oldest first. `members` has one membership for each person who has joined."""

    study: Study
    entries: list[EntrySummary]
    members: list[Member]
    knowledge: list[Knowledge]
    names: NameHistory

    def list_entries(self, *events: str) -> list[EntrySummary]:
        return [summary for summary in self.entries if summary.entry.event in events]

    def list_knowledge(self, member: Member, before: Entry | None = None) -> list[Knowledge]:
        return [
            known
            for known in self.knowledge
            if known.user_id == member.user_id and (before is None or known.position < before.position)
        ]

    def get_level(self, member: Member, before: Entry | None = None) -> Level:
        return max((known.level for known in self.list_knowledge(member, before)), default=Level.BLIND)

    def format_name(self, member: Member) -> str:
        return self.names.format_all_names(member.user_id or "")


def load_record(viewer: Viewer) -> StudyRecord:
    study = viewer.study
    require_member(viewer.user, study, *OVERSIGHT_ROLES)
    # The public chain is read last, so that it has every member and anchor that the other rows name.
    memberships = study.members.filter(user__isnull=False).select_related("team")
    members = {member.user_id: member for member in memberships}
    exposures = list(exposure.list_member_exposures(study).order_by("created_at", "entry__position"))
    result_reads = _list_result_reads(study)
    entries = list(history.list_entries(viewer, "public").reverse())
    positions = {entry.hash: entry.position for entry in entries}

    def iter_knowledge() -> Iterator[Knowledge]:
        for row in exposures:
            level, subject = _LEVEL_BY_EXTENT.get(row.extent, Level.SOME_OUTCOMES), row.get_extent_display()
            if row.study_id == study.id:
                position, reason = positions[row.entry.header.anchor or ""], row.reason
            else:
                position = bisect_right(entries, row.entry.time, key=lambda entry: entry.time)
                reason = "in another study of these subjects"
            yield Knowledge(row.user_id, position, row.entry.time, level, subject, reason)
        seen = set()
        for read in result_reads:
            # Staff preview the summary while it is under embargo.
            member = members.get(read.actor_id)
            is_summary = read.header.facts["kind"] == "summary" and not (member and member.has_staff_access)
            level, subject = (
                (Level.BLIND, "the blind-safe summary") if is_summary else (Level.RESULTS, "results")
            )
            if member and (read.actor_id, subject) not in seen:
                seen.add((read.actor_id, subject))
                position = positions[read.header.anchor or ""]
                yield Knowledge(read.actor_id, position, read.time, level, subject, "first read")

    return StudyRecord(
        study,
        history.summarize_entries(study, entries),
        sorted(members.values(), key=lambda member: member.team.prefix if member.team else ""),
        sorted(
            (known for known in iter_knowledge() if known.user_id in members),
            key=lambda known: (known.position, known.time),
        ),
        NameHistory(study),
    )


def _list_result_reads(study: Study) -> list[Entry]:
    reads = Entry.objects.filter(study_id=study.id, chain="staff", event="read")
    return list(reads.filter(text__regex=f'"kind":"({"|".join(sorted(RESULT_KINDS))})"').order_by("position"))
