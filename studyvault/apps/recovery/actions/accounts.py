"""Handing in the receipts of lost entries, and the two-signature account of a lost period."""

from collections.abc import Collection

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.recovery import selectors
from studyvault.apps.studies.actions.proposals import open_proposal, require_reason
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.changes import Change, Facts
from studyvault.apps.studies.exposure import record_exposure
from studyvault.apps.studies.models import Exposure, Proposal, Role, Stage, Study
from studyvault.apps.studies.permissions import STAFF_ROLES, require_member
from studyvault.apps.studies.restores import list_restore_headers
from studyvault.apps.studies.selectors.restore_details import describe_account
from studyvault.apps.vault import keys
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.models import Key, SealedFile
from studyvault.errors import Refusal
from studyvault.records import restores
from studyvault.records.ledger import Header, Receipt, compute_fingerprint
from studyvault.records.release import Note
from studyvault.verify import lost_period

EXPOSURE_REASON = "in the period that a restore lost"


class Account(Change):
    kind = "restore"
    needs_preparation = False

    def get_title(self, proposal: Proposal) -> str:
        return "Account for the period that a restore lost"

    def describe_effect(self, proposal: Proposal) -> str:
        return f"{describe_account(proposal.study, proposal.facts)} These exposures are recorded for good."

    def get_countersigner_roles(self, proposal: Proposal) -> set[str]:
        return {role for role in STAFF_ROLES if role != proposal.facts["proposed_as"]}

    def get_basis(self, study: Study) -> Facts:
        period = selectors.require_lost_period(study)
        return {
            "restores": [restore.position for restore in period.restores],
            "backup_stage": period.backup_stage.value,
        }

    def check_allowed(self, study: Study, facts: Facts) -> None:
        """A closed study is accounted for too, since its exposures carry over to linked studies."""
        period = selectors.require_lost_period(study)
        if facts["stage_reached"] < period.least_stage:
            raise Refusal(
                f"The backup or a receipt shows that the study reached “{period.least_stage.label}”, "
                "so the account cannot give an earlier stage.",
                code="account_omits_stage",
                least_stage=period.least_stage,
            )
        if omitted_ids := period.evidence.people - set(facts["people"]):
            names = sorted(User.objects.filter(id__in=omitted_ids).values_list("name", flat=True))
            raise Refusal(
                f"A receipt shows that {', '.join(names)} saw outcomes, so the account must name them.",
                code="account_omits_people",
                names=names,
            )

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        facts = entry.header.facts
        leaver_ids = selectors.list_leaver_ids(study, after_position=facts["basis"]["restores"][0])
        for member in selectors.list_nameable_members(study):
            assert member.user is not None
            is_named = member.user_id in facts["people"]
            was_member = member.left_at is None or member.user_id in leaver_ids
            if member.role == Role.STATISTICIAN:
                if is_named or (was_member and lost_period.exposes_statisticians(facts)):
                    _record_lost_exposure(study, member.user, Exposure.Extent.ALL, entry.header)
            elif is_named:
                # Not `ALL`, which would open the full data and the results to an investigator.
                _record_lost_exposure(study, member.user, Exposure.Extent.LOST, entry.header)
            if member.role == Role.INVESTIGATOR and was_member:
                _record_stage_exposure(study, member.user, entry.header)
        return {}


def expose_joining_investigator(study: Study, entry: Entry) -> None:
    """A ledger listener. Someone who joins after an account may have been a member in the lost period."""
    if entry.event == "member.joined" and entry.header.facts["role"] == Role.INVESTIGATOR:
        for header in list_restore_headers(study):
            if header.event == restores.ACCOUNT_EVENT:
                _record_stage_exposure(study, User.objects.get(id=entry.actor_id), header)


def _record_stage_exposure(study: Study, user: User, account: Header) -> None:
    if extent := lost_period.get_investigator_extent(account.facts):
        _record_lost_exposure(study, user, Exposure.Extent(extent), account)


def _record_lost_exposure(study: Study, user: User, extent: Exposure.Extent, account: Header) -> None:
    file_id = study.split_id if extent == Exposure.Extent.TRAINING else account.files["note"].id
    record_exposure(study, user, extent, SealedFile.objects.get(id=file_id), EXPOSURE_REASON)


@action("propose_account")
def propose_account(
    *, user: User, study: Study, stage_reached: Stage, people: Collection[str], reason: str
) -> Proposal:
    """`people` are the user IDs of those who saw more in the lost period than `stage_reached` showed everyone."""
    proposer = require_member(user, study, *STAFF_ROLES)
    if set(people) - {member.user_id for member in selectors.list_nameable_members(study)}:
        raise Refusal(
            "An account names only people who have joined the study, and no coordinator.", code="not_nameable"
        )
    facts = {"stage_reached": int(stage_reached), "people": sorted(set(people)), "proposed_as": proposer.role}
    note = seal_file(Note(reason=require_reason(reason)), study_id=study.id, kind="reason", owner_id=user.id)
    return open_proposal(Account(), user, study, lambda: (restores.ACCOUNT_EVENT, facts), {"note": note})


@action("add_receipt")
def add_receipt(*, user: User, study: Study, receipt: Receipt) -> str:
    """Record `receipt` if it is news of a lost entry, and return a sentence on what became of it.

    One that contradicts the signed account makes the study wait for a corrected account.
    """
    with lock_study(study):
        require_member(user, study)
        selectors.require_lost_period(study)
        _require_own_receipt(study, receipt)
        label, headers = f"Public entry {receipt.position}", list_restore_headers(study)
        if Entry.objects.filter(study_id=study.id, chain="public", hash=receipt.hash).exists():
            return f"{label} is in the ledger, so it was not lost."
        restore = restores.find_losing_restore(headers, receipt)
        if restore is None:
            raise Refusal(
                f"{label} is not in the ledger, and no restore explains that. Keep the receipt: "
                "it is evidence that the record was altered.",
                code="receipt_unexplained",
            )
        if any(header.facts.get("receipt") == receipt.model_dump() for header in headers):
            return f"{label} was lost, and its receipt had already been handed in."
        evidence = lost_period.collect_evidence([receipt], selectors.list_known_people(restore))
        if not restores.list_unaccounted(headers) and any(
            header.event == restores.ACCOUNT_EVENT and evidence.is_covered_by(header.facts)
            for header in headers[headers.index(restore) :]
        ):
            return f"{label} was lost, and the signed account already covers it."
        append_ledger_entry(study, "public", restores.RECEIPT_EVENT, user, {"receipt": receipt.model_dump()})
        return f"{label} was lost. Its receipt is now on record, and the account must agree with it."


def _require_own_receipt(study: Study, receipt: Receipt) -> None:
    if not receipt.is_genuine():
        raise Refusal("The receipt does not match its own signature.", code="receipt_not_genuine")
    if (receipt.study, receipt.chain) != (study.id, "public"):
        raise Refusal("The receipt is not from this study's public chain.", code="receipt_of_other_chain")
    fingerprint = compute_fingerprint(receipt.public_key)
    is_loaded_key = fingerprint == keys.get_fingerprints()["signing"]
    if not is_loaded_key and not Key.objects.filter(name="signing", fingerprint=fingerprint).exists():
        raise Refusal("The receipt is signed by a key that this site never had.", code="receipt_key_unknown")
