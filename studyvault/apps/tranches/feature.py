"""What tranches add to the workflow."""

from collections.abc import Iterator

from studyvault.apps.studies import tranches
from studyvault.apps.studies.entitlement import FileKind, Viewer
from studyvault.apps.studies.links import PageLink
from studyvault.apps.studies.models import Proposal, Stage, Study
from studyvault.apps.studies.registry import Feature
from studyvault.apps.tranches import presenters, selectors
from studyvault.apps.tranches.actions import LookChange
from studyvault.protocol.tranches import LOOK_EVENT


def _check_looks_taken(study: Study) -> Iterator[str]:
    if tranches.is_look_pending(study):
        yield f"The look after tranche {len(tranches.list_looks(study)) + 1} has not yet been taken."


def _list_tabs(viewer: Viewer) -> list[PageLink]:
    return [PageLink("Tranches", "tranches")] if tranches.has_tranches(viewer.study) else []


def _list_user_tasks(viewer: Viewer) -> Iterator[PageLink]:
    study = viewer.study
    if not tranches.has_tranches(study) or study.open_step not in (1, 2):
        return
    looks = tranches.list_looks(study)
    if viewer.team and viewer.team not in tranches.list_active_teams(study):
        yield PageLink("Your team has stopped, and gets no further tranche", "tranches")
    if viewer.is_coordinator and looks and selectors.list_absent_teams(study):
        yield PageLink(f"Send tranche {len(looks) + 1} to the teams that continue", "tranches")
    is_proposed = study.proposals.filter(kind=LookChange.kind, state=Proposal.State.OPEN).exists()
    if viewer.is_coordinator and tranches.is_look_pending(study) and not is_proposed:
        suffix = ", recording teams as absent" if selectors.list_absent_teams(study) else ""
        yield PageLink(f"Propose: the look after tranche {len(looks) + 1}{suffix}", "propose_look")


FEATURE = Feature(
    file_kinds={"look": FileKind(selectors.can_open_look, reveals_outcomes=True)},
    public_events={LOOK_EVENT: "Interim look signed"},
    changes=[LookChange()],
    guards={Stage.STEP1_CLOSED: _check_looks_taken, Stage.STEP2_CLOSED: _check_looks_taken},
    tabs=[_list_tabs],
    user_tasks=[_list_user_tasks],
    preview_sections=[presenters.describe_proposed_look],
    report_sections=[presenters.describe_report_sections],
)
