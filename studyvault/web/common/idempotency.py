"""The rule that pages and API routes share: identical requests create one row between them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from studyvault.apps.tokens.models import IdempotencyRecord

# Stored fingerprints depend on this exact text.
FINGERPRINT_SALT = "studyvault.api.retries"


class DuplicateRequestError(Exception):
    """An identical request committed first, so this one's transaction must roll back."""


@dataclass
class _ActiveRequest:
    fingerprint: str
    result_rows: QuerySet[Any]
    own_row_ids: set[str] = field(default_factory=set)


_active_request: ContextVar[_ActiveRequest | None] = ContextVar("active_request", default=None)


def serialize_request(request: HttpRequest, scope: Sequence[Any]) -> str:
    """Return text that is equal for two requests exactly if their `scope`, fields and files are."""
    parts = list(scope)
    if request.content_type == "multipart/form-data":
        parts.append(sorted(request.POST.lists()))
        for field_name in sorted(request.FILES):
            for file in request.FILES.getlist(field_name):
                digest = hashlib.sha256()
                for chunk in file.chunks():
                    digest.update(chunk)
                parts.append([field_name, file.name, digest.hexdigest()])
    else:
        parts.append(request.body.hex())
    return json.dumps(parts)


def compute_fingerprint(serialized_request: str) -> str:
    return salted_hmac(FINGERPRINT_SALT, serialized_request, algorithm="sha256").hexdigest()


def get_recorded_row[M: Model](fingerprint: str, result_rows: QuerySet[M]) -> M | None:
    row_ids = IdempotencyRecord.objects.filter(fingerprint=fingerprint).values("row_id")
    return result_rows.filter(pk__in=row_ids).first()


@contextmanager
def record_created_rows(fingerprint: str, result_rows: QuerySet[Any]) -> Iterator[None]:
    """Record under `fingerprint` the row of `result_rows` that the block creates.

    Creating it raises `DuplicateRequestError` if another request's row is recorded and still in `result_rows`.
    """
    context_token = _active_request.set(_ActiveRequest(fingerprint, result_rows))
    try:
        yield
    finally:
        _active_request.reset(context_token)


@receiver(post_save)
def _save_idempotency_record(sender: type[Model], instance: Model, created: bool, **kwargs: Any) -> None:
    """Runs in the action's transaction, so that the row and its record commit together or not at all."""
    active = _active_request.get()
    if not (
        created and active and sender is active.result_rows.model and active.result_rows.contains(instance)
    ):
        return
    record, _ = IdempotencyRecord.objects.select_for_update().get_or_create(fingerprint=active.fingerprint)
    if record.row_id not in active.own_row_ids and active.result_rows.filter(pk=record.row_id).exists():
        raise DuplicateRequestError
    active.own_row_ids.add(instance.pk)
    record.row_id = instance.pk
    record.save(update_fields=["row_id"])
