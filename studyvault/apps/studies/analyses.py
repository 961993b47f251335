"""The analyses that a study's signed plans require, and the current result of each."""

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Lock, Registration, Result, Study
from studyvault.apps.studies.permissions import is_model_to_data, require_signed_plan
from studyvault.protocol import scoring
from studyvault.protocol.model_to_data import APPLIED_EVENT
from studyvault.records.plan import Plan

# Changing only these settings requires no new scoring run.
_WORKFLOW_SETTINGS = {
    "step1_deadline",
    "step2_deadline",
    "models_per_team",
    "require_registration",
    "detection_limits",
}


def list_plans_in_force(study: Study) -> list[tuple[Result.Basis, Plan]]:
    """The confirmatory plan if there is one, then the current plan if its analysis settings differ."""
    current_plan, blind_version = require_signed_plan(study), study.plans.filter(blind=True).last()
    if blind_version is None:
        return [(Result.Basis.AMENDED, current_plan)]
    plans = [(Result.Basis.PLANNED, blind_version.settings)]
    if _get_analysis_settings(current_plan) != _get_analysis_settings(blind_version.settings):
        plans.append((Result.Basis.AMENDED, current_plan))
    return plans


def list_planned_steps(plan: Plan) -> list[int]:
    return [
        step for step, is_planned in ((1, plan.step1), (2, plan.step2), (3, plan.pooled_model)) if is_planned
    ]


def list_main_results(study: Study) -> list[Result]:
    """The current run of each closed step, under the confirmatory plan where there is one."""
    basis = list_plans_in_force(study)[0][0]
    runs = study.results.filter(basis=basis, manifest=study.manifest).select_related("file")
    # A result from an earlier method stays the main one until its replacement is stored.
    runs = runs.exclude(original__isnull=False, file=None)
    return list({run.step: run for run in runs.order_by("step", "created_at")}.values())


def find_application(lock: Lock) -> Entry | None:
    """The entry that holds the predictions of a model-to-data lock, once the site has applied its package."""
    entries = Entry.objects.filter(study_id=lock.study_id, chain="staff", event=APPLIED_EVENT)
    return next((entry for entry in entries if entry.header.facts["lock"] == lock.id), None)


def has_unapplied_packages(study: Study, last_step: int) -> bool:
    locks = study.locks.filter(step__lte=min(last_step, 2))
    return is_model_to_data(study, 1) and not all(map(find_application, locks))


def build_scored_lock(lock: Lock) -> scoring.ScoredLock:
    application = find_application(lock) if "package_record" in lock.entry.header.files else None
    registration = Registration.objects.filter(team=lock.team).last() if lock.step == 1 else None
    return scoring.ScoredLock(
        id=lock.id,
        team=lock.team.name,
        step=lock.step,
        primary=lock.number == 1 or lock.tranche is not None,
        tranche=lock.tranche,
        exposures=lock.entry.header.facts["exposures"],
        predictions=application.header.files["predictions"].id if application else lock.file_id,
        key=lock.team.key_id if lock.step < 3 else None,
        registration=registration.file_id if registration else None,
    )


def _get_analysis_settings(plan: Plan) -> dict[str, object]:
    return plan.model_dump(exclude=_WORKFLOW_SETTINGS)
