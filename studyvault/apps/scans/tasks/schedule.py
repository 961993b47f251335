"""The job that enqueues the scans and benchmark fits that are due."""

from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.scans.selectors.schedule import list_due_benchmarks, list_due_scans
from studyvault.apps.studies.audit import lock_study
from studyvault.apps.studies.models import Study


def start_scans(job: Job, progress: ProgressCallback) -> CommitCallback:
    study = Study.objects.get(id=job.study_id)

    def commit() -> None:
        with lock_study(study):
            for scan in list_due_scans(study):
                if scan._state.adding:
                    scan.job = enqueue_job("scan", study_id=study.id, subject_id=scan.id)
                    scan.save()
            for benchmark in list_due_benchmarks(study):
                if benchmark._state.adding:
                    benchmark.job = enqueue_job("benchmark", study_id=study.id, subject_id=benchmark.id)
                    benchmark.save()

    return commit
