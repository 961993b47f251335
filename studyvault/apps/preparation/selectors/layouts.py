"""Read plate layouts and arrival records. For a lab, these open only its own files."""

from django.db.models import QuerySet

from studyvault.apps.preparation.documents.layouts import Arrivals, ArrivalStatus, PlateMap
from studyvault.apps.preparation.models import Layout
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Role, Stage, Study
from studyvault.apps.studies.permissions import require_member, require_stage
from studyvault.apps.studies.selectors.tranches import load_released_codes
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Refusal
from studyvault.records.manifest import Manifest
from studyvault.records.release import Sheet


def require_layout_allowed(study: Study) -> None:
    require_stage(study, "Plates are laid out", Stage.SETUP)
    if study.split_id is None:
        raise Refusal(
            "Plates are balanced within each part of the split, so the plan must be signed first.",
            code="plan_not_signed",
        )
    if study.signed_plan and study.signed_plan.tranche_source == "arriving":
        raise Refusal(
            "Plates are laid out once, before the first step, so they cannot hold tranches that arrive later. "
            "Label each tranche's tubes from the teams' code keys.",
            code="layout_with_arriving_tranches",
        )
    # That proposal would give the teams other codes.
    if study.proposals.filter(kind="stage", state=Proposal.State.OPEN).exists():
        raise Refusal(
            "The first step has been proposed. Withdraw that, to lay out plates before it.",
            code="stage_proposal_open",
        )


def can_open_plate_map(viewer: Viewer, file: SealedFile) -> bool:
    """A plate map holds the team's codes, so the team may open it only after its first release."""
    team = viewer.team
    if team is None or team.id != file.team_id:
        return viewer.holds_outcomes
    return not viewer.must_register and team.releases.exists() and Layout.objects.filter(plates=file).exists()


def can_open_arrivals(viewer: Viewer, file: SealedFile) -> bool:
    return viewer.holds_outcomes or (viewer.team is not None and viewer.team.id == file.team_id)


def list_layouts(study: Study) -> QuerySet[Layout]:
    return Layout.objects.filter(team__study=study).select_related("team")


def get_own_layout(viewer: Viewer) -> Layout:
    require_member(viewer.user, viewer.study, Role.INVESTIGATOR)
    layout = Layout.objects.filter(team=viewer.team).first()
    if layout is None:
        raise Refusal("No plates have been laid out for your team.", code="no_layout")
    if not viewer.can_open(layout.plates):
        raise Refusal(
            "Your plate map comes with your codes: once the first step opens, and any registration is signed.",
            code="plate_map_not_released",
        )
    return layout


def read_plate_map(viewer: Viewer, layout: Layout) -> PlateMap:
    """Return the plate map without the tubes of withdrawn subjects, or of tranches that are not released."""
    user, team = viewer.user, layout.team
    plates = gate.load_document(PlateMap, user, layout.plates, "view")
    if not viewer.has_staff_access:
        release = team.releases.filter(step__lt=3).latest("entry__position")
        return plates.select_codes(set(gate.load_document(Sheet, user, release.file, "view").codes))
    assert team.key is not None and viewer.study.manifest is not None
    current_specimens = set(gate.load_document(Manifest, user, viewer.study.manifest.file, "view").specimens)
    specimen_by_code = load_released_codes(user, team, "view")
    return plates.select_codes(
        {code for code, specimen in specimen_by_code.items() if specimen in current_specimens}
    )


def read_statuses(viewer: Viewer, layout: Layout) -> dict[str, ArrivalStatus]:
    """Return the latest statuses that `viewer` may open. Those recorded by an unblinded teammate stay hidden."""
    for arrival in layout.arrivals.select_related("file").reverse():
        if viewer.can_open(arrival.file):
            return gate.load_document(Arrivals, viewer.user, arrival.file, "view").statuses
    return {}
