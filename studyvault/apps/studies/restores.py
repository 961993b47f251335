"""Whether a study waits for an account of what a restore lost. `apps.recovery` has the account itself."""

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Stage, Study
from studyvault.errors import Refusal
from studyvault.records import restores
from studyvault.records.ledger import Header

WAITING_MESSAGE = (
    "The site was restored from a backup. The study waits until its coordinator and its statistician sign "
    "an account of the period that was lost."
)


def list_restore_headers(study: Study) -> list[Header]:
    entries = Entry.objects.filter(study_id=study.id, chain="public", event__in=restores.RESTORE_EVENTS)
    return [entry.header for entry in entries.order_by("position")]


def needs_account(study: Study) -> bool:
    return bool(restores.list_unaccounted(list_restore_headers(study)))


def is_waiting(study: Study) -> bool:
    return study.stage != Stage.CLOSED and needs_account(study)


def list_unaccounted_studies(family: str) -> list[Study]:
    """The studies of these subjects in whose lost period anyone may have seen any outcome."""
    return [study for study in Study.objects.filter(family=family).order_by("id") if needs_account(study)]


def require_signable(study: Study, event: str) -> None:
    if event not in restores.EVENTS_ALLOWED_WHILE_WAITING and is_waiting(study):
        raise Refusal(WAITING_MESSAGE, code="restore_unaccounted")
