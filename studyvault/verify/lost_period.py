"""What receipts prove about the period that a restore lost, and whom an account of that period exposes.

A stage is its number: 0 for set-up, then the position in `STAGE_EVENTS` from 1.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from studyvault.records.ledger import Receipt
from studyvault.verify.history import (
    RESULTS_RELEASED_EVENT,
    SCORING_START_EVENTS,
    STAGE_EVENTS,
    STEP_OPENED_EVENTS,
)

STAGE_BY_EVENT = {event: stage for stage, event in enumerate(STAGE_EVENTS, 1)}


@dataclass(frozen=True)
class Evidence:
    """`stage` is the least stage that the study reached, and `people` are the IDs of those who saw outcomes."""

    stage: int
    people: frozenset[str]

    def is_covered_by(self, account: Mapping[str, Any]) -> bool:
        """`account` is the facts of an account."""
        return account["stage_reached"] >= self.stage and self.people <= set(account["people"])


def collect_evidence(receipts: Iterable[Receipt], known_people: Collection[str]) -> Evidence:
    """`known_people` are the members in the backup. The ID of someone who joined later names nobody."""
    stages, people = [0], set()
    for entry in filter(None, (receipt.parse_header() for receipt in receipts)):
        stages += [STAGE_BY_EVENT.get(entry.event, 0), entry.facts.get("basis", {}).get("stage", 0)]
        people.update(entry.facts.get("statisticians_exposed", []))
        match entry.event:
            case "lock.signed":
                stages.append(STAGE_BY_EVENT[STEP_OPENED_EVENTS[entry.facts["step"]]])
                if "declaration" in entry.files:
                    people.add(entry.signatures[0].person)
            case "person.unblinded":
                stages.append(STAGE_BY_EVENT[STEP_OPENED_EVENTS[3]])
                people.add(entry.facts["person"])
            case "specimens.disclosed":
                people.add(entry.facts["person"])
    return Evidence(max(stages), frozenset(people.intersection(known_people)))


def get_investigator_extent(account: Mapping[str, Any]) -> Literal["training", "lost"] | None:
    """Return the exposure that the lost stages gave every investigator. `account` is the facts of an account."""
    backup_stage, stage_reached = account["basis"]["backup_stage"], account["stage_reached"]
    # A lock that follows the summary of the same subjects could be tuned on it.
    if (
        backup_stage < STAGE_BY_EVENT[SCORING_START_EVENTS[2]]
        and stage_reached >= STAGE_BY_EVENT[RESULTS_RELEASED_EVENT]
    ):
        return "lost"
    if backup_stage < STAGE_BY_EVENT[STEP_OPENED_EVENTS[2]] <= stage_reached:
        # After a backup from set-up, the split may be drawn again with another training part.
        return "training" if backup_stage else "lost"
    return None


def exposes_statisticians(account: Mapping[str, Any]) -> bool:
    """A change of stage shows its statistician a preview or results. `account` is the facts of an account."""
    return bool(account["stage_reached"] > account["basis"]["backup_stage"])
