"""A planned move. The old site stops for one new site, whose secret serves for one restore."""

from django.db import transaction

from studyvault.apps.ledger.actions import append_entry
from studyvault.apps.ledger.models import Entry
from studyvault.apps.recovery.models import Move
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.selectors.corrections import list_studies
from studyvault.errors import Refusal
from studyvault.records.restores import MOVE_EVENT


@transaction.atomic
def start_move(code: str) -> None:
    """Stop the site for good, and end each study's ledger with `code`. Repeating it with `code` changes nothing."""
    study_ids = list(list_studies().select_for_update().order_by("id").values_list("id", flat=True))
    if Move.objects.filter(code=code).exists():
        return
    # The site that has the first code may already be running, so a second move could lose its record.
    require_not_moved()
    Move.objects.create(code=code)
    for study_id in study_ids:
        append_entry(
            study_id=study_id,
            chain="public",
            event=MOVE_EVENT,
            actor_id=None,
            facts={"code": code},
            files={},
            anchored=True,
        )


def require_not_moved() -> None:
    if Move.objects.exists():
        raise Refusal(
            "This site was stopped for a move, and cannot run again. Use the new site, or restore a backup.",
            code="site_moved",
        )


def refuse_entry_after_move(study: Study, entry: Entry) -> None:
    """A ledger listener. It stops a process that was left running, since every change and first read has an entry."""
    require_not_moved()
