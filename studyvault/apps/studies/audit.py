"""What every write shares: the study's row lock, the ledger entry, and the record of a refusal."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.db import transaction
from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.actions import append_entry
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.permissions import require_not_auditor
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal
from studyvault.records.ledger import Chain

# Called with each new entry, in its transaction, and before the change that it records is applied.
LISTENERS: list[Callable[[Study, Entry], None]] = []
# Called with the user, study and keyword arguments of each action, before it runs. They may refuse it.
ARGUMENT_CHECKS: list[Callable[[User, Study, Mapping[str, Any]], None]] = []


def action[**P, T](
    attempt: str, *, allow_auditor: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorate an action, a function with keyword arguments `user` and `study`.

    `study` is reloaded before the call. The staff chain records each refusal under the name `attempt`.
    An auditor is refused unless `allow_auditor`, which is for an action that only makes their own export.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
            arguments: dict[str, Any] = kwargs
            with record_refusals(arguments["user"], arguments["study"], attempt):
                arguments["study"].refresh_from_db()
                if not allow_auditor:
                    require_not_auditor(arguments["user"], arguments["study"])
                for check in ARGUMENT_CHECKS:
                    check(arguments["user"], arguments["study"], arguments)
                return function(*args, **kwargs)

        return wrapper

    return decorate


@contextmanager
def record_refusals(user: User, study: Study, attempt: str) -> Iterator[None]:
    """Append a refusal to the staff chain and re-raise it. Use it outside transactions, so no rollback erases that."""
    try:
        yield
    except Refusal as refusal:
        if not refusal.recorded:
            refusal.recorded = True
            cause = seal_file(str(refusal).encode(), study_id=study.id, kind="refusal")
            with lock_study(study):
                append_ledger_entry(study, "staff", "refused", user, {"attempt": attempt}, {"cause": cause})
        raise


def record_auditor_visit(user: User, study: Study, route: str) -> None:
    """Record the first request of each UTC day to `route`. The gate records only reads of sealed files."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    visits = Entry.objects.filter(
        study_id=study.id, chain="staff", event="auditor.visited", actor_id=user.id, time__gte=midnight
    )
    if not visits.filter(text__contains=f'"route":"{route}"').exists():
        with lock_study(study):
            append_ledger_entry(study, "staff", "auditor.visited", user, {"route": route})


@contextmanager
def lock_study(study: Study) -> Iterator[None]:
    """Open a transaction that holds the study's row lock, and reload `study`. Check preconditions inside it."""
    with transaction.atomic():
        study.refresh_from_db(from_queryset=Study.objects.select_for_update())
        yield


def append_ledger_entry(
    study: Study,
    chain: Chain,
    event: str,
    user: User | None,
    facts: Mapping[str, Any],
    files: Mapping[str, SealedFile] | None = None,
    **entry_options: Any,
) -> Entry:
    """Save `files`, append the entry and call `LISTENERS`. Call it inside `lock_study`."""
    save_sealed_files(*(files or {}).values())
    actor_id = user.id if user else None
    entry = append_entry(
        study_id=study.id,
        chain=chain,
        event=event,
        actor_id=actor_id,
        facts=facts,
        files=files or {},
        **entry_options,
    )
    for listener in LISTENERS:
        listener(study, entry)
    return entry
