"""The job that simulates a study's size."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.preparation.computations.sizes import compute_size
from studyvault.apps.preparation.models import Sizing
from studyvault.apps.preparation.selectors.sizes import get_question


def simulate_size(job: Job, progress: ProgressCallback) -> CommitCallback:
    answer = compute_size(get_question(Sizing.objects.get(id=job.subject_id))).model_dump()

    def commit() -> None:
        Sizing.objects.filter(id=job.subject_id).update(answer=answer)

    return commit
