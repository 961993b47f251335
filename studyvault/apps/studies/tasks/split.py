"""The job that draws the training and validation parts from the first plan's seed."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.models import PlanVersion
from studyvault.apps.vault.actions import seal_file
from studyvault.protocol.split import draw_split
from studyvault.records.manifest import Manifest


def draw_study_split(job: Job, progress: ProgressCallback) -> CommitCallback:
    version = PlanVersion.objects.get(id=job.subject_id)
    study, files = version.study, version.entry.header.files
    manifest = gate.load_document(Manifest, job, files["manifest"].id, "split")
    split = draw_split(manifest, version.settings, gate.read_file(job, files["seed"].id, "split"))
    file = seal_file(split, study_id=study.id, kind="split")

    def commit() -> None:
        with lock_study(study):
            append_ledger_entry(study, "public", "split.drawn", None, {}, {"split": file})
            study.split = file
            study.save(update_fields=["split"])

    return commit
