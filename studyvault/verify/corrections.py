"""Checks that each correction was made before what it corrects took effect."""

from studyvault.verify.chains import describe_entry
from studyvault.verify.history import SCORING_START_EVENTS, STAGE_EVENTS, STUDY_CLOSED_EVENT, History
from studyvault.verify.report import CheckMessages

# By event, the events that must not precede it.
_DEADLINE_EVENTS = {
    "study.renamed": (STUDY_CLOSED_EVENT,),
    "study.discarded": ("plan.signed",),
    "team.renamed": tuple(SCORING_START_EVENTS.values()),
    "team.removed": STAGE_EVENTS,
}


def check_corrections(history: History) -> CheckMessages:
    for entry in history.list_entries(*_DEADLINE_EVENTS):
        if history.get_last_entry(*_DEADLINE_EVENTS[entry.event], as_of=entry.position):
            yield "fails", f"{describe_entry(entry)} corrects something that had already taken effect."
    for entry in history.list_entries("study.discarded"):
        if any(plan.position > entry.position for plan in history.list_entries("plan.signed")):
            yield "fails", f"{describe_entry(entry)} discards a study whose plan was signed afterwards."
    for entry in history.list_entries("team.removed"):
        # A removed team is never recorded as absent, so nobody may go on to work in it.
        memberships = history.get_memberships(entry.position).values()
        later_entries = history.public.headers[entry.position :]
        team = entry.facts["team"]
        if any(member.team == team for member in memberships) or any(
            later.facts.get("team") == team for later in later_entries
        ):
            yield "fails", f"{describe_entry(entry)} removes a team that is in use."
