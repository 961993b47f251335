"""Creating a study, and its teams and members during set-up. Later changes are in `changes.membership`."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from studyvault import entropy
from studyvault.apps.accounts.actions import create_invitation, revoke_invitation
from studyvault.apps.accounts.models import Invitation, User
from studyvault.apps.accounts.validators import clean_email
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.exposure import record_exposure
from studyvault.apps.studies.models import Exposure, Member, Role, Stage, Study, Team
from studyvault.apps.studies.permissions import require_member, require_not_closed, require_stage
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.errors import Forbidden, Refusal
from studyvault.protocol.codes import PREFIXES


def create_study(
    *, user: User, name: str, coordinator: str, statistician: str, earlier: Study | None = None
) -> tuple[Study, dict[str, str]]:
    """Return the study and its invitation links by address. `earlier` is a study of the same subjects."""
    if not user.is_site_admin:
        raise Forbidden("Only a site administrator creates studies.", code="administrator_required")
    study = Study(name=clean_name(name, "study", 200), earlier=earlier, simulated=settings.DEMO)
    study.family = earlier.family if earlier else study.id
    study.secret = seal_file(entropy.random_bytes(32), study_id=study.id, kind="secret")
    with transaction.atomic():
        save_sealed_files(study.secret)
        study.save()
        facts = {"name": study.name, "simulated": study.simulated, "earlier": study.earlier_id}
        append_ledger_entry(study, "public", "study.created", user, facts)
        roles = [(coordinator, Role.COORDINATOR), (statistician, Role.STATISTICIAN)]
        return study, {email: invite_member(study, user, email, role, None) for email, role in roles}


@action("add_team")
def add_team(*, user: User, study: Study, name: str) -> Team:
    name = clean_name(name, "team", 80)
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        require_stage(study, "Teams are added", Stage.SETUP)
        check_team_name(name, study.teams.all())
        # A removed team keeps its prefix.
        team_count = Team.including_removed.filter(study=study).count()
        if team_count == len(PREFIXES):
            raise Refusal(
                f"A study has at most {len(PREFIXES)} teams.", code="too_many_teams", max_count=len(PREFIXES)
            )
        team = Team.objects.create(study=study, name=name, prefix=PREFIXES[team_count])
        append_ledger_entry(
            study, "public", "team.added", user, {"team": team.id, "name": name, "prefix": team.prefix}
        )
        return team


@action("invite_investigator")
def invite_investigator(*, user: User, study: Study, team: Team, email: str) -> str:
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        require_stage(study, "One signature adds an investigator", Stage.SETUP)
        return invite_member(study, user, email, Role.INVESTIGATOR, study.teams.get(id=team.id))


@action("remove_investigator")
def remove_investigator(*, user: User, study: Study, member: Member) -> None:
    with lock_study(study):
        require_member(user, study, Role.COORDINATOR)
        require_stage(study, "One signature removes an investigator", Stage.SETUP)
        member = study.members.get(id=member.id)
        if member.role != Role.INVESTIGATOR or member.left_at:
            raise Refusal("That person is not a current investigator.", code="not_investigator")
        remove_member(study, user, member)


@action("renew_invitation")
def renew_invitation(*, user: User, study: Study, member: Member) -> str:
    """Revoke a pending invitation, and return the link of its replacement."""
    with lock_study(study):
        member = study.members.get(id=member.id)
        # A coordinator who held the statistician's link could give both signatures, or read embargoed results.
        if member.has_staff_access and not user.is_site_admin:
            raise Forbidden(
                "Only a site administrator renews the invitation of staff or of an unblinded auditor.",
                code="administrator_required",
            )
        if not member.has_staff_access:
            require_member(user, study, Role.COORDINATOR)
        if not member.is_auditor:
            require_not_closed(study)
        if member.user or member.left_at:
            raise Refusal("That invitation is no longer waiting.", code="invitation_not_pending")
        revoke_invitation(member.invitation)
        description = _describe_invitation(study, user, Role(member.role), member.team)
        member.invitation, link = create_invitation(member.invitation.email, description)
        member.save()
        append_ledger_entry(study, "public", "member.reinvited", user, {"member": member.id})
        return link


def check_team_name(name: str, other_teams: Iterable[Team]) -> None:
    if any(team.name.casefold() == name.casefold() for team in other_teams):
        raise Refusal(f"There is already a team called “{name}”.", code="duplicate_team_name", name=name)
    if ":" in name:
        raise Refusal(
            "A team's name cannot hold a colon, since pooled markers are named team:marker.",
            code="colon_in_team_name",
        )


def check_new_member(study: Study, email: str, role: Role, team_id: str | None) -> None:
    """A person has one role and team in a study, even after leaving: what they saw in one would unblind another."""
    for member in study.members.filter(invitation__email__iexact=clean_email(email)):
        if member.left_at is None:
            raise Refusal(
                f"{email} is already a member of this study, or invited to it.",
                code="already_member",
                email=email,
            )
        if member.user and (member.role, member.team_id) != (role, team_id):
            raise Refusal(
                f"{email} has had another role or team in this study, and a person has only one.",
                code="role_conflict",
                email=email,
            )


def invite_member(
    study: Study, user: User, email: str, role: Role, team: Team | None, *, inviter: User | None = None
) -> str:
    """Return the invitation's link. It names `inviter`, who is `user` by default."""
    check_new_member(study, email, role, team.id if team else None)
    invitation, link = create_invitation(email, _describe_invitation(study, inviter or user, role, team))
    member = Member.objects.create(study=study, invitation=invitation, role=role, team=team)
    append_ledger_entry(
        study, "public", "member.invited", user, _get_member_facts(member) | {"email": invitation.email}
    )
    return link


def remove_member(study: Study, user: User, member: Member) -> None:
    if member.user is None:
        revoke_invitation(member.invitation)
    member.left_at = timezone.now()
    member.save()
    append_ledger_entry(study, "public", "member.left", user, _get_member_facts(member))


def lock_invited_study(invitation: Invitation, **_: Any) -> None:
    """Receives `invitation_accepting`. Like every action it locks the study's row first, to prevent a deadlock."""
    if member := Member.objects.filter(invitation=invitation).first():
        Study.objects.select_for_update().get(id=member.study_id)


def join_study(invitation: Invitation, user: User, **_: Any) -> None:
    """Receives `invitation_accepted`."""
    member = Member.objects.filter(invitation=invitation).first()
    if member is None:
        return
    study = member.study
    with lock_study(study):
        if not member.is_auditor:
            require_not_closed(study)
        member.user = user
        member.save(update_fields=["user"])
        append_ledger_entry(
            study, "public", "member.joined", user, _get_member_facts(member) | {"name": user.name}
        )
        if member.has_staff_access:
            User.objects.filter(id=user.id).update(requires_second_factor=True)
        if member.role == Role.COORDINATOR:
            record_exposure(
                study, user, Exposure.Extent.ALL, study.secret, "holds the outcomes as coordinator"
            )
        if member.role == Role.UNBLINDED_AUDITOR:
            record_exposure(study, user, Exposure.Extent.ALL, study.secret, "joined as an unblinded auditor")
        if member.role == Role.INVESTIGATOR and study.releases.filter(step=2).exists() and study.split:
            record_exposure(
                study, user, Exposure.Extent.TRAINING, study.split, "joined after the Step 2 release"
            )


def _describe_invitation(study: Study, inviter: User, role: Role, team: Team | None) -> str:
    team_clause = f" for the team “{team.name}”" if team else ""
    return (
        f"{inviter.name} ({inviter.email}) invites you to the study “{study.name}”, "
        f"as {role.label.lower()}{team_clause}."
    )


def _get_member_facts(member: Member) -> dict[str, Any]:
    return {"member": member.id, "person": member.user_id, "role": str(member.role), "team": member.team_id}


def clean_name(name: str, noun: str, max_length: int) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= max_length or not name.isprintable():
        raise Refusal(
            f"The {noun} needs a name of at most {max_length} printable characters.",
            code="invalid_name",
            noun=noun,
            max_length=max_length,
        )
    return name
