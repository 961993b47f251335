"""The bias scan pages."""

from django.contrib import messages
from django.http import HttpResponse

from studyvault.apps.scans import actions, presenters
from studyvault.apps.scans.documents import Options, ScanRequest
from studyvault.apps.scans.forms import MeasurementSetForm
from studyvault.apps.scans.selectors import responses, scans
from studyvault.apps.studies.models import Role
from studyvault.errors import Refusal
from studyvault.scans.describing import describe
from studyvault.web.common.forms.fields import build_reason_field
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.forms.signing import SignatureForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.responses import build_download_response


@study_page("scans")
def list_scans(page: Page) -> HttpResponse:
    viewer = page.viewer
    rows = presenters.build_scan_rows(viewer, scans.list_visible_scans(viewer))
    if viewer.is_blind_statistician:
        sections = []
    elif viewer.has_staff_access:
        sections = list(presenters.describe_benchmarks(viewer))
    else:
        sections = list(presenters.describe_scans(viewer))
    return page.render(
        "scans/list.html",
        rows=rows,
        pending_job=next((row.job for row in rows if row.job and row.job.pending), None),
        warning=scans.EXPOSURE_WARNING if viewer.is_blind_statistician else "",
        can_request_scan=bool(scans.list_scannable_sets(viewer)),
        sections=sections,
    )


@study_page("scan")
def show_scan(page: Page, scan_id: str) -> HttpResponse:
    scan = scans.get_readable_scan(page.viewer, scan_id)
    signed_responses = responses.load_responses(page.user, scan)
    title, sections, observations = scan.title, [], {}
    if scan.files:
        report = scans.load_scan_report(page.user, page.study, scan)
        title, sections = scans.load_findings(page.user, scan).subject, describe(report)
        if not scan.team_id:
            observations = {number: finding.seen for number, finding in enumerate(report.serious, 1)}
    elif scan.has_failed and not scan.author_id:
        observations = {responses.FAILED_SCAN_NUMBER: presenters.FAILED_SCAN_TEXT}
    unanswered_numbers = responses.list_unanswered_numbers(scan)
    finding_rows = [
        (number, text, presenters.format_response(signed_responses.get(number)), number in unanswered_numbers)
        for number, text in observations.items()
    ]
    (row,) = presenters.build_scan_rows(page.viewer, [scan])
    return page.render(
        "scans/scan.html", scan=scan, row=row, title=title, sections=sections, finding_rows=finding_rows
    )


@study_page("scan_features")
def download_features(page: Page, scan_id: str) -> HttpResponse:
    scan = scans.get_readable_scan(page.viewer, scan_id)
    return build_download_response(scans.read_feature_table(page.user, page.study, scan))


@study_page("respond", Role.STATISTICIAN)
def sign_response(page: Page, scan_id: str, number: int) -> HttpResponse:
    scan = scans.get_readable_scan(page.viewer, scan_id)
    statement = responses.build_response_statement(page.user, page.study, scan, number)
    finding = responses.load_finding(page.user, scan, number)
    form = SignatureForm(page.post_data, page.user, statement, text=build_reason_field("Your response"))
    if form.is_valid():
        with show_refusals_in(form):
            text = form.cleaned_data["text"]
            actions.sign_response(
                **page.action_kwargs, scan=scan, number=number, text=text, signature=form.signature
            )
            messages.success(page.request, "Your response is signed.")
            return page.redirect("scan", scan.id)
    sections = presenters.describe_response_statement(scan, finding)
    return page.render("scans/respond.html", scan=scan, finding=finding, sections=sections, form=form)


@study_page("request_scan", Role.STATISTICIAN, Role.INVESTIGATOR)
def request_scan(page: Page) -> HttpResponse:
    measurement_sets = scans.list_scannable_sets(page.viewer)
    if not measurement_sets:
        raise Refusal(
            "A scan needs an open study, and measurements of specimens whose outcomes you may see.",
            code="nothing_to_scan",
        )
    form = MeasurementSetForm(page.post_data, measurement_sets)
    options_form = RecordForm(Options, page.post_data)
    if validate_forms(form, options_form):
        with show_refusals_in(form):
            request = ScanRequest(set_id=form.cleaned_data["set"], options=options_form.record)
            return page.redirect("scan", actions.request_scan(**page.action_kwargs, request=request).id)
    return page.render("scans/new.html", form=form, options_form=options_form)
