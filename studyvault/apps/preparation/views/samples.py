"""Pages that draw a sample from a cohort."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyvault.apps.preparation.actions import samples
from studyvault.apps.preparation.forms import DesignForm
from studyvault.apps.preparation.report.specimens import describe_sample
from studyvault.apps.preparation.selectors.samples import read_check, read_sample_file
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.tables import ReadOptions
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.forms.uploads import UploadForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.common.responses import build_download_response


@study_page("upload_cohort", Role.COORDINATOR)
def upload_cohort(page: Page) -> HttpResponse:
    form = UploadForm(page.post_data, page.request.FILES or None)
    if form.is_valid():
        file = form.cleaned_data["file"]
        with show_refusals_in(form):
            sample = samples.draw_sample(**page.action_kwargs, content=file.chunks(), file_name=file.name)
            return page.redirect("sample", sample.id)
    return page.render("preparation/upload.html", form=form)


@study_page("sample", *STAFF_ROLES)
def show_sample(page: Page, sample_id: str) -> HttpResponse:
    sample = get_object_or_404(page.study.samples, id=sample_id)
    sections = [describe_sample(page.viewer, sample)] if sample.drawn else []
    if sections and not page.viewer.is_coordinator:
        return page.render("preparation/sections.html", title="A sample from the cohort", sections=sections)
    sample_request, report = read_check(page.user, page.study, sample)
    is_rereading = page.post_data is not None and "reread" in page.post_data
    options = RecordForm(
        ReadOptions, page.post_data if is_rereading else None, sample_request.options, prefix="read"
    )
    form = (
        DesignForm(None if is_rereading else page.post_data, sample_request.design, report.columns)
        if report and report.columns
        else None
    )
    if options.is_valid():
        with show_refusals_in(options):
            new_sample = samples.draw_sample(
                **page.action_kwargs, content=sample, options=options.record, design=sample_request.design
            )
            return page.redirect("sample", new_sample.id)
    elif form and (design := form.get_design()):
        with show_refusals_in(form.main):
            new_sample = samples.draw_sample(**page.action_kwargs, content=sample, design=design)
            return page.redirect("sample", new_sample.id)
    return page.render(
        "preparation/sample.html",
        sample=sample,
        sample_request=sample_request,
        report=report,
        options=options,
        form=form,
        sections=sections,
    )


@require_POST
@study_page("repeat_sample", Role.COORDINATOR)
def repeat_sample(page: Page, sample_id: str) -> HttpResponse:
    sample = get_object_or_404(page.study.samples, id=sample_id)
    return page.redirect("sample", samples.repeat_sample(**page.action_kwargs, sample=sample).id)


@require_POST
@study_page("use_sample", Role.COORDINATOR)
def use_sample(page: Page, sample_id: str) -> HttpResponse:
    sample = get_object_or_404(page.study.samples, id=sample_id)
    return page.redirect("manifest_draft", samples.use_sample(**page.action_kwargs, sample=sample).id)


@study_page("sample_file", Role.COORDINATOR)
def download_sample(page: Page, sample_id: str) -> HttpResponse:
    return build_download_response(
        read_sample_file(page.user, page.study, get_object_or_404(page.study.samples, id=sample_id))
    )
