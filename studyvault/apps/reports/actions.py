"""Requesting a report, or the data behind a result. Each contains only what its owner may see."""

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.reports.models import Report, ResultTable
from studyvault.apps.reports.selectors import list_own_tables
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import ExposureNotAccepted
from studyvault.apps.studies.models import Result, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.studies.selectors.results import read_result


@action("request_report", allow_auditor=True)
def request_report(*, user: User, study: Study) -> Report:
    with lock_study(study):
        require_member(user, study)
        viewer = Viewer(user, study.id)
        if viewer.holds_outcomes and viewer.must_accept_exposure:
            # The gate would refuse the job's reads, and a job cannot ask.
            raise ExposureNotAccepted
        latest_report = study.reports.filter(owner=user).last()
        if latest_report and latest_report.job.pending:
            return latest_report
        report = Report(study=study, owner=user)
        report.job = enqueue_job("write_report", study_id=study.id, subject_id=report.id, owner_id=user.id)
        report.save()
        append_ledger_entry(study, "staff", "report.requested", user, {"report": report.id})
        return report


@action("request_result_table", allow_auditor=True)
def request_result_table(*, user: User, study: Study, result: Result) -> ResultTable:
    # The job reads for the study, so the gate must first admit the owner to the result, and record that.
    read_result(user, result)
    with lock_study(study):
        table = list_own_tables(Viewer(user, study.id)).filter(result=result).last()
        if table is None or not (table.file_id or table.job.pending):
            table = ResultTable(result=result, owner=user, manifest=study.manifest)
            table.job = enqueue_job(
                "write_result_table", study_id=study.id, subject_id=table.id, owner_id=user.id
            )
            table.save()
            append_ledger_entry(study, "staff", "result_table.requested", user, {"result": result.id})
        return table
