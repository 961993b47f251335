"""The report pages."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.reports import actions, selectors
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@study_page("report")
def show_report(page: Page) -> HttpResponse:
    if page.post_data is not None:
        actions.request_report(**page.action_kwargs)
        return page.redirect("report")
    latest_report = selectors.list_own_reports(page.viewer).last()
    formats = {name: label for name, (label, _) in selectors.FORMATS.items()}
    return page.render("reports/report.html", report=latest_report, formats=formats)


@study_page("report_file")
def download_report_file(page: Page, report_id: str, report_file: str) -> HttpResponse:
    report = get_object_or_404(selectors.list_own_reports(page.viewer), id=report_id)
    return build_download_response(selectors.read_report_file(page.user, report, report_file))


@study_page("result_table")
def show_result_table(page: Page, result_id: str) -> HttpResponse:
    tables = selectors.list_own_tables(page.viewer)
    result = get_object_or_404(page.study.results.exclude(file=None), id=result_id)
    if page.post_data is not None:
        actions.request_result_table(**page.action_kwargs, result=result)
        return page.redirect("result_table", result.id)
    return page.render("reports/result_table.html", result=result, table=tables.filter(result=result).last())


@study_page("result_table_file")
def download_result_table(page: Page, table_id: str) -> HttpResponse:
    table = get_object_or_404(selectors.list_own_tables(page.viewer), id=table_id)
    return build_download_response(selectors.read_table_file(page.user, table))
