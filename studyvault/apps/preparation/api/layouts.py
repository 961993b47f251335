"""The staff's routes of plate layouts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Router, UploadedFile

from studyvault.apps.preparation.actions import layouts
from studyvault.apps.preparation.api.shipments import ShipmentOut, present_shipment
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.models import Layout
from studyvault.apps.preparation.report.specimens import describe_specimen_flow
from studyvault.apps.preparation.selectors.downloads import build_layout_file
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.display import Section
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.proposals import ProposalLine, create_proposal_idempotently
from studyvault.web.common.api.schemas import FILE_RESPONSE, Id
from studyvault.web.common.responses import build_download_response

router = Router()


class LayoutIn(Record):
    teams: list[Id]
    settings: LayoutSettings = LayoutSettings()


class FlowOut(Record):
    sections: list[Section]


@router.post("/propose/layout", operation_id="preparation.propose_layout", response=ProposalLine)
def propose_layout(request: ApiRequest, payload: LayoutIn) -> ProposalLine:
    """Prepare these teams' codes and plates, for two people to sign."""
    return _propose_layout(request, payload, None)


@router.post("/propose/labels", operation_id="preparation.propose_labels", response=ProposalLine)
def propose_labels(request: ApiRequest, file: File[UploadedFile], settings: LayoutIn) -> ProposalLine:
    """The same for one team whose tubes already carry labels. The file has the columns source_id and label."""
    return _propose_layout(request, settings, file)


@router.get("/layouts/{team_id}", operation_id="preparation.layout", response=ShipmentOut)
def get_layout(request: ApiRequest, team_id: str) -> ShipmentOut:
    """For staff: how a team's plates were laid out, and what its lab recorded."""
    return present_shipment(request, _get_layout(request, team_id))


@router.get(
    "/layouts/{team_id}/{layout_file}", operation_id="preparation.layout_file", openapi_extra=FILE_RESPONSE
)
def download_layout_file(request: ApiRequest, team_id: str, layout_file: str) -> HttpResponse:
    """One of the layout's `files`."""
    return build_download_response(
        build_layout_file(request.viewer, _get_layout(request, team_id), layout_file)
    )


@router.get("/flow", operation_id="preparation.flow", response=FlowOut)
def get_flow(request: ApiRequest) -> FlowOut:
    """For staff: the specimens' way from the cohort to each lab."""
    return FlowOut(sections=list(describe_specimen_flow(get_viewer(request, *STAFF_ROLES))))


def _propose_layout(request: ApiRequest, payload: LayoutIn, file: UploadedFile | None) -> ProposalLine:
    action_kwargs = get_action_kwargs(request, Role.COORDINATOR)
    teams = [get_object_or_404(request.viewer.study.teams, id=team_id) for team_id in payload.teams]
    labels = b"".join(file.chunks()) if file else None
    return create_proposal_idempotently(
        request,
        lambda: layouts.propose_layout(
            **action_kwargs, teams=teams, settings=payload.settings, labels=labels
        ),
    )


def _get_layout(request: ApiRequest, team_id: str) -> Layout:
    return get_object_or_404(Layout, team__study=get_viewer(request, *STAFF_ROLES).study, team_id=team_id)
