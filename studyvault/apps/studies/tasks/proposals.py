"""The job that builds a proposal's files before anyone signs."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies.changes import CHANGES
from studyvault.apps.studies.models import Proposal
from studyvault.apps.vault.actions import save_sealed_files
from studyvault.apps.vault.selectors import get_file_ids


def prepare_proposal(job: Job, progress: ProgressCallback) -> CommitCallback:
    proposal = Proposal.objects.get(id=job.subject_id)
    files = CHANGES[proposal.kind].prepare_files(job, proposal)

    def commit() -> None:
        save_sealed_files(*files.values())
        Proposal.objects.filter(id=proposal.id).update(files=proposal.files | get_file_ids(files))

    return commit
