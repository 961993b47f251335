"""The measurements pages."""

from typing import cast

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.measurements import actions, downloads, selectors
from studyvault.apps.measurements.changes import SharingChange
from studyvault.apps.measurements.documents import UploadRequest, UploadSettings
from studyvault.apps.measurements.forms import SharingForm, UploadFilesForm
from studyvault.apps.measurements.models import Upload
from studyvault.apps.measurements.selectors import UPLOADER_ROLES
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors.exports import Download
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.errors import Refusal
from studyvault.loading.presenters import describe_reading
from studyvault.tables import ReadOptions, write_csv
from studyvault.web.common.forms.base import Form
from studyvault.web.common.forms.fields import build_reason_field
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.responses import build_download_response


@study_page("measurements")
def list_measurements(page: Page) -> HttpResponse:
    upload_refusal = ""
    try:
        selectors.require_can_upload(page.viewer)
    except Refusal as refusal:
        upload_refusal = str(refusal)
    return page.render(
        "measurements/list.html",
        sets=selectors.list_visible_sets(page.viewer),
        retired_sets=selectors.list_retired_sets(page.viewer),
        is_uploader=page.viewer.role in UPLOADER_ROLES,
        upload_refusal=upload_refusal,
        drafts=[
            (upload, selectors.read_upload_title(page.user, upload))
            for upload in selectors.list_visible_uploads(page.viewer)
        ],
    )


@study_page("upload_measurements", *UPLOADER_ROLES)
def upload_measurements(page: Page) -> HttpResponse:
    selectors.require_can_upload(page.viewer)
    files_form = UploadFilesForm(page.post_data, page.request.FILES or None)
    settings_form = RecordForm(UploadSettings, page.post_data)
    if validate_forms(files_form, settings_form):
        file, sheet = files_form.cleaned_data["file"], files_form.cleaned_data["sheet"]
        with show_refusals_in(files_form):
            upload = actions.upload_measurements(
                **page.action_kwargs,
                request=UploadRequest(file_name=file.name, reading=settings_form.record),
                content=file.chunks(),
                sheet=sheet.chunks() if sheet else None,
            )
            return page.redirect("measurement_upload", upload.id)
    return page.render("measurements/new.html", files_form=files_form, settings_form=settings_form)


@study_page("measurement_upload", *UPLOADER_ROLES)
def show_upload(page: Page, upload_id: str) -> HttpResponse:
    upload = _get_upload(page, upload_id)
    request, check, label = selectors.load_upload_details(page.user, page.study, upload)
    settings_form = RecordForm(UploadSettings, page.post_data, request.reading)
    options_form = RecordForm(ReadOptions, page.post_data, request.options, prefix="read")
    if validate_forms(settings_form, options_form):
        new_request = UploadRequest(
            file_name=request.file_name, reading=settings_form.record, options=options_form.record
        )
        with show_refusals_in(settings_form):
            new_upload = actions.upload_measurements(
                **page.action_kwargs, request=new_request, content=upload
            )
            return page.redirect("measurement_upload", new_upload.id)
    return page.render(
        "measurements/upload.html",
        upload=upload,
        upload_request=request,
        can_follow_job=can_follow_job(page.viewer, upload.job),
        check=check,
        readings=list(map(describe_reading, check.readings if check else [])),
        label=label,
        is_shared=upload.shares.exists(),
        settings_form=settings_form,
        options_form=options_form,
    )


@study_page("measurement_problems", *UPLOADER_ROLES)
def download_problems(page: Page, upload_id: str) -> HttpResponse:
    _, check, _ = selectors.load_upload_details(page.user, page.study, _get_upload(page, upload_id))
    rows = [(problem.row, problem.column, problem.message) for problem in (check.problems if check else [])]
    return build_download_response(Download("problems.csv", write_csv(["row", "column", "problem"], rows)))


@study_page("share_measurements", Role.COORDINATOR)
def share_measurements(page: Page, upload_id: str) -> HttpResponse:
    upload, form = (
        _get_upload(page, upload_id),
        SharingForm(page.post_data, selectors.list_visible_sets(page.viewer)),
    )
    SharingChange().check_allowed(page.study, {})
    if form.is_valid():
        with show_refusals_in(form):
            proposal = actions.propose_sharing(**page.action_kwargs, upload=upload, **form.cleaned_data)
            return page.redirect("proposal", proposal.id)
    intro = "Nothing happens until you and the statistician have seen the preview and signed."
    return page.render(
        "studies/form.html", title="Share measurements", intro=intro, form=form, button="Prepare the preview"
    )


@study_page("retire_measurements", Role.COORDINATOR)
def retire_set(page: Page, set_id: str) -> HttpResponse:
    title = f"Retire {selectors.get_visible_set(page.viewer, set_id).label.title}"
    form = Form(page.post_data)
    form.fields["reason"] = build_reason_field()
    if form.is_valid():
        with show_refusals_in(form):
            proposal = actions.propose_retirement(**page.action_kwargs, set_id=set_id, **form.cleaned_data)
            return page.redirect("proposal", proposal.id)
    intro = "It takes two signatures. To replace the set, upload the corrected file and name this set when you share it."
    return page.render("studies/form.html", title=title, intro=intro, form=form, button="Review and sign")


@study_page("download_measurements")
def download_measurements(page: Page, set_id: str, file_format: downloads.FileFormat) -> HttpResponse:
    download = downloads.stream_set(page.user, page.study, set_id, file_format)
    return cast(HttpResponse, download.build_response())


def _get_upload(page: Page, upload_id: str) -> Upload:
    return get_object_or_404(selectors.list_own_uploads(page.viewer), id=upload_id)
