"""Compares stored results with the current version of the scoring method. See `selectors.rescoring`."""

from django.conf import settings

from studyvault.apps.accounts.mail import send_email
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import CommitCallback, ProgressCallback
from studyvault.apps.studies import gate
from studyvault.apps.studies.audit import append_ledger_entry, lock_study
from studyvault.apps.studies.documents import MethodChanges
from studyvault.apps.studies.models import MethodComparison, Role, Study
from studyvault.apps.studies.selectors.rescoring import list_all_outdated_results
from studyvault.apps.studies.tasks import results
from studyvault.apps.vault.actions import seal_file
from studyvault.evaluation import Results
from studyvault.evaluation.changes import get_changes
from studyvault.evaluation.results import METHOD_VERSION


def start_comparisons() -> None:
    """Periodic task: queue one comparison for each outdated result, and e-mail the statisticians."""
    uncompared = list_all_outdated_results().exclude(comparisons__method_version=METHOD_VERSION)
    for study in Study.objects.filter(id__in=uncompared.values("study")):
        with lock_study(study):
            # Another worker may have queued them since the query above.
            due_results = list(uncompared.filter(study=study))
            for result in due_results:
                comparison = MethodComparison(result=result, method_version=METHOD_VERSION)
                comparison.job = enqueue_job("compare_methods", study_id=study.id, subject_id=comparison.id)
                comparison.save()
        if due_results:
            _notify_statisticians(study)


def compare_methods(job: Job, progress: ProgressCallback) -> CommitCallback:
    comparison = MethodComparison.objects.get(id=job.subject_id)
    result, study = comparison.result, comparison.result.study
    stored = gate.load_document(Results, job, result.file_id or "", "compare")
    current, _ = results.compute_results(job, result)
    document = MethodChanges(method_version=current.method_version, changes=get_changes(stored, current))
    file = seal_file(document, study_id=study.id, kind="method_changes")

    def commit() -> None:
        with lock_study(study):
            facts = {"result": result.id, "method_version": document.method_version}
            append_ledger_entry(study, "staff", "result.compared", None, facts, {"changes": file})
            MethodComparison.objects.filter(id=comparison.id).update(file=file)

    return commit


def _notify_statisticians(study: Study) -> None:
    """The message is sent before anything is computed, so neither its text nor its time depends on a result."""
    body = (
        "StudyVault has been upgraded to a new version of its scoring method, and a study of yours has results "
        f"from an earlier one. See whether they change:\n\n{settings.SITE_URL}/studies/{study.id}/results/\n"
    )
    statisticians = study.members.filter(role=Role.STATISTICIAN, left_at=None, user__is_active=True)
    for address in statisticians.values_list("user__email", flat=True):
        send_email("StudyVault's scoring method has changed", body, address)
