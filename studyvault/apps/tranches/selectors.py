"""Who may see a look's figures, and when a look can be proposed."""

from studyvault.apps.studies import gate, stages, tranches
from studyvault.apps.studies.entitlement import Viewer, can_see_results
from studyvault.apps.studies.models import Study, Team
from studyvault.apps.vault.models import SealedFile
from studyvault.errors import Forbidden, Refusal
from studyvault.evaluation.tranches.looks import Look


def can_see_figures(viewer: Viewer) -> bool:
    """The coordinator and the teams get only the decisions, until the results open to them."""
    return viewer.has_statistician_access or can_see_results(viewer)


def can_open_look(viewer: Viewer, file: SealedFile) -> bool:
    return can_see_figures(viewer)


def read_looks(viewer: Viewer) -> list[Look]:
    if not can_see_figures(viewer):
        raise Forbidden(
            "The figures of the looks are not open to you at this stage.", code="figures_forbidden"
        )
    return [
        gate.load_document(Look, viewer.user, look.files["look"].id, "view")
        for look in tranches.list_looks(viewer.study)
    ]


def require_pending_look(study: Study) -> None:
    if not tranches.is_look_pending(study):
        raise Refusal(
            "No look is due. One follows each tranche but the last, while the step is open and a team continues.",
            code="no_look_due",
        )


def list_absent_teams(study: Study) -> list[Team]:
    """The teams that a look would have to record as absent."""
    return stages.list_teams_without_lock(study, study.open_step)
