"""Correcting what has not yet taken effect: a name, an empty team or an unused study."""

from django.utils import timezone

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import Proposal, Role, Stage, Study, Team
from studyvault.apps.studies.permissions import require_member, require_not_closed, require_stage
from studyvault.apps.studies.restores import needs_account
from studyvault.apps.studies.selectors import corrections
from studyvault.errors import Refusal


@action("rename_study")
def rename_study(*, user: User, study: Study, name: str) -> None:
    name = members.clean_name(name, "study", 200)
    with lock_study(study):
        corrections.require_study_editor(user, study)
        require_not_closed(study)
        if name != study.name:
            append_ledger_entry(study, "public", "study.renamed", user, {"name": name, "was": study.name})
            study.name = name
            study.save(update_fields=["name"])


@action("discard_study")
def discard_study(*, user: User, study: Study) -> None:
    """Remove every member, which ends all access. The ledger and the members' exposures stay."""
    with lock_study(study):
        corrections.require_study_editor(user, study)
        if study.plan:
            raise Refusal("The plan is signed, so the study cannot be discarded.", code="study_in_use")
        if needs_account(study) and Study.objects.filter(family=study.family).count() > 1:
            raise Refusal(
                "Sign the account of the period that the restore lost first. Without it, no lock in a linked "
                "study counts as blind, and a discarded study has nobody to sign it.",
                code="restore_unaccounted",
            )
        append_ledger_entry(study, "public", corrections.DISCARDED_EVENT, user, {})
        for member in study.members.filter(left_at=None):
            members.remove_member(study, user, member)


@action("rename_team")
def rename_team(*, user: User, study: Study, team: Team, name: str) -> Team:
    name = members.clean_name(name, "team", 80)
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        team = _get_current_team(study, team)
        if name == team.name:
            return team
        if not corrections.can_rename_teams(study):
            raise Refusal(
                "A step has closed, and its results name the teams, so their names are fixed.",
                code="team_name_in_results",
            )
        members.check_team_name(name, study.teams.exclude(id=team.id))
        facts = {"team": team.id, "name": name, "was": team.name}
        append_ledger_entry(study, "public", "team.renamed", user, facts)
        team.name = name
        team.save(update_fields=["name"])
        return team


@action("remove_team")
def remove_team(*, user: User, study: Study, team: Team) -> None:
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        require_stage(study, "Teams are removed", Stage.SETUP)
        team = _get_current_team(study, team)
        if team.key_id:
            raise Refusal(
                f"The plates of {team.name} are laid out. If it takes no part, record it as absent when a step closes.",
                code="team_has_codes",
                team=team.name,
            )
        invitations = study.proposals.filter(state=Proposal.State.OPEN, facts__add__team=team.id)
        if team.members.filter(left_at=None).exists() or invitations.exists():
            raise Refusal(
                f"{team.name} is not empty. Remove its people, and withdraw any proposal to add one.",
                code="team_not_empty",
                team=team.name,
            )
        append_ledger_entry(study, "public", "team.removed", user, {"team": team.id, "name": team.name})
        team.removed_at = timezone.now()
        team.save(update_fields=["removed_at"])


def _get_current_team(study: Study, team: Team) -> Team:
    if current_team := study.teams.filter(id=team.id).first():
        return current_team
    raise Refusal(f"{team.name} is not a team of this study.", code="team_removed", team=team.name)
