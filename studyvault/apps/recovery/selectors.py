"""Reads: the lost period that the next account covers, and whether the keys have a copy."""

from dataclasses import dataclass

from django.conf import settings

from studyvault.apps.ledger.models import Entry
from studyvault.apps.recovery.models import KeyCopy
from studyvault.apps.studies.models import Member, Role, Stage, Study
from studyvault.apps.studies.restores import list_restore_headers
from studyvault.apps.vault import keys
from studyvault.errors import Refusal
from studyvault.records import restores
from studyvault.records.ledger import Header, Receipt
from studyvault.verify import lost_period


@dataclass(frozen=True)
class LostPeriod:
    """`receipts` are those handed in since the last account, and `evidence` is what they prove."""

    restores: list[Header]
    receipts: list[Receipt]
    evidence: lost_period.Evidence

    @property
    def backup_stage(self) -> Stage:
        return Stage(self.restores[0].facts["stage"])

    @property
    def least_stage(self) -> Stage:
        return Stage(max(self.backup_stage, self.evidence.stage))


def get_lost_period(study: Study) -> LostPeriod | None:
    """What the next account covers. If everything is accounted for, that is the last restore, for a correction."""
    headers = list_restore_headers(study)
    if not (lossy_restores := restores.list_lossy_restores(headers)):
        return None
    unaccounted = restores.list_unaccounted(headers)
    receipts = [
        Receipt.model_validate(header.facts["receipt"])
        for header in unaccounted
        if header.event == restores.RECEIPT_EVENT
    ]
    pending = [*unaccounted, *(restores.find_losing_restore(headers, receipt) for receipt in receipts)]
    covered = [restore for restore in lossy_restores if restore in pending] or lossy_restores[-1:]
    return LostPeriod(
        covered, receipts, lost_period.collect_evidence(receipts, list_known_people(covered[0]))
    )


def require_lost_period(study: Study) -> LostPeriod:
    if period := get_lost_period(study):
        return period
    raise Refusal("No restore has lost any of this study's record.", code="no_lost_period")


def list_known_people(restore: Header) -> list[str]:
    """The IDs of those who had joined the study by `restore`."""
    entries = Entry.objects.filter(
        study_id=restore.study, chain="public", event="member.joined", position__lt=restore.position
    )
    return list(entries.values_list("actor_id", flat=True))


def list_leaver_ids(study: Study, after_position: int) -> list[str]:
    """The user IDs of those who left the study after the public entry at `after_position`."""
    entries = Entry.objects.filter(
        study_id=study.id, chain="public", event="member.left", position__gt=after_position
    )
    return [entry.header.facts["person"] for entry in entries]


def list_nameable_members(study: Study) -> list[Member]:
    """One row for each person whom an account can name, former members too. A coordinator is always exposed."""
    members = study.members.filter(user__isnull=False).exclude(role=Role.COORDINATOR)
    return list({member.user_id: member for member in members.select_related("user", "team")}.values())


def list_key_warnings() -> list[str]:
    """What the administrator has still to do about the keys."""
    if settings.DEMO:
        return []
    warnings = []
    if settings.KEY_DIR.is_relative_to(settings.DATA_DIR) and (settings.KEY_DIR / "site.key").exists():
        warnings.append(
            "The keys are inside the data directory, so a copy of it opens every study. "
            "Stop the site and run `studyvault move-keys`."
        )
    if not is_key_copy_confirmed():
        has_files = (settings.KEY_DIR / "site.key").exists()
        location = settings.KEY_DIR if has_files else "the STUDYVAULT_…_KEY variables"
        warnings.append(
            f"Copy the keys in {location} to a safe place, away from this machine and from the backups. "
            "Without them no study and no backup can be opened. Then confirm the copy, on the administrator's "
            "home page or with `studyvault confirm-keys`."
        )
    return warnings


def is_key_copy_confirmed() -> bool:
    return KeyCopy.objects.filter(fingerprint=keys.get_fingerprints()["site"]).exists()
