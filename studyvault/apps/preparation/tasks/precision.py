"""The job that computes assay precision and agreement between labs. It uses no outcome."""

from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.ledger.models import Entry
from studyvault.apps.preparation.computations.precision import (
    MarkerValues,
    compute_lab_agreements,
    compute_marker_precision,
    get_marker_values,
)
from studyvault.apps.preparation.documents.precision import AssayPrecision
from studyvault.apps.preparation.models import Layout, Precision
from studyvault.apps.studies import gate
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import Study
from studyvault.apps.studies.stages import TRANSITIONS
from studyvault.apps.studies.tranches import list_scored_locks
from studyvault.apps.vault.actions import seal_file
from studyvault.records.manifest import Manifest
from studyvault.records.model import Predictions
from studyvault.records.release import CodeKey

STEP_BY_CLOSING_EVENT = {
    transition.event: transition.closed_step for transition in TRANSITIONS if transition.closed_step
}


def schedule_precision(study: Study, entry: Entry) -> None:
    """Queue the job when a step closes, and again when an amendment may have withdrawn a subject."""
    if entry.event == "manifest.amended":
        steps = sorted(set(study.precisions.values_list("step", flat=True)))
    elif entry.event in STEP_BY_CLOSING_EVENT and Layout.objects.filter(team__study=study).exists():
        steps = [STEP_BY_CLOSING_EVENT[entry.event]]
    else:
        return
    for step in steps:
        run = Precision(study=study, step=step)
        run.job = enqueue_job("precision", study_id=study.id, subject_id=run.id)
        run.save()


def compute_precision(job: Job, progress: ProgressCallback) -> CommitCallback:
    run = Precision.objects.get(id=job.subject_id)
    study, keys, values_by_team = run.study, dict[str, CodeKey](), dict[str, dict[str, MarkerValues]]()
    assert study.manifest is not None
    for lock in (lock for lock in list_scored_locks(study) if lock.step == run.step):
        keys[lock.team.name] = gate.load_document(CodeKey, job, lock.team.key_id or "", "precision")
        # Where a team's locks share a marker, its primary lock's values take precedence.
        marker_values = get_marker_values(gate.load_document(Predictions, job, lock.file_id, "precision"))
        values_by_team[lock.team.name] = marker_values | values_by_team.get(lock.team.name, {})
    current_specimens = set(gate.load_document(Manifest, job, study.manifest.file_id, "precision").specimens)
    document = AssayPrecision(
        step=run.step,
        markers=[
            row
            for team in keys
            for row in compute_marker_precision(team, keys[team], values_by_team[team], current_specimens)
        ],
        agreements=list(compute_lab_agreements(keys, values_by_team, current_specimens)),
    )
    file = seal_file(document, study_id=study.id, kind="precision")

    def commit() -> None:
        with lock_study(study):
            append_ledger_entry(
                study, "staff", "precision.stored", None, {"step": run.step}, {"precision": file}
            )
            Precision.objects.filter(id=run.id).update(file=file)

    return commit
