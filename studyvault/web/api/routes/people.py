"""Teams and members."""

from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.studies.actions import members, unblinding
from studyvault.apps.studies.exposure import list_member_exposures
from studyvault.apps.studies.models import Exposure, Member, Role, Team
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import exports
from studyvault.records.base import Record
from studyvault.web.common.api.auth import MEMBER_OR_ADMIN_AUTH, ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.pagination import OffsetPagination, Paged
from studyvault.web.common.api.schemas import FILE_RESPONSE, Email, Id, Links
from studyvault.web.common.responses import build_download_response

router = Router()


class TeamIn(Record):
    name: str


class TeamOut(Record):
    id: str
    name: str
    prefix: str


class InvestigatorIn(Record):
    email: Email
    team: Id


class MemberOut(Record):
    """`name` is the invited address until the invitation is accepted. `person` is the ledger's ID for them."""

    id: str
    person: str | None
    name: str
    role: str
    team: str | None
    state: Literal["invited", "member", "left"]


class ExposureOut(Record):
    person: str
    knows: str
    reason: str
    study: str
    since: datetime


def _present_team(team: Team) -> TeamOut:
    return TeamOut(id=team.id, name=team.name, prefix=team.prefix)


def _present_member(member: Member) -> MemberOut:
    return MemberOut(
        id=member.id,
        person=member.user_id,
        name=member.label,
        role=member.role,
        team=member.team.name if member.team else None,
        state="left" if member.left_at else "member" if member.user else "invited",
    )


def _present_exposure(exposure: Exposure) -> ExposureOut:
    return ExposureOut(
        person=exposure.user.name,
        knows=exposure.get_extent_display(),
        reason=exposure.reason,
        study=exposure.study.name,
        since=exposure.created_at,
    )


@router.get("/teams", operation_id="teams", response=Paged[TeamOut])
@paginate(OffsetPagination, presenter=_present_team)
def list_teams(request: ApiRequest) -> QuerySet[Team]:
    """The teams, each with the letters that start its codes."""
    return request.viewer.study.teams.all()


@router.post("/teams", operation_id="add_team", response=TeamOut)
def add_team(request: ApiRequest, payload: TeamIn) -> TeamOut:
    """Add a team, during set-up."""
    return _present_team(members.add_team(**get_action_kwargs(request, Role.COORDINATOR), name=payload.name))


@router.get("/teams/{team_id}/code-key", operation_id="code_key", openapi_extra=FILE_RESPONSE)
def download_code_key(request: ApiRequest, team_id: str) -> HttpResponse:
    """For the coordinator: which specimen gets which of a team's codes."""
    viewer = get_viewer(request, Role.COORDINATOR)
    team = get_object_or_404(viewer.study.teams, id=team_id)
    return build_download_response(exports.export_code_key(viewer.user, viewer.study, team))


@router.get("/members", operation_id="members", response=Paged[MemberOut], auth=MEMBER_OR_ADMIN_AUTH)
@paginate(OffsetPagination, presenter=_present_member)
def list_members(request: ApiRequest) -> QuerySet[Member]:
    """Everyone who has been invited."""
    return request.viewer.study.members.select_related("user", "team", "invitation")


@router.post("/members", operation_id="invite_investigator", response=Links)
def invite_investigator(request: ApiRequest, payload: InvestigatorIn) -> Links:
    """Invite an investigator, during set-up. Later it takes a proposal."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    team = get_object_or_404(request.viewer.study.teams, id=payload.team)
    link = members.invite_investigator(**action_kwargs, team=team, email=payload.email)
    return Links(links={payload.email: link})


@router.delete("/members/{member_id}", operation_id="remove_investigator", response={204: None})
def remove_investigator(request: ApiRequest, member_id: str) -> None:
    """Remove an investigator, during set-up."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    member = get_object_or_404(request.viewer.study.members, id=member_id)
    members.remove_investigator(**action_kwargs, member=member)


@router.post(
    "/members/{member_id}/renew", operation_id="renew_invitation", response=Links, auth=MEMBER_OR_ADMIN_AUTH
)
def renew_invitation(request: ApiRequest, member_id: str) -> Links:
    """A new link in place of a lost one. Only the administrator renews a coordinator's or statistician's."""
    roles = [] if request.auth.user.is_site_admin else [Role.COORDINATOR]
    action_kwargs = get_action_kwargs(request, *roles)
    member = get_object_or_404(request.viewer.study.members, id=member_id)
    return Links(links={member.invitation.email: members.renew_invitation(**action_kwargs, member=member)})


@router.get("/exposures", operation_id="exposures", response=Paged[ExposureOut])
@paginate(OffsetPagination, presenter=_present_exposure)
def list_exposures(request: ApiRequest) -> QuerySet[Exposure]:
    """For staff and unblinded auditors: who has been exposed to what."""
    return list_member_exposures(get_viewer(request, *STAFF_ROLES, Role.UNBLINDED_AUDITOR).study)


@router.post("/exposures", operation_id="accept_exposure", response={204: None})
def accept_exposure(request: ApiRequest) -> None:
    """Choose to see outcomes and results, for good. Until then, a route that shows any answers `exposure_not_accepted`."""
    unblinding.accept_exposure(**get_action_kwargs(request, *STAFF_ROLES))
