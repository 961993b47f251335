"""A person's own reports and their files."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.reports.models import Report, ResultTable
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.studies.selectors.results import require_visible_results
from studyvault.errors import Forbidden, Refusal

_OFFICE_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument"
FORMATS = {
    "report.pdf": ("PDF", "application/pdf"),
    "report.html": ("HTML, in one file", "text/html; charset=utf-8"),
    "report.docx": ("Word, to edit", f"{_OFFICE_MEDIA_TYPE}.wordprocessingml.document"),
    "tables.xlsx": ("Tables for Excel", f"{_OFFICE_MEDIA_TYPE}.spreadsheetml.sheet"),
    "figures.zip": ("Figures as SVG and PNG", "application/zip"),
}


def list_own_reports(viewer: Viewer) -> QuerySet[Report]:
    return viewer.study.reports.filter(owner=viewer.user)


def read_report_file(user: User, report: Report, name: str) -> Download:
    if report.owner_id != user.id:
        raise Forbidden("A report is for the person who asked for it.", code="report_not_owned")
    if name not in FORMATS:
        raise Refusal(f"A report has these files: {', '.join(FORMATS)}.", code="unknown_report_file")
    if name not in report.files:
        raise Refusal("The report has not been written yet.", code="report_unfinished")
    return Download(name, gate.read_file(user, report.files[name], "download"), FORMATS[name][1])


def list_own_tables(viewer: Viewer) -> QuerySet[ResultTable]:
    """A table from before the manifest was amended may hold a withdrawn subject, and is left out."""
    require_visible_results(viewer)
    return ResultTable.objects.filter(owner=viewer.user, manifest=viewer.study.manifest_id).select_related(
        "job"
    )


def read_table_file(user: User, table: ResultTable) -> Download:
    if table.file_id is None:
        raise Refusal("The table has not been written yet.", code="table_unfinished")
    return Download(f"step-{table.result.step}-data.csv", gate.read_file(user, table.file_id, "download"))
