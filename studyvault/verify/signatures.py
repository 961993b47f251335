"""Checks people's signatures, and that each change of membership was authorised."""

from studyvault.protocol.tranches import LOOK_EVENT
from studyvault.records import restores
from studyvault.records.ledger import Header
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import LAYOUT_EVENT, STAGE_EVENTS, History, Membership
from studyvault.verify.report import CheckMessages

COORDINATOR, STATISTICIAN = Membership("coordinator", None), Membership("statistician", None)
STAFF_MEMBERSHIPS = {membership.role: membership for membership in (COORDINATOR, STATISTICIAN)}
REQUIRED_STAFF_SIGNERS = {
    **dict.fromkeys(
        (
            *STAGE_EVENTS,
            "manifest.amended",
            "specimens.disclosed",
            "measurements.shared",
            "measurements.retired",
            LAYOUT_EVENT,
            LOOK_EVENT,
        ),
        (COORDINATOR, STATISTICIAN),
    ),
    "plan.amended": (STATISTICIAN, COORDINATOR),
    "plan.signed": (STATISTICIAN,),
    "finding.answered": (STATISTICIAN,),
}
# By event, the fields that the system may add to a statement after it is signed.
ALLOWED_ADDED_FIELDS = {
    **{event: {"response"} for event in (*REQUIRED_STAFF_SIGNERS, "members.changed", restores.ACCOUNT_EVENT)},
    "plan.signed": {"statisticians_exposed", "seed"},
    "plan.amended": {"statisticians_exposed", "response"},
    "lock.signed": {"lock", "exposures", "summaries_read", "declaration"},
    "model.registered": set(),
    "finding.answered": set(),
    "person.unblinded": set(),
}


def check_signatures(history: History) -> CheckMessages:
    signed_entries = [
        entry for entry in history.headers if entry.signatures or entry.event in ALLOWED_ADDED_FIELDS
    ]
    for entry in signed_entries:
        signers = [signature.person for signature in entry.signatures]
        if any(signature.digest != entry.compute_signed_digest() for signature in entry.signatures):
            yield "fails", f"{describe_entry(entry)} is not the statement that was signed."
        if unsigned_fields := set(entry.added) - {
            "salt",
            *ALLOWED_ADDED_FIELDS.get(entry.event, entry.added),
        }:
            yield (
                "fails",
                f"{describe_entry(entry)} has “{min(unsigned_fields)}”, which its signers were not shown.",
            )
        if len(set(signers)) < len(signers):
            yield "fails", f"{describe_entry(entry)} was signed twice by one person."
        elif _is_countersigned_by_administrator(history, entry, signers):
            detail = "was countersigned by a site administrator, an office that the ledger does not record"
            yield "unchecked", f"{describe_entry(entry)} replaces a member of staff, and {detail}."
        elif not _has_required_roles(history, entry, signers):
            yield "fails", f"{describe_entry(entry)} lacks the signatures of the people whose roles it needs."
    yield from _check_members(history)
    signature_count = sum(len(entry.signatures) for entry in signed_entries)
    yield (
        "holds",
        f"All {signature_count:,} signatures match their statements, and come from people in the right roles.",
    )


def _has_required_roles(history: History, entry: Header, signers: list[str]) -> bool:
    as_of = entry.position if entry.chain == "public" else history.public.get_anchor_position(entry)
    memberships, facts = list(map(history.get_memberships(as_of).get, signers)), entry.facts
    match entry.event, memberships:
        case event, _ if event in REQUIRED_STAFF_SIGNERS:
            return tuple(memberships) == REQUIRED_STAFF_SIGNERS[event]
        case "lock.signed" | "model.registered", _:
            return memberships == [Membership("investigator", facts["team"])]
        case "person.unblinded", [Membership("investigator" | "analyst", team)]:
            return signers == [facts["person"]] and team == facts["team"]
        case restores.ACCOUNT_EVENT, [_, _]:
            return set(memberships) == {COORDINATOR, STATISTICIAN}
        case "members.changed", [
            Membership(role, team),
            Membership("coordinator" | "statistician" as second),
        ] if role != second:
            add = facts["add"] or {}
            analyst = (add.get("role"), add.get("team"), facts["remove"]) == ("analyst", team, None)
            return role == facts["proposed_as"] and (
                role in STAFF_MEMBERSHIPS or (role == "investigator" and analyst)
            )
    return entry.event not in ALLOWED_ADDED_FIELDS and None not in memberships


def _is_countersigned_by_administrator(history: History, entry: Header, signers: list[str]) -> bool:
    """An administrator countersigns when the usual countersigner is the staff member being replaced."""
    if entry.event != "members.changed" or len(signers) != 2 or _has_required_roles(history, entry, signers):
        return False
    roles = {
        header.facts["member"]: header.facts["role"] for header in history.list_entries("member.invited")
    }
    replaced, proposer = (
        roles.get(entry.facts["remove"]),
        history.get_memberships(entry.position).get(signers[0]),
    )
    keeps_role = replaced in STAFF_MEMBERSHIPS and (entry.facts["add"] or {}).get("role") == replaced
    return (
        keeps_role
        and proposer in STAFF_MEMBERSHIPS.values()
        and proposer != STAFF_MEMBERSHIPS.get(replaced or "")
    )


def _check_members(history: History) -> CheckMessages:
    invited: dict[str, Membership] = {}
    memberships_by_person: dict[str, Membership] = {}
    add = remove = None
    for entry in history.list_entries("members.changed", "member.invited", "member.joined", "member.left"):
        facts = entry.facts
        if entry.event == "members.changed":
            add, remove = facts["add"], facts["remove"]
            continue
        membership = Membership(facts["role"], facts["team"])
        is_unrestricted = history.get_stage(entry.position) is None and membership.role == "investigator"
        if entry.event == "member.invited":
            is_approved = add is not None and Membership(add["role"], add["team"]) == membership
            allowed = (
                is_unrestricted
                or is_approved
                or (membership in STAFF_MEMBERSHIPS.values() and membership not in invited.values())
            )
            invited[facts["member"]], add = membership, None
        elif entry.event == "member.left":
            is_discarded = history.get_last_entry("study.discarded", as_of=entry.position) is not None
            allowed = is_unrestricted or is_discarded or facts["member"] == remove
        else:
            allowed = (
                invited.get(facts["member"])
                == membership
                == memberships_by_person.setdefault(facts["person"], membership)
            )
        if not allowed:
            yield "fails", f"{describe_entry(entry)} changes the members in a way that nobody signed for."
