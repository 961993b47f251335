"""A proposal's lifecycle: it is opened, prepared by a worker, signed by its proposer, and countersigned."""

from collections.abc import Callable, Mapping

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import cancel_job, enqueue_job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.changes import CHANGES, Change, Facts
from studyvault.apps.studies.documents import Rejection
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Study
from studyvault.apps.studies.selectors.reviews import read_review, require_visible_proposal
from studyvault.apps.studies.selectors.statements import build_proposal_statement
from studyvault.apps.studies.signatures import Signature, Signer, Statement
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.apps.vault.selectors import get_file_ids
from studyvault.errors import Refusal
from studyvault.records.ledger import Signed
from studyvault.records.release import Note


def open_proposal(
    change: Change,
    user: User,
    study: Study,
    get_terms: Callable[[], tuple[str, Facts]],
    files: Mapping[str, SealedFile],
) -> Proposal:
    """`get_terms` returns the ledger event and its public facts. It is called inside `lock_study`."""
    with lock_study(study):
        event, facts = get_terms()
        change.check_allowed(study, facts)
        open_proposals = study.proposals.filter(kind=change.kind, state=Proposal.State.OPEN)
        if change.is_exclusive and open_proposals.exists():
            raise Refusal(
                "Such a proposal is already open. Sign or withdraw it first.", code="proposal_already_open"
            )
        save_sealed_files(*files.values())
        facts = facts | {"basis": change.get_basis(study)}
        proposal = Proposal(
            study=study, kind=change.kind, event=event, proposer=user, facts=facts, files=get_file_ids(files)
        )
        if change.needs_preparation:
            proposal.job = enqueue_job("prepare", study_id=study.id, subject_id=proposal.id)
        proposal.save()
        append_ledger_entry(
            study, "staff", "proposal.opened", user, {"proposal": proposal.id, "event": event}
        )
        return proposal


def require_reason(reason: str) -> str:
    if not reason.strip():
        raise Refusal("Give a reason. It goes into the record.", code="reason_required")
    return reason.strip()


@action("sign_proposal")
def sign_proposal(*, user: User, study: Study, proposal: Proposal, signature: Signature) -> None:
    _build_next_statement(user, study, proposal, as_proposer=True)
    signer = Signer(user, signature)
    with lock_study(study):
        signed = signer.sign(_build_next_statement(user, study, proposal, as_proposer=True))
        facts = {"proposal": proposal.id, "signature": signed.model_dump()}
        proposal.signed = append_ledger_entry(study, "staff", "proposal.signed", user, facts)
        proposal.save(update_fields=["signed"])


@action("countersign")
def countersign_proposal(
    *, user: User, study: Study, proposal: Proposal, signature: Signature, reason: str = ""
) -> tuple[Entry, dict[str, str]]:
    """Apply the proposal, and return its ledger entry and any invitation links by address.

    `reason` is required to release a column that the leak check flagged.
    """
    _build_next_statement(user, study, proposal, as_proposer=False)
    # Signing for a file counts as having seen it, whether or not the signer looked.
    leak_check = read_review(user, proposal).leak_check
    if leak_check and leak_check.leaks and not reason.strip():
        columns = list(dict.fromkeys(leak.column for leak in leak_check.leaks))
        quoted_columns = ", ".join(f"“{column}”" for column in columns)
        raise Refusal(
            f"The leak check stopped {quoted_columns}. Have it withheld, or sign a reason for releasing it.",
            code="leak_detected",
            columns=columns,
        )
    signer = Signer(user, signature)
    # Always sealed, so that the public entry does not show whether a reason was needed.
    response = seal_file(Note(reason=reason.strip()), study_id=study.id, kind="note")
    with lock_study(study):
        statement = _build_next_statement(user, study, proposal, as_proposer=False)
        change = CHANGES[proposal.kind]
        assert proposal.signed is not None
        signatures = [
            Signed.model_validate(proposal.signed.header.facts["signature"]),
            signer.sign(statement),
        ]
        entry = statement.append_to_ledger(
            user, signatures, change.get_added_facts(study), {"response": response}
        )
        proposal.state, proposal.entry = Proposal.State.DONE, entry
        proposal.save(update_fields=["state", "entry"])
        return entry, change.apply(study, user, entry)


@action("withdraw")
def withdraw_proposal(*, user: User, study: Study, proposal: Proposal, reason: str = "") -> None:
    """Whoever may see a proposal may withdraw it. If that is not its proposer, the proposer gets `reason`."""
    files = {}
    if user.id != proposal.proposer_id:
        rejection = Rejection(name=user.name, reason=reason.strip())
        files["rejection"] = seal_file(
            rejection, study_id=study.id, kind="rejection", owner_id=proposal.proposer_id
        )
    with lock_study(study):
        proposal.refresh_from_db()
        require_visible_proposal(Viewer(user, study.id), proposal)
        if proposal.state != Proposal.State.OPEN:
            raise Refusal("This proposal is no longer open.", code="proposal_not_open")
        proposal.state = Proposal.State.WITHDRAWN
        proposal.files |= get_file_ids(files)
        proposal.save(update_fields=["state", "files"])
        if proposal.job:
            cancel_job(proposal.job)
        append_ledger_entry(study, "staff", "proposal.withdrawn", user, {"proposal": proposal.id}, files)


def _build_next_statement(user: User, study: Study, proposal: Proposal, *, as_proposer: bool) -> Statement:
    statement = build_proposal_statement(user, study, proposal)
    if as_proposer and proposal.signed_id is not None:
        raise Refusal("Its proposer has already signed.", code="proposal_already_signed")
    if not as_proposer and proposal.signed_id is None:
        raise Refusal("Its proposer must sign first.", code="proposal_not_signed")
    return statement
