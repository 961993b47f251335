"""Checks of a user's role and of a study's state. Each `require_` function raises a `Refusal`."""

from django.conf import settings

from studyvault.apps.accounts.models import User
from studyvault.apps.studies.models import Member, Role, Stage, Study
from studyvault.apps.studies.models.members import AUDITOR_ROLES
from studyvault.errors import Forbidden, Refusal
from studyvault.records.plan import Plan

STAFF_ROLES = (Role.COORDINATOR, Role.STATISTICIAN)
OVERSIGHT_ROLES = (*STAFF_ROLES, *AUDITOR_ROLES)


def get_membership(user: User, study: Study) -> Member | None:
    current_members = Member.objects.filter(study=study.id, user__is_active=True, left_at=None)
    return current_members.filter(user=user.id).select_related("team").first()


def require_member(user: User, study: Study, *roles: Role) -> Member:
    """The user's current membership. Refuses if there is none, or if `roles` are given and exclude its role."""
    member = get_membership(user, study)
    if member is None:
        raise Forbidden("You are not a member of this study.", code="not_member")
    if roles and member.role not in roles:
        raise Forbidden(
            f"This is for the study's {' or '.join(role.label.lower() for role in roles)}.",
            code="role_required",
            roles=roles,
        )
    return member


def require_not_auditor(user: User, study: Study) -> None:
    if study.members.filter(user=user.id, role__in=AUDITOR_ROLES, left_at=None).exists():
        raise Forbidden("An auditor reads the study, and changes nothing in it.", code="auditor_read_only")


def require_stage(study: Study, activity: str, *stages: Stage) -> None:
    """`activity` begins the refusal's message, as in "Teams are added"."""
    if study.stage not in stages:
        allowed_labels = " or ".join(f"“{stage.label}”" for stage in stages)
        raise Refusal(
            f"{activity} only at {allowed_labels}. The study is at “{Stage(study.stage).label}”.",
            code="wrong_stage",
            stage=study.stage,
            allowed_stages=stages,
        )


def require_not_closed(study: Study) -> None:
    if study.stage == Stage.CLOSED:
        raise Refusal("The study is closed, so nothing in it changes.", code="study_closed")


def require_signed_plan(study: Study) -> Plan:
    if study.plan is None:
        raise Refusal("The statistician has not yet signed the plan.", code="plan_not_signed")
    return study.plan.settings


def require_unsigned_plan(study: Study) -> None:
    if study.plan:
        raise Refusal(
            "The plan is signed, so it changes only by an amendment with two signatures.",
            code="plan_already_signed",
        )


def is_model_to_data(study: Study, step: int | None) -> bool:
    """Whether the site, and not the team, computes the predictions for `step`."""
    return step in (1, 2) and study.signed_plan is not None and study.signed_plan.model_to_data


def require_packages_enabled() -> None:
    if not settings.PACKAGE_RUNTIMES_FILE:
        raise Refusal(
            "Model packages are not enabled on this site. Its administrator enables them with STUDYVAULT_RUNTIMES.",
            code="packages_disabled",
        )
