"""Whether an investigator may submit predictions, and against which release."""

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import tranches
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Stage, Study, Team
from studyvault.apps.studies.permissions import require_member, require_signed_plan, require_stage
from studyvault.errors import Refusal


def get_own_team(user: User, study: Study) -> Team:
    team = require_member(user, study, Role.INVESTIGATOR).team
    assert team is not None
    return team


def get_current_sheet_id(user: User, study: Study) -> str:
    """The file ID of the release that predictions are checked against. Refuses if `user` cannot submit now."""
    team, viewer = get_own_team(user, study), Viewer(user, study.id)
    require_stage(study, "Predictions are taken", Stage.STEP1_OPEN, Stage.STEP2_OPEN, Stage.STEP3)
    if viewer.must_register:
        raise Refusal(
            "Register your model first. Your team gets its codes once it has.", code="registration_required"
        )
    if study.open_step == 3:
        if not viewer.is_unblinded:
            raise Refusal(
                "Step 3 models are scored on the full data, which you get by unblinding.",
                code="unblinding_required",
            )
        return study.releases.filter(step=3).latest("entry__position").file_id
    max_lock_count = require_signed_plan(study).models_per_team
    lock_count = team.locks.filter(step=study.open_step or 0).count()
    if tranches.has_tranches(study):
        _require_open_tranche(study, team, lock_count)
    elif lock_count >= max_lock_count:
        raise Refusal(
            f"Your team has locked all that the plan allows in this step ({max_lock_count}). There is no unlock.",
            code="lock_limit_reached",
            max_count=max_lock_count,
        )
    return team.releases.filter(step=study.open_step).latest("entry__position").file_id


def _require_open_tranche(study: Study, team: Team, lock_count: int) -> None:
    if team not in tranches.list_active_teams(study):
        raise Refusal("Your team has stopped, so it can lock no further tranche.", code="team_stopped")
    if lock_count > len(tranches.list_looks(study)):
        raise Refusal(
            f"Your team has locked tranche {lock_count}. There is no unlock.",
            code="tranche_locked",
            tranche=lock_count,
        )
