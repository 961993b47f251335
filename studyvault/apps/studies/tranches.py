"""A study's progress through its tranches. A step without tranches behaves as one tranche with no look."""

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Lock, Study, Team
from studyvault.protocol import tranches
from studyvault.records.ledger import Header

LOOK_PROPOSAL_KIND = "look"


def has_tranches(study: Study) -> bool:
    return bool(study.signed_plan and study.signed_plan.tranche_fractions)


def list_looks(study: Study) -> list[Header]:
    if not has_tranches(study):
        return []
    entries = Entry.objects.filter(study_id=study.id, chain="public", event=tranches.LOOK_EVENT)
    return [entry.header for entry in entries.order_by("position")]


def get_split_id(study: Study) -> str | None:
    """The ID of the latest version of the split. Each look stores one, with any tranche that has arrived."""
    looks = list_looks(study)
    return looks[-1].files["split"].id if looks else study.split_id


def count_released_tranches(team: Team) -> int:
    return tranches.count_released_tranches(list_looks(team.study), team.id)


def list_active_teams(study: Study) -> list[Team]:
    looks = list_looks(study)
    return [team for team in study.teams.all() if tranches.is_active(looks, team.id)]


def is_look_pending(study: Study) -> bool:
    """Whether the open step has a further look, and a team to which it applies."""
    plan = study.signed_plan
    if plan is None or study.open_step not in (1, 2):
        return False
    return len(list_looks(study)) < len(plan.tranche_fractions) and bool(list_active_teams(study))


def accepts_additions(study: Study) -> bool:
    """Whether an amendment of the manifest may add the specimens of the next tranche."""
    return bool(
        study.signed_plan and study.signed_plan.tranche_source == "arriving" and is_look_pending(study)
    )


def list_scored_locks(study: Study) -> list[Lock]:
    """The locks of Steps 1 and 2. A tranche's lock repeats the earlier ones, so only a team's last is included."""
    locks = study.locks.filter(step__lt=3).select_related("team", "entry")
    return list({lock.team_id: lock for lock in locks}.values() if has_tranches(study) else locks)
