"""Reading locks and registrations, and which teams have locked."""

from typing import Literal

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate, stages
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft, Lock, Registration, Study, Team
from studyvault.apps.studies.selectors.submissions import get_current_sheet_id
from studyvault.errors import Refusal
from studyvault.evaluation.conduct import compare_models
from studyvault.evaluation.results import Departure
from studyvault.records import model as model_records
from studyvault.records.drafts import DraftRequest

LockState = Literal["locked", "not yet locked", "absent", "not yet open"]


def list_visible_locks(viewer: Viewer) -> list[Lock]:
    locks = viewer.study.locks.select_related("team", "file", "entry")
    return [lock for lock in locks if viewer.can_open(lock.file)]


def read_lock_request(user: User, lock: Lock) -> DraftRequest:
    """Read the model and the upload settings that `lock` commits to."""
    return gate.load_document(DraftRequest, user, lock.entry.header.files["request"].id, "view")


def read_registered_model(viewer: Viewer) -> model_records.Model | None:
    """Read the model that the viewer's team registered, or return None if there is none that they may open."""
    registration = Registration.objects.filter(team=viewer.team).last()
    if registration is None or not viewer.can_open(registration.file):
        return None
    return gate.load_document(model_records.Registration, viewer.user, registration.file, "view").model


def list_draft_departures(viewer: Viewer, draft: Draft) -> list[Departure]:
    """List the departures from the registration that the report would show if `draft` were locked."""
    registered_model = read_registered_model(viewer) if draft.step == 1 else None
    if registered_model is None:
        return []
    predictions = gate.load_document(model_records.Predictions, viewer.user, draft.files["parsed"], "view")
    return compare_models(registered_model, predictions.model)


def get_submission_refusal(viewer: Viewer) -> str:
    """Return the reason that `viewer` cannot upload predictions now, or "" if they can."""
    try:
        get_current_sheet_id(viewer.user, viewer.study)
    except Refusal as refusal:
        return str(refusal)
    return ""


def list_team_progress(study: Study) -> list[tuple[Team, dict[int, LockState]]]:
    """List each team with its state in each planned blind step. Every member may see this."""
    transitions = stages.list_planned_transitions(study)
    steps = [transition.opened_step for transition in transitions if transition.opened_step in (1, 2)]
    locked_steps = set(study.locks.values_list("team", "step"))
    pending_teams = stages.list_teams_without_lock(study, study.open_step)

    def get_state(team: Team, step: int) -> LockState:
        if step == study.open_step and team in pending_teams:
            return "not yet locked"
        if (team.id, step) in locked_steps:
            return "locked"
        return "absent" if study.has_closed(step) or step == study.open_step else "not yet open"

    return [(team, {step: get_state(team, step) for step in steps}) for team in study.teams.all()]
