"""The API routes of tranches."""

from ninja import Router
from pydantic import Field

from studyvault.apps.studies import tranches
from studyvault.apps.studies.models import Role
from studyvault.apps.tranches import actions, presenters, selectors
from studyvault.display import Section
from studyvault.evaluation.tranches.looks import Look
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.proposals import ProposalLine, create_proposal_idempotently
from studyvault.web.common.api.schemas import Id, Reason

router = Router()


class TranchesOut(Record):
    """`decisions` has, by team ID, one item for each look: continue, stop, absent, or null after a stop."""

    is_look_pending: bool
    decisions: dict[str, list[str | None]]
    sections: list[Section]


class LookFiguresOut(Record):
    looks: list[Look]
    sections: list[Section]


class LookIn(Record):
    absent: dict[Id, Reason] = Field(
        default={}, description="A reason for each team, by ID, that has not locked the current tranche."
    )


@router.get("/tranches", operation_id="tranches.progress", response=TranchesOut)
def get_progress(request: ApiRequest) -> TranchesOut:
    """The stopping rule, and each team's decision at each look."""
    study = get_viewer(request).study
    looks = tranches.list_looks(study)
    return TranchesOut(
        is_look_pending=tranches.is_look_pending(study),
        decisions={team.id: presenters.list_decisions(looks, team) for team in study.teams.all()},
        sections=presenters.describe_progress(study),
    )


@router.get("/tranches/figures", operation_id="tranches.figures", response=LookFiguresOut)
def get_figures(request: ApiRequest) -> LookFiguresOut:
    """The estimates and bounds behind each signed look."""
    viewer = get_viewer(request)
    return LookFiguresOut(looks=selectors.read_looks(viewer), sections=presenters.describe_figures(viewer))


@router.post("/propose/look", operation_id="tranches.propose_look", response=ProposalLine)
def propose_look(request: ApiRequest, payload: LookIn) -> ProposalLine:
    """Prepare the look after the current tranche."""
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    return create_proposal_idempotently(
        request, lambda: actions.propose_look(**action_kwargs, absent=payload.absent)
    )
