"""Recording a change of name in each study where the person has acted."""

from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import Study


def record_renaming(user: User, new_name: str, **_: Any) -> None:
    """Receives `user_renaming`."""
    study_ids = Entry.objects.filter(chain="public", actor_id=user.id).values("study_id")
    for study in Study.objects.filter(id__in=study_ids).order_by("id"):
        with lock_study(study):
            facts = {"person": user.id, "old_name": user.name, "name": new_name}
            append_ledger_entry(study, "public", "person.renamed", user, facts)
