"""Checks that auditors only read, and that each unblinded one is recorded as exposed."""

from studyvault.records.ledger import Header
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import AUDITOR_ROLES, History
from studyvault.verify.report import CheckMessages

# The entries that an auditor's own requests can cause. The access crawl fails on any that is missing here.
AUDITOR_EVENTS = {
    *("member.joined", "person.renamed", "auditor.visited", "read", "exposed", "refused"),
    *("bundle.requested", "report.requested", "result_table.requested"),
    *("job.retried", "job.cancelled", "job.dismissed"),
}


def check_auditors(history: History) -> CheckMessages:
    admissions = [
        entry for entry in history.list_entries("member.joined") if entry.facts["role"] in AUDITOR_ROLES
    ]
    exposed_people = {entry.facts["person"] for entry in history.list_entries("exposed", chain="staff")}
    for admission in admissions:
        person, name, role = (admission.facts[fact] for fact in ("person", "name", "role"))
        for entry in history.headers:
            has_acted = person in (entry.actor, *(signature.person for signature in entry.signatures))
            if has_acted and entry.event not in AUDITOR_EVENTS and _is_member_at(history, person, entry):
                yield "fails", f"{describe_entry(entry)} was made by an auditor, who may only read."
        if role == "unblinded_auditor" and history.staff and person not in exposed_people:
            yield (
                "fails",
                f"{describe_entry(admission)} admits an unblinded auditor with no exposure on record.",
            )
        yield (
            "holds",
            f"{name} joined in entry {admission.position} as {role.replace('_', ' ')}, and changed nothing.",
        )


def changes_only_auditors(history: History, entry: Header) -> bool:
    """Whether `entry` only admits or removes an auditor, which a closed study allows."""
    if entry.event != "members.changed":
        return False
    add, remove = entry.facts["add"], entry.facts["remove"]
    roles = {
        header.facts["role"]
        for header in history.list_entries("member.invited")
        if header.facts["member"] == remove
    }
    return (roles | ({add["role"]} if add else set())).issubset(AUDITOR_ROLES)


def _is_member_at(history: History, person: str, entry: Header) -> bool:
    """Before joining or after leaving, the same person may act as the site's administrator."""
    position = entry.position if entry.chain == "public" else history.public.get_anchor_position(entry)
    return person in history.get_memberships(position)
