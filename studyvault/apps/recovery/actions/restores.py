"""Recording a restore in each study's public chain."""

from django.apps.registry import Apps
from django.conf import settings
from django.utils import timezone

from studyvault.apps.ledger.actions import append_entry
from studyvault.apps.ledger.selectors import get_head
from studyvault.apps.studies.selectors.corrections import list_discarded_ids
from studyvault.apps.vault import keys
from studyvault.datadir import move_secrets
from studyvault.records.restores import MOVE_EVENT, RESTORED_EVENT, compute_move_code


def record_restore(apps: Apps, backup_time: str) -> None:
    """Call it last in the restore's transaction. `apps` is the backup's schema, which may be an earlier version's."""
    _record_signing_key(apps)
    secret, is_secret_used = move_secrets.read_secret(settings.DATA_DIR), False
    # A discarded study has no members, so it lost nothing and nobody could sign its account.
    studies = apps.get_model("studies.Study").objects.exclude(id__in=list(list_discarded_ids()))
    for study_id, stage in studies.order_by("id").values_list("id", "stage"):
        is_move = secret is not None and _ends_with_move(study_id, compute_move_code(secret))
        is_secret_used |= is_move
        append_entry(
            study_id=study_id,
            chain="public",
            event=RESTORED_EVENT,
            actor_id=None,
            facts={"backup_time": backup_time, "stage": stage, "move_secret": secret if is_move else None},
            files={},
            anchored=True,
        )
    if is_secret_used:
        # Before the commit, since a second restore of this backup would lose whatever follows the first.
        move_secrets.delete_secret(settings.DATA_DIR)


def _ends_with_move(study_id: str, code: str) -> bool:
    public_head, staff_head = get_head(study_id, "public"), get_head(study_id, "staff")
    return (
        public_head is not None
        and public_head.event == MOVE_EVENT
        and public_head.header.facts["code"] == code
        and public_head.header.anchor == (staff_head.hash if staff_head else None)
    )


def _record_signing_key(apps: Apps) -> None:
    """A replacement for a lost signing key signs the restore, so it must count as one that the site has had."""
    site_keys = apps.get_model("vault.Key").objects
    if site_keys.exists():
        site_keys.get_or_create(
            fingerprint=keys.get_fingerprints()["signing"],
            defaults={"name": "signing", "until": timezone.now()},
        )
