"""Queries on a study's verified ledger."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from studyvault.protocol.model_to_data import APPLIED_EVENT
from studyvault.protocol.scoring import ScoredLock
from studyvault.protocol.shared_comparator import SCORING_START_EVENTS as SCORING_START_EVENTS
from studyvault.protocol.tranches import LOOK_EVENT, is_active
from studyvault.records.ledger import FileRef, Header
from studyvault.records.plan import Plan
from studyvault.verify.archive import Archive
from studyvault.verify.chains import VerifiedChain
from studyvault.verify.layout import PLAN_EVENTS

STEP_OPENED_EVENTS = {1: "stage.step1_opened", 2: "stage.step2_opened", 3: "stage.step3_opened"}
# Step 3's locks are scored as they arrive.
RESULTS_RELEASED_EVENT, STUDY_CLOSED_EVENT = "stage.results_released", "stage.closed"
STAGE_EVENTS = (
    STEP_OPENED_EVENTS[1],
    SCORING_START_EVENTS[1],
    STEP_OPENED_EVENTS[2],
    SCORING_START_EVENTS[2],
    RESULTS_RELEASED_EVENT,
    STEP_OPENED_EVENTS[3],
    STUDY_CLOSED_EVENT,
)
LAYOUT_EVENT = "specimens.laid_out"
AUDITOR_ROLES = ("blind_auditor", "unblinded_auditor")
MANIFEST_EVENTS = ("manifest.adopted", "manifest.amended")


@dataclass(frozen=True)
class Membership:
    role: str
    team: str | None


class History:
    """A study's history. An `as_of` argument is a chain position, and selects the state just after that entry."""

    def __init__(self, archive: Archive, public: VerifiedChain, staff: VerifiedChain | None) -> None:
        self.archive, self.public, self.staff = archive, public, staff
        self.headers = public.headers + (staff.headers if staff else [])
        self._by_event: dict[tuple[str, str], list[Header]] = defaultdict(list)
        for header in self.headers:
            self._by_event[header.chain, header.event].append(header)

    def list_entries(self, *events: str, as_of: int | None = None, chain: str = "public") -> list[Header]:
        entries = [header for event in events for header in self._by_event[chain, event]]
        return sorted(
            (header for header in entries if as_of is None or header.position <= as_of),
            key=lambda header: header.position,
        )

    def get_last_entry(self, *events: str, as_of: int | None = None) -> Header | None:
        return next(reversed(self.list_entries(*events, as_of=as_of)), None)

    def get_stage(self, as_of: int) -> str | None:
        entry = self.get_last_entry(*STAGE_EVENTS, as_of=as_of)
        return entry.event if entry else None

    def get_plan(self, as_of: int) -> Plan:
        return Plan.model_validate(self.list_entries(*PLAN_EVENTS, as_of=as_of)[-1].facts["plan"])

    def get_manifest_id(self, as_of: int | None = None) -> str:
        return self.list_entries(*MANIFEST_EVENTS, as_of=as_of)[-1].files["manifest"].id

    def get_memberships(self, as_of: int) -> dict[str, Membership]:
        """Map each current member's ID to their membership."""
        memberships = {}
        for entry in self.list_entries("member.joined", "member.left", as_of=as_of):
            if entry.event == "member.joined":
                memberships[entry.facts["person"]] = Membership(entry.facts["role"], entry.facts["team"])
            else:
                memberships.pop(entry.facts["person"], None)
        return memberships

    def get_people_who_joined(self, membership: Membership, as_of: int) -> set[str]:
        """Return everyone who has had `membership`, including those who have left."""
        joined = self.list_entries("member.joined", as_of=as_of)
        return {
            header.facts["person"]
            for header in joined
            if Membership(header.facts["role"], header.facts["team"]) == membership
        }

    @cached_property
    def confirmatory_plan(self) -> Plan | None:
        """The last plan signed before any statistician was exposed."""
        blind = [
            header for header in self.list_entries(*PLAN_EVENTS) if not header.facts["statisticians_exposed"]
        ]
        return Plan.model_validate(blind[-1].facts["plan"]) if blind else None

    @cached_property
    def split_id(self) -> str | None:
        entry = self.get_last_entry("split.drawn")
        return entry.files["split"].id if entry else None

    @cached_property
    def team_names(self) -> dict[str, str]:
        """The last name of each team that was not removed."""
        removed = {entry.facts["team"] for entry in self.list_entries("team.removed")}
        entries = self.list_entries("team.added", "team.renamed")
        return {
            entry.facts["team"]: entry.facts["name"]
            for entry in entries
            if entry.facts["team"] not in removed
        }

    def list_looks(self, as_of: int | None = None) -> list[Header]:
        return self.list_entries(LOOK_EVENT, as_of=as_of)

    def get_split_id(self, as_of: int | None = None) -> str | None:
        """The file ID of the latest version of the split. Each look stores one, with any tranche that has arrived."""
        look = self.get_last_entry(LOOK_EVENT, as_of=as_of)
        return look.files["split"].id if look else self.split_id

    def list_teams_without_lock(self, step: int, as_of: int) -> list[str]:
        """The IDs of the teams that have yet to lock in `step`, or in its current tranche."""
        looks = self.list_looks(as_of)
        locked_teams = {
            lock.facts["team"]
            for lock in self.list_entries("lock.signed", as_of=as_of)
            if (lock.facts["step"], lock.facts["number"]) == (step, len(looks) + 1)
        }
        return sorted(team for team in self.team_names if team not in locked_teams and is_active(looks, team))

    @cached_property
    def code_key_ids(self) -> dict[str, str]:
        return self.get_code_key_ids()

    def get_code_key_ids(self, as_of: int | None = None) -> dict[str, str]:
        """The file ID of each team's first code key, or of its latest extension by a look. Codes never change."""
        return {
            name.removeprefix("key/"): file.id
            for entry in (*reversed(self.list_entries(LAYOUT_EVENT, *STAGE_EVENTS)), *self.list_looks(as_of))
            for name, file in entry.files.items()
            if name.startswith("key/")
        }

    @cached_property
    def committed_files(self) -> dict[str, tuple[FileRef, Header, str]]:
        """File ID -> (reference, first entry that commits to it, its name in that entry). Public entries come first."""
        return {
            file.id: (file, header, name)
            for header in reversed(self.headers)
            for name, file in header.files.items()
        }

    def list_locks(self, *steps: int) -> list[Header]:
        """Return the lock entries of `steps` in the server's order: by step, team and number."""
        prefixes = {entry.facts["team"]: entry.facts["prefix"] for entry in self.list_entries("team.added")}
        entries = [entry for entry in self.list_entries("lock.signed") if entry.facts["step"] in steps]
        return sorted(
            entries,
            key=lambda header: (header.facts["step"], prefixes[header.facts["team"]], header.facts["number"]),
        )

    def list_scored_locks(self, *steps: int, as_of: int | None = None) -> list[Header]:
        """Like `list_locks`, without any tranche's lock that a later one repeats."""
        locks = [lock for lock in self.list_locks(*steps) if as_of is None or lock.position <= as_of]
        return list(
            {lock.facts["team" if "tranche" in lock.facts else "lock"]: lock for lock in locks}.values()
        )

    def find_application(self, lock: Header) -> Header | None:
        """Return the entry that holds the predictions of a model-to-data lock."""
        entries = self.list_entries(APPLIED_EVENT, chain="staff")
        return next((entry for entry in entries if entry.facts["lock"] == lock.facts["lock"]), None)

    def build_scored_lock(self, lock: Header) -> ScoredLock:
        """Return `lock` as a scoring request must record it."""
        team, step = lock.facts["team"], lock.facts["step"]
        registered = [
            header.files["model"].id
            for header in self.list_entries("model.registered")
            if header.facts["team"] == team
        ]
        return ScoredLock(
            id=lock.facts["lock"],
            team=self.team_names[team],
            step=step,
            primary=lock.facts["number"] == 1 or "tranche" in lock.facts,
            tranche=lock.facts.get("tranche"),
            exposures=lock.facts["exposures"],
            predictions=(self.find_application(lock) or lock).files["predictions"].id,
            key=self.code_key_ids[team] if step < 3 else None,
            registration=registered[-1] if registered and step == 1 else None,
        )

    def describe_lock(self, lock: Header) -> str:
        team_name = self.team_names[lock.facts["team"]]
        return f"{team_name}'s Step {lock.facts['step']} lock (entry {lock.position})"

    def describe_file(self, file_id: str) -> str:
        _, entry, name = self.committed_files[file_id]
        if entry.event == "lock.signed":
            return f"“{name}” of {self.describe_lock(entry)}"
        return f"“{name}” of {entry.chain} entry {entry.position}"
