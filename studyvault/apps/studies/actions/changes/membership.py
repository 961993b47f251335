"""People who join, leave or are replaced, and a team's outside analyst."""

from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import list_active_admins
from studyvault.apps.accounts.validators import clean_email
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import members
from studyvault.apps.studies.actions.proposals import open_proposal, require_reason
from studyvault.apps.studies.audit import action
from studyvault.apps.studies.changes import ADMINISTRATOR, Change, Facts
from studyvault.apps.studies.models import Member, Proposal, Role, Study, Team
from studyvault.apps.studies.models.members import AUDITOR_ROLES, STAFF_ACCESS_ROLES, TEAM_ROLES
from studyvault.apps.studies.permissions import STAFF_ROLES, get_membership, require_member
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Forbidden, Refusal
from studyvault.records.release import Note

_AUDITOR_EFFECTS: dict[str, str] = {
    Role.BLIND_AUDITOR: "A blind auditor reads the public ledger and the timeline, and sees no outcome. ",
    Role.UNBLINDED_AUDITOR: (
        "An unblinded auditor sees every outcome, and each step's predictions and embargoed results once it closes. "
    ),
}


class MembershipChange(Change):
    kind = "membership"
    needs_preparation = False
    is_exclusive = False

    def get_title(self, proposal: Proposal) -> str:
        add, remove = proposal.facts["add"], proposal.facts["remove"]
        parts = [f"remove {proposal.study.members.get(id=remove).label}"] if remove else []
        if add:
            team = f" for {Team.including_removed.get(id=add['team']).name}" if add["team"] else ""
            parts.append(f"invite {add['email']} as {Role(add['role']).label.lower()}{team}")
        text = " and ".join(parts)
        return text[0].upper() + text[1:]

    def describe_effect(self, proposal: Proposal) -> str:
        lacks_admin = (
            ADMINISTRATOR in self.get_countersigner_roles(proposal)
            and not list_active_admins().exclude(id=proposal.proposer_id).exists()
        )
        advice = (
            " If the person who leaves cannot countersign, invite a second administrator, under Accounts."
        )
        added_role = (proposal.facts["add"] or {}).get("role", "")
        return (
            _AUDITOR_EFFECTS.get(added_role, "")
            + (
                "Every member sees the change. Whoever joins sees all that their role and team may see. "
                "Whoever leaves loses all access, and their exposure stays on record. "
                "Staff and unblinded auditors get their link by e-mail, or from the site's administrator."
            )
            + (advice if lacks_admin else "")
        )

    def get_countersigner_roles(self, proposal: Proposal) -> set[str]:
        roles: set[str] = {role for role in STAFF_ROLES if role != proposal.facts["proposed_as"]}
        # The member being replaced may be the only countersigner, so an administrator may sign instead.
        add, remove = proposal.facts["add"], proposal.facts["remove"]
        replaced = proposal.study.members.get(id=remove).role if remove and add else None
        return roles | {ADMINISTRATOR} if replaced in roles and add["role"] == replaced else roles

    def get_basis(self, study: Study) -> Facts:
        return {}

    def check_allowed(self, study: Study, facts: Facts) -> None:
        add = facts["add"]
        roles = set(study.members.filter(id=facts["remove"]).values_list("role", flat=True))
        # A journal or sponsor may need to audit a study that has closed.
        if not (roles | ({add["role"]} if add else set())).issubset(AUDITOR_ROLES):
            super().check_allowed(study, facts)
        if add:
            members.check_new_member(study, add["email"], Role(add["role"]), add["team"])
        if facts["remove"]:
            current_members = study.members.filter(left_at=None)
            leaving = current_members.filter(id=facts["remove"]).first()
            if leaving is None:
                raise Refusal("That person has already left the study.", code="member_already_left")
            is_last_in_role = leaving.is_staff and current_members.filter(role=leaving.role).count() == 1
            if is_last_in_role and not (add and add["role"] == leaving.role):
                raise Refusal(
                    f"The only {leaving.role} cannot leave without a replacement.",
                    code="replacement_required",
                    role=leaving.role,
                )

    def apply(self, study: Study, user: User, entry: Entry) -> dict[str, str]:
        add, remove = entry.header.facts["add"], entry.header.facts["remove"]
        was_member = get_membership(user, study) is not None
        if remove:
            members.remove_member(study, user, study.members.get(id=remove))
        if not add:
            return {}
        team = study.teams.get(id=add["team"]) if add["team"] else None
        proposer = User.objects.get(id=entry.header.signatures[0].person)
        link = members.invite_member(study, user, add["email"], Role(add["role"]), team, inviter=proposer)
        # Whoever held a staff link could give both signatures. It is e-mailed, or an administrator renews it.
        return {} if add["role"] in STAFF_ACCESS_ROLES and was_member else {add["email"]: link}


@action("propose_membership")
def propose_membership(
    *,
    user: User,
    study: Study,
    reason: str,
    email: str = "",
    role: Role | None = None,
    team: Team | None = None,
    remove: Member | None = None,
) -> Proposal:
    """Invite someone, remove someone, or both. An investigator can only name their own team's analyst."""
    proposer = require_member(user, study, *STAFF_ROLES, Role.INVESTIGATOR)
    if not proposer.is_staff and (remove or role != Role.ANALYST or team != proposer.team):
        raise Forbidden(
            "An investigator can propose only an outside analyst for their own team.", code="own_analyst_only"
        )
    if not (email or remove):
        raise Refusal("Name someone to invite, someone to remove, or both.", code="membership_change_empty")
    if email and (role is None or (role in TEAM_ROLES) == (team is None)):
        raise Refusal(
            "Give the new person's role, with a team for an investigator or analyst and none for anyone else.",
            code="invalid_role_or_team",
        )
    if any(row and row.study_id != study.id for row in (team, remove)):
        raise Refusal("That team or person is not in this study.", code="not_in_study")
    team_id = team.id if team else None
    facts = {
        "add": {"email": clean_email(email), "role": str(role), "team": team_id} if email else None,
        "remove": remove.id if remove else None,
        "proposed_as": proposer.role,
    }
    note = seal_file(Note(reason=require_reason(reason)), study_id=study.id, kind="reason", owner_id=user.id)
    return open_proposal(MembershipChange(), user, study, lambda: ("members.changed", facts), {"note": note})
