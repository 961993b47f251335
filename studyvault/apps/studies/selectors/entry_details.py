"""A ledger entry's facts in words. They name people, teams and files, where the entry itself has IDs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.models import Exposure, Member, Role, Study, Team
from studyvault.apps.studies.models.locks import format_lock_label
from studyvault.apps.studies.selectors.names import NameHistory
from studyvault.apps.studies.selectors.restore_details import describe_restore_entry
from studyvault.apps.vault.models import SealedFile

_ID_PATTERN = re.compile("[0-9a-f]{20}")
# Facts that are too long for a row, or that repeat another. The entry's own page has them all.
_OMITTED_FACTS = {
    "basis",
    "event",
    "move_secret",
    "plan",
    "receipt",
    "request",
    "salt",
    "signature",
    "software",
}
_EXTENT_LABELS = {**dict(Exposure.Extent.choices), "carried": "outcomes from another study of these subjects"}


class EntryDescriber:
    """Describes `entries`. Each kind of ID takes one query, however many entries there are."""

    def __init__(self, study: Study, entries: Sequence[Entry]) -> None:
        self.study, self.entries, self.names = study, entries, NameHistory(study)

    def describe_entry(self, entry: Entry) -> str:
        facts = entry.header.facts
        match entry.event:
            case "member.invited" | "member.reinvited":
                member = self._members[facts["member"]]
                return f"{member.invitation.email}, as {self._format_role(member.role, member.team_id)}"
            case "member.joined" | "member.left":
                return self._format_member(entry, facts["member"])
            case "members.changed":
                return "; ".join(self._describe_membership_change(entry))
            case "person.renamed":
                return f"from {facts['old_name']} to {facts['name']}"
            case "lock.signed":
                model = f"{self._labels[facts['team']]}, Step {facts['step']}, {format_lock_label(facts)}"
                return f"{model}. {self.describe_team_exposures(entry)}"
            case "plan.signed" | "plan.amended":
                names = [self.names.get_name(person, entry.time) for person in facts["statisticians_exposed"]]
                return f"{' and '.join(names) or 'no statistician'} had seen outcomes or results"
            case "specimens.disclosed":
                return f"for {self._format_member(entry, facts['member'])}"
            case "exposed":
                name = self.names.get_name(facts["person"], entry.time)
                return f"{name} may know {_EXTENT_LABELS[facts['extent']]}: {facts['reason']}"
            case "read":
                return f"{self._format_file(facts['file'], facts['kind'])} (purpose: {facts['purpose']})"
        return describe_restore_entry(self.study, entry) or "; ".join(
            f"{name.replace('_', ' ')}: {text}"
            for name, value in facts.items()
            if name not in _OMITTED_FACTS and (text := self._format_fact(entry, value))
        )

    def describe_team_exposures(self, lock: Entry) -> str:
        """What the lock's entry records that those who had been on the team knew when it was signed."""
        names_by_knowledge: dict[str, dict[str, None]] = {}
        facts = lock.header.facts
        pairs = [(exposure["person"], _EXTENT_LABELS[exposure["extent"]]) for exposure in facts["exposures"]]
        pairs += [(read["person"], "the summary of another study") for read in facts["summaries_read"]]
        for person, knowledge in pairs:
            names_by_knowledge.setdefault(knowledge, {})[self.names.get_name(person, lock.time)] = None
        sentences = [
            f"{' and '.join(sorted(names))} knew {knowledge}."
            for knowledge, names in names_by_knowledge.items()
        ]
        return " ".join(sorted(sentences)) or "Nobody on the team had seen an outcome."

    def _describe_membership_change(self, entry: Entry) -> Iterator[str]:
        add, remove = entry.header.facts["add"], entry.header.facts["remove"]
        if remove:
            yield f"removes {self._format_member(entry, remove)}"
        if add:
            yield f"invites {add['email']}, as {self._format_role(add['role'], add['team'])}"

    def _format_member(self, entry: Entry, member_id: str) -> str:
        member = self._members[member_id]
        name = self.names.get_name(member.user_id, entry.time) if member.user_id else member.invitation.email
        return f"{name}, {self._format_role(member.role, member.team_id)}"

    def _format_role(self, role: str, team_id: str | None) -> str:
        return Role(role).label.lower() + (f" of {self._labels[team_id]}" if team_id else "")

    def _format_file(self, file_id: str, kind: str) -> str:
        owner = self._file_owners.get(file_id)
        return kind.replace("_", " ") + (f": {owner}" if owner else "")

    def _format_fact(self, entry: Entry, value: Any) -> str:
        """Return "" for an empty value, and for an ID that has no name."""
        if isinstance(value, list | dict):
            parts = value.values() if isinstance(value, dict) else value
            return ", ".join(filter(None, (self._format_fact(entry, part) for part in parts)))
        if isinstance(value, str) and _ID_PATTERN.fullmatch(value):
            if any(member.user_id == value for member in self._members.values()):
                return self.names.get_name(value, entry.time)
            return self._labels.get(value, "")
        return "yes" if value is True else str(value or "")

    def _list_fact_values(self, *fact_names: str) -> list[str]:
        return [
            value for entry in self.entries for name in fact_names if (value := entry.header.facts.get(name))
        ]

    @cached_property
    def _members(self) -> Mapping[str, Member]:
        return self.study.members.select_related("invitation").in_bulk()

    @cached_property
    def _labels(self) -> dict[str, str]:
        """By the ID of a team, proposal, result or earlier study."""
        study = self.study
        labels = dict(Team.including_removed.filter(study=study).values_list("id", "name"))
        labels |= {
            result.id: result.title
            for result in study.results.filter(id__in=self._list_fact_values("result"))
        }
        for proposal in study.proposals.filter(id__in=self._list_fact_values("proposal")):
            # The title of a proposal about a person has their current name.
            is_about_person = proposal.kind in ("membership", "disclosure")
            labels[proposal.id] = (
                proposal.kind if is_about_person else CHANGES[proposal.kind].get_title(proposal)
            )
        return labels | ({study.earlier_id: "another study of these subjects"} if study.earlier_id else {})

    @cached_property
    def _file_owners(self) -> dict[str, str]:
        """By file ID, the team, manifest version or result that a file belongs to."""
        if not self._list_fact_values("file"):
            return {}
        study = self.study
        team_files = SealedFile.objects.filter(study_id=study.id, id__in=self._list_fact_values("file"))
        owners = {
            file_id: self._labels[team_id]
            for file_id, team_id in team_files.values_list("id", "team_id")
            if team_id
        }
        for number, *file_ids in study.manifests.values_list("number", "file", "outline", "identities"):
            owners |= dict.fromkeys(file_ids, f"version {number}")
        return owners | {result.file_id: result.title for result in study.results.all() if result.file_id}
