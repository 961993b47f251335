"""The API routes of reports."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router

from studyvault.apps.reports import actions, selectors
from studyvault.apps.reports.models import Report
from studyvault.apps.studies.selectors.results import require_visible_results
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest, get_action_kwargs, get_viewer
from studyvault.web.common.api.idempotency import run_idempotently
from studyvault.web.common.api.schemas import FILE_RESPONSE, JobOut
from studyvault.web.common.responses import build_download_response

router = Router()


class ReportOut(Record):
    id: str
    job: JobOut | None
    files: list[str]


class ResultTableOut(Record):
    id: str
    job: JobOut | None


@router.post("/reports", operation_id="reports.request_report", response=ReportOut)
def request_report(request: ApiRequest) -> ReportOut:
    """Write a report of all that you may see. A statistician who is still blind must first accept the exposure."""
    reports = selectors.list_own_reports(get_viewer(request))
    report = run_idempotently(request, reports, lambda: actions.request_report(**get_action_kwargs(request)))
    return _present_report(request, report)


@router.get("/reports/{report_id}", operation_id="reports.report", response=ReportOut)
def get_report(request: ApiRequest, report_id: str) -> ReportOut:
    """`files` is empty until the job is done."""
    return _present_report(request, _get_report(request, report_id))


@router.get(
    "/reports/{report_id}/{report_file}", operation_id="reports.report_file", openapi_extra=FILE_RESPONSE
)
def download_report_file(request: ApiRequest, report_id: str, report_file: str) -> HttpResponse:
    """One of report.pdf, report.html, report.docx, tables.xlsx and figures.zip."""
    report = _get_report(request, report_id)
    return build_download_response(selectors.read_report_file(request.viewer.user, report, report_file))


@router.post(
    "/results/{result_id}/table", operation_id="reports.request_result_table", response=ResultTableOut
)
def request_result_table(request: ApiRequest, result_id: str) -> ResultTableOut:
    """Write the data behind a result as one table. A repeated request returns the same table."""
    require_visible_results(viewer := get_viewer(request))
    result = get_object_or_404(viewer.study.results, id=result_id)
    table = actions.request_result_table(**get_action_kwargs(request), result=result)
    return ResultTableOut(id=table.id, job=JobOut.from_job(viewer, table.job))


@router.get(
    "/result-tables/{table_id}", operation_id="reports.result_table_file", openapi_extra=FILE_RESPONSE
)
def download_result_table(request: ApiRequest, table_id: str) -> HttpResponse:
    """The table as CSV, once its job is done."""
    table = get_object_or_404(selectors.list_own_tables(get_viewer(request)), id=table_id)
    return build_download_response(selectors.read_table_file(request.viewer.user, table))


def _get_report(request: ApiRequest, report_id: str) -> Report:
    return get_object_or_404(selectors.list_own_reports(get_viewer(request)), id=report_id)


def _present_report(request: ApiRequest, report: Report) -> ReportOut:
    return ReportOut(id=report.id, job=JobOut.from_job(request.viewer, report.job), files=list(report.files))
