"""Idempotent writes: a repeated request returns the result of the first, with no header from the client."""

from collections.abc import Callable

from django.db.models import Model, QuerySet

from studyvault.apps.ledger.models import Entry
from studyvault.errors import Refusal
from studyvault.web.common import idempotency
from studyvault.web.common.api.auth import ApiRequest


def run_idempotently[M: Model](request: ApiRequest, reusable_rows: QuerySet[M], create: Callable[[], M]) -> M:
    """Call `create`, unless an identical request created a row that is still in `reusable_rows`.

    Requests are identical if they have the same user, path and body, and the study has the same stage,
    manifest and plan. `create` must call an action, which saves its row under the study's row lock.
    """
    study = request.viewer.study
    scope = [request.auth.user_id, request.get_full_path(), study.stage, study.manifest_id, study.plan_id]
    fingerprint = idempotency.compute_fingerprint(idempotency.serialize_request(request, scope))
    with idempotency.record_created_rows(fingerprint, reusable_rows):
        return get_or_run(lambda: idempotency.get_recorded_row(fingerprint, reusable_rows), create)


def get_or_run[T](get_existing: Callable[[], T | None], run_action: Callable[[], T]) -> T:
    """Return the result of `get_existing`, or if that is None, the result of `run_action`.

    If the action is refused, `get_existing` is called again, since a concurrent request may have committed.
    """
    if (existing := get_existing()) is not None:
        return existing
    try:
        return run_action()
    except Refusal, idempotency.DuplicateRequestError:
        if (existing := get_existing()) is None:
            raise
        return existing


def has_signature(entry: Entry | None, user_id: str, digest: str) -> bool:
    """Whether the last signature of `entry` is by `user_id` over `digest`.

    This identifies a repeated signing request, which cannot be authenticated again: its one-time code is spent.
    """
    signatures = entry.header.signatures if entry else []
    return any((signature.person, signature.digest) == (user_id, digest) for signature in signatures[-1:])
