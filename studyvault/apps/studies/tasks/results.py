"""The scoring job."""

from importlib.metadata import version

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import Result
from studyvault.apps.vault.actions import seal_file
from studyvault.apps.vault.selectors import get_sealed_files
from studyvault.evaluation import Results
from studyvault.protocol import scoring


def compute_results(job: Job, result: Result) -> tuple[Results, dict[str, str]]:
    """Score `result.request` with the current method. Also returns the IDs of the input files, by ledger name."""
    input_ids = {}

    def read_file(file_id: str) -> bytes:
        input_ids[f"input/{file_id}"] = file_id
        return gate.read_file(job, file_id, "score")

    return scoring.score_request(scoring.ScoringRequest.model_validate(result.request), read_file), input_ids


def score_result(job: Job, progress: ProgressCallback) -> CommitCallback:
    result = Result.objects.get(id=job.subject_id)
    study = result.study
    figures, input_ids = compute_results(job, result)
    file = seal_file(figures, study_id=study.id, kind="result")
    software = {name: version(name) for name in ("studyvault", "numpy", "scipy")}

    def commit() -> None:
        with lock_study(study):
            facts = {
                "result": result.id,
                "basis": result.basis,
                "request": result.request,
                "software": software,
                "method_version": figures.method_version,
            }
            if result.original_id:
                facts["rescores"] = result.original_id
            append_ledger_entry(
                study, "staff", "result.stored", None, facts, get_sealed_files(input_ids) | {"result": file}
            )
            Result.objects.filter(id=result.id).update(file=file, method_version=figures.method_version)

    return commit
