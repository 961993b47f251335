"""The job that applies a locked package to the validation measurements. It cannot open a manifest or a code key."""

from time import sleep

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.packages.runtimes import load_site_runtimes
from studyvault.apps.packages.selectors import list_public_headers
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import scoring
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import Lock
from studyvault.apps.vault.actions import seal_file
from studyvault.packages import predictions as package_predictions
from studyvault.packages.checks import run_with_checks
from studyvault.packages.package import read_package
from studyvault.packages.running import PackageRunner
from studyvault.protocol.model_to_data import APPLIED_EVENT, list_withheld_file_ids
from studyvault.records.measurements import Measurements
from studyvault.records.model import Predictions
from studyvault.records.packages import PackageRecord
from studyvault.records.release import Sheet


def apply_package(job: Job, progress: ProgressCallback) -> CommitCallback:
    """Whatever the package does, the job succeeds, takes the whole time limit and writes one entry of two new files.

    A fault of the site fails the job instead, so that it can be retried and is never counted against the team.
    """
    lock = Lock.objects.get(id=job.subject_id)
    study, release = lock.study, lock.team.releases.filter(step=lock.step).latest("entry__position")
    package = read_package(gate.read_file(job, lock.entry.header.files["attachment/0"].id, "apply"))
    set_ids = list_withheld_file_ids(lock.team_id, lock.step, list_public_headers(study))
    inputs = package_predictions.gather_inputs(
        gate.load_document(Predictions, job, lock.file, "apply").model,
        gate.load_document(Sheet, job, release.file, "apply"),
        (Measurements.from_bytes(gate.read_file(job, file_id, "apply")) for file_id in set_ids),
    )
    table, _ = package_predictions.get_locked_inputs(inputs, inputs.model.markers)
    runtimes = load_site_runtimes()
    versions = runtimes.read_versions(package.spec.runtime)
    runner = PackageRunner(package, runtimes)
    run, instabilities = run_with_checks(runner, table)
    # A team could otherwise time its package by how long another job waits in this queue.
    sleep(runner.remaining_seconds)

    predictions = package_predictions.add_scores(
        inputs, dict(zip(table.ids, run.scores, strict=True)), has_error=bool(run.error)
    )
    documents = {
        "predictions": predictions.model_copy(update={"reproduced": not (run.error or instabilities)}),
        "record": PackageRecord(
            digest=package.digest, runtime=versions, error=run.error, instabilities=instabilities, log=run.log
        ),
    }
    files = {
        name: seal_file(document, study_id=study.id, kind="package_application", team_id=lock.team_id)
        for name, document in documents.items()
    }

    def commit() -> None:
        with lock_study(study):
            facts = {"lock": lock.id, "runtime": versions.language}
            append_ledger_entry(study, "staff", APPLIED_EVENT, None, facts, files | {"release": release.file})
            scoring.score_closed_steps(study)

    return commit
