"""Locks and their receipts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Path, Router
from ninja.pagination import paginate
from pydantic import Field

from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.models import Lock, Role
from studyvault.apps.studies.selectors import exports, statements
from studyvault.apps.studies.selectors.locks import list_visible_locks, read_lock_request
from studyvault.records.drafts import DraftRequest
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs
from studyvault.web.common.api.drafts import get_own_draft
from studyvault.web.common.api.idempotency import get_or_run, has_signature
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, Entered, SignatureIn, StatementOut
from studyvault.web.common.responses import build_download_response
from studyvault.web.common.statements import describe_lock_statement

router = Router()


class LockIn(SignatureIn):
    outside_knowledge: str = Field(
        default="",
        max_length=20_000,
        description="Outcomes that you know from outside the study. Any makes the lock exploratory.",
    )


class LockLine(Entered):
    """A team's first lock in a step, with `number` 1, is its primary one."""

    id: str
    team: str
    step: int
    number: int


class LockOut(LockLine):
    asked: DraftRequest


def _present_lock_line(lock: Lock) -> LockLine:
    return LockLine(
        **dict(Entered.from_entry(lock.entry)),
        id=lock.id,
        team=lock.team.name,
        step=lock.step,
        number=lock.number,
    )


def _get_study_lock(request: ApiRequest, lock_id: str) -> Lock:
    return get_object_or_404(request.viewer.study.locks, id=lock_id)


@router.get("/drafts/{draft_id}/statement", operation_id="lock_statement", response=StatementOut)
def get_lock_statement(request: ApiRequest, draft_id: str) -> StatementOut:
    """What locking a checked draft would commit to."""
    draft = get_own_draft(request, draft_id, Role.INVESTIGATOR)
    statement = statements.build_lock_statement(**get_action_kwargs(request), draft=draft)
    sections = describe_lock_statement(request.viewer, statement, draft)
    return StatementOut.from_statement(request.viewer, statement, sections)


@router.post("/drafts/{draft_id}/lock", operation_id="sign_lock", response=LockLine)
def sign_lock(request: ApiRequest, draft_id: str, payload: LockIn) -> LockLine:
    """Sign a lock, and get its receipt. The same request again gets the same receipt."""
    draft = get_own_draft(request, draft_id, Role.INVESTIGATOR)

    def get_signed_lock() -> Lock | None:
        lock = Lock.objects.filter(draft=draft).first()
        if lock is None or not has_signature(lock.entry, request.auth.user_id, payload.digest):
            return None
        # A declaration that is only in the repeated request must not seem to have been recorded.
        has_declaration = "declaration" in lock.entry.header.files
        return lock if has_declaration == bool(payload.outside_knowledge.strip()) else None

    def create_lock() -> Lock:
        return locks.sign_lock(
            **get_action_kwargs(request),
            draft=draft,
            signature=payload.signature,
            outside_knowledge=payload.outside_knowledge,
        )

    return _present_lock_line(get_or_run(get_signed_lock, create_lock))


@router.get("/locks", operation_id="locks", response=Paged[LockLine])
@paginate(OffsetPagination, presenter=_present_lock_line)
def list_locks(request: ApiRequest) -> list[Lock]:
    """The locks that are open to you."""
    return list_visible_locks(request.viewer)


@router.get("/locks/{lock_id}", operation_id="lock", response=LockOut)
def get_lock(request: ApiRequest, lock_id: str) -> LockOut:
    """A lock with its model."""
    lock = _get_study_lock(request, lock_id)
    draft_request = read_lock_request(request.viewer.user, lock)
    return LockOut(**dict(_present_lock_line(lock)), asked=draft_request)


@router.get("/locks/{lock_id}/predictions", operation_id="lock_predictions", openapi_extra=FILE_RESPONSE)
def download_locked_predictions(request: ApiRequest, lock_id: str) -> HttpResponse:
    """The locked predictions, as CSV."""
    lock = _get_study_lock(request, lock_id)
    return build_download_response(exports.export_locked_predictions(request.viewer.user, lock))


@router.get(
    "/locks/{lock_id}/attachments/{number}", operation_id="lock_attachment", openapi_extra=FILE_RESPONSE
)
def download_attachment(request: ApiRequest, lock_id: str, number: Path[int]) -> HttpResponse:
    """An attachment, counting from 0."""
    lock = _get_study_lock(request, lock_id)
    return build_download_response(exports.export_attachment(request.viewer.user, lock, number))
