"""Checks restores, planned moves and the accounts of lost periods, and the receipts that a restore explains."""

from studyvault.records import restores
from studyvault.records.ledger import Header, Receipt
from studyvault.records.restores import ACCOUNT_EVENT, MOVE_EVENT, RECEIPT_EVENT, RESTORED_EVENT
from studyvault.verify import lost_period
from studyvault.verify.chains import describe_entry
from studyvault.verify.history import STUDY_CLOSED_EVENT, History, Membership
from studyvault.verify.layout import PLAN_EVENTS
from studyvault.verify.report import CheckMessages, Status
from studyvault.verify.signatures import STATISTICIAN


def list_restore_entries(history: History, as_of: int | None = None) -> list[Header]:
    return history.list_entries(*restores.RESTORE_EVENTS, as_of=as_of)


def check_restores(history: History) -> CheckMessages:
    entries = list_restore_entries(history)
    yield from _check_moves(history)
    for restore in restores.list_lossy_restores(entries):
        label = f"{describe_entry(restore)}: whatever happened from {restore.facts['backup_time']} to {restore.time}"
        yield "unchecked", f"{label} was lost, when the site was restored from a backup."
    for entry in history.public.headers if entries else ():
        if (
            entry.signatures
            and entry.event not in restores.EVENTS_ALLOWED_WHILE_WAITING
            and history.get_stage(entry.position - 1) != STUDY_CLOSED_EVENT
            and restores.list_unaccounted(list_restore_entries(history, entry.position))
        ):
            yield "fails", f"{describe_entry(entry)} was signed with no account of what a restore had lost."
    for account in history.list_entries(ACCOUNT_EVENT):
        yield from _check_account(history, account)
    if restores.list_unaccounted(entries):
        yield "unchecked", "No signed account covers the lost period, so no later lock can count as blind."


def check_lost_receipt(history: History, receipt: Receipt, restore: Header) -> tuple[Status, str]:
    """Compare the entry of `receipt`, which `restore` lost, with the accounts. The text continues a sentence."""
    text = f"is from the period that the restore in public entry {restore.position} lost"
    if restores.list_unaccounted(list_restore_entries(history)):
        return "unchecked", f"{text}. Hand it in on the study's Restore page."
    if receipt.text is None:
        return "unchecked", f"{text}. It does not state its entry, so it cannot be compared with the account."
    evidence = lost_period.collect_evidence([receipt], _get_known_people(history, restore))
    accounts = [entry for entry in history.list_entries(ACCOUNT_EVENT) if entry.position > restore.position]
    if not any(evidence.is_covered_by(account.facts) for account in accounts):
        return "fails", f"{text}, and shows a stage or an exposure that the signed account leaves out."
    return "unchecked", f"{text}, and does not contradict the signed account."


def _check_moves(history: History) -> CheckMessages:
    headers = history.public.headers
    for move in history.list_entries(MOVE_EVENT):
        if any(entry.event != RESTORED_EVENT for entry in headers[move.position : move.position + 1]):
            yield "fails", f"{describe_entry(move)} stopped the site, but the ledger goes on with no restore."
    for restore in history.list_entries(RESTORED_EVENT):
        if secret := restore.facts["move_secret"]:
            move = headers[restore.position - 2]
            expected = (MOVE_EVENT, restores.compute_move_code(secret), restore.anchor)
            if (move.event, move.facts.get("code"), move.anchor) == expected:
                yield (
                    "holds",
                    f"{describe_entry(restore)} is a planned move of a stopped site: nothing was lost.",
                )
            else:
                yield "fails", f"{describe_entry(restore)} claims a move that the old site did not stop for."


def _check_account(history: History, account: Header) -> CheckMessages:
    facts, earlier_entries = account.facts, list_restore_entries(history, account.position - 1)
    unaccounted = restores.list_unaccounted(earlier_entries)
    covered = [history.public.headers[position - 1] for position in facts["basis"]["restores"]]
    backup_stage = lost_period.STAGE_BY_EVENT.get(history.get_stage(covered[0].position) or "", 0)
    receipts = [
        Receipt.model_validate(entry.facts["receipt"])
        for entry in unaccounted
        if entry.event == RECEIPT_EVENT
    ]
    if facts["basis"]["backup_stage"] != backup_stage or any(
        restore not in covered for restore in restores.list_lossy_restores(unaccounted)
    ):
        yield "fails", f"{describe_entry(account)} misstates the restores that it covers."
    if not lost_period.collect_evidence(receipts, _get_known_people(history, covered[0])).is_covered_by(
        facts
    ):
        yield "fails", f"{describe_entry(account)} contradicts a receipt that was handed in."
    statisticians = {
        person
        for person, membership in history.get_memberships(account.position).items()
        if membership == STATISTICIAN
        and (person in facts["people"] or lost_period.exposes_statisticians(facts))
    }
    for entry in history.list_entries("lock.signed", *PLAN_EVENTS):
        if entry.position < account.position:
            if entry.position > covered[0].position:
                yield (
                    "unchecked",
                    f"{describe_entry(entry)} was labelled before staff corrected their account.",
                )
        elif (
            _omits_exposure(history, entry, account)
            if entry.event == "lock.signed"
            else statisticians - set(entry.facts["statisticians_exposed"])
        ):
            yield "fails", f"{describe_entry(entry)} leaves out an exposure in the lost period."
    yield (
        "holds",
        f"{describe_entry(account)} is two staff's account of the lost period. "
        "Every later lock and plan records the exposures in it.",
    )


def _omits_exposure(history: History, lock: Header, account: Header) -> bool:
    membership = Membership("investigator", lock.facts["team"])
    team = history.get_people_who_joined(membership, lock.position)
    expected = {(person, "lost") for person in team.intersection(account.facts["people"])}
    if extent := lost_period.get_investigator_extent(account.facts):
        expected |= {(person, extent) for person in team & history.get_memberships(lock.position).keys()}
    return not expected <= {(exposure["person"], exposure["extent"]) for exposure in lock.facts["exposures"]}


def _get_known_people(history: History, restore: Header) -> set[str]:
    return {entry.facts["person"] for entry in history.list_entries("member.joined", as_of=restore.position)}
