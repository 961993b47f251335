"""Correcting a name, an empty team or an unused study."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Router

from studyvault.apps.studies.actions import corrections
from studyvault.apps.studies.models import Role
from studyvault.records.base import Record
from studyvault.web.common.api.auth import MEMBER_OR_ADMIN_AUTH, ApiRequest, get_action_kwargs

router = Router()


class NameIn(Record):
    name: str


@router.put("/name", operation_id="rename_study", response={204: None}, auth=MEMBER_OR_ADMIN_AUTH)
def rename_study(request: ApiRequest, payload: NameIn) -> None:
    """For the coordinator or an administrator: rename the study."""
    corrections.rename_study(**_get_editor_kwargs(request), name=payload.name)


@router.post("/discard", operation_id="discard_study", response={204: None}, auth=MEMBER_OR_ADMIN_AUTH)
def discard_study(request: ApiRequest) -> None:
    """For the coordinator or an administrator: discard a study whose plan is not signed. Everyone loses access."""
    corrections.discard_study(**_get_editor_kwargs(request))


@router.put("/teams/{team_id}", operation_id="rename_team", response={204: None})
def rename_team(request: ApiRequest, team_id: str, payload: NameIn) -> None:
    """Rename a team, until the first step closes."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    team = get_object_or_404(request.viewer.study.teams, id=team_id)
    corrections.rename_team(**action_kwargs, team=team, name=payload.name)


@router.delete("/teams/{team_id}", operation_id="remove_team", response={204: None})
def remove_team(request: ApiRequest, team_id: str) -> None:
    """Remove a team that has no people and no plates, during set-up."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    corrections.remove_team(**action_kwargs, team=get_object_or_404(request.viewer.study.teams, id=team_id))


def _get_editor_kwargs(request: ApiRequest) -> dict[str, Any]:
    """An administrator's token for a membership has only that member's rights."""
    return get_action_kwargs(request, *([Role.COORDINATOR] if request.auth.member else []))
