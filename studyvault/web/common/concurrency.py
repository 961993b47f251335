"""Optimistic concurrency control for forms, whose stale-value check runs before the action's transaction."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.db.models import Max
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from studyvault.apps.ledger.models import Entry
from studyvault.web.common.forms.base import INITIAL_DIGESTS_FIELD
from studyvault.web.common.middleware import INCIDENTAL_EVENTS


class ConcurrentChangeError(Exception):
    """Another request committed the same event after this one began, so its transaction must roll back."""


@dataclass(frozen=True)
class _Snapshot:
    study_id: str
    head_positions: dict[str, int]


_snapshot: ContextVar[_Snapshot | None] = ContextVar("ledger_snapshot", default=None)


def retry_on_concurrent_change(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Run `view` again after a `ConcurrentChangeError`, so that its form is checked against the new values.

    A signature and an upload cannot be processed twice. Neither needs it: a signature's digest is checked in its
    transaction, and a file has no initial value.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, study_id: str, **url_kwargs: Any) -> HttpResponse:
        if not request.POST.get(INITIAL_DIGESTS_FIELD) or "password" in request.POST or request.FILES:
            return view(request, study_id, **url_kwargs)
        while True:
            heads = Entry.objects.filter(study_id=study_id).values_list("chain").annotate(Max("position"))
            context_token = _snapshot.set(_Snapshot(study_id, dict(heads)))
            try:
                return view(request, study_id, **url_kwargs)
            except ConcurrentChangeError:
                continue
            finally:
                _snapshot.reset(context_token)

    return wrapper


@receiver(post_save, sender=Entry)
def _detect_concurrent_change(instance: Entry, **kwargs: Any) -> None:
    """Runs under the study's row lock. It checks only a request's first change, before which a retry is safe."""
    snapshot = _snapshot.get()
    if snapshot is None or instance.study_id != snapshot.study_id or instance.event in INCIDENTAL_EVENTS:
        return
    _snapshot.set(None)
    if Entry.objects.filter(
        study_id=instance.study_id,
        chain=instance.chain,
        event=instance.event,
        position__gt=snapshot.head_positions.get(instance.chain, 0),
        position__lt=instance.position,
    ).exists():
        raise ConcurrentChangeError
