"""The pages for model packages."""

from typing import Any

from django.forms import HiddenInput
from django.http import HttpResponse

from studyvault.apps.packages import actions, presenters, selectors
from studyvault.apps.packages.forms import PackageForm, ReentryForm
from studyvault.apps.studies.models import Role
from studyvault.apps.studies.permissions import is_model_to_data, require_signed_plan
from studyvault.apps.studies.selectors.locks import get_submission_refusal, read_registered_model
from studyvault.apps.studies.selectors.submissions import get_current_sheet_id
from studyvault.records.drafts import DraftRequest
from studyvault.records.model import Model
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms


@study_page("packages")
def show_packages(page: Page) -> HttpResponse:
    viewer = page.viewer
    return page.render(
        "packages/list.html",
        can_submit=viewer.team is not None and not get_submission_refusal(viewer),
        sections=[*presenters.describe_model_to_data(viewer), *presenters.describe_packages(viewer)],
    )


@study_page("upload_package", Role.INVESTIGATOR)
def upload_package(page: Page) -> HttpResponse:
    get_current_sheet_id(page.user, page.study)
    form = PackageForm(page.post_data, page.request.FILES or None)
    registered_model = read_registered_model(page.viewer) if page.study.open_step == 1 else None
    model_form = RecordForm(
        Model, page.post_data, registered_model, outcome=require_signed_plan(page.study).outcome
    )
    model_form.fields["formula"].widget = HiddenInput()
    model_form.initial["formula"] = ""
    if validate_forms(form, model_form):
        file = form.cleaned_data["file"]
        with show_refusals_in(form):
            draft = actions.upload_package(
                **page.action_kwargs,
                request=DraftRequest(file_name=file.name, model=model_form.record),
                content=file.chunks(),
                package=form.cleaned_data["package"].chunks(),
            )
            return page.redirect("draft", draft.id)
    return _render_upload_page(page, "Upload a model package", form=form, model_form=model_form)


@study_page("reenter_model", Role.INVESTIGATOR)
def reenter_model(page: Page) -> HttpResponse:
    get_current_sheet_id(page.user, page.study)
    locks = selectors.list_earlier_locks(page.viewer)
    form = ReentryForm(page.post_data, page.request.FILES or None, locks)
    if form.is_valid():
        file = form.cleaned_data["file"]
        with show_refusals_in(form):
            draft = actions.reenter_model(
                **page.action_kwargs,
                lock_id=form.cleaned_data["lock"],
                request=DraftRequest(file_name=file.name),
                content=file.chunks(),
            )
            return page.redirect("draft", draft.id)
    return _render_upload_page(page, "Enter a model from an earlier study", form=form, has_no_locks=not locks)


def _render_upload_page(page: Page, title: str, **context: Any) -> HttpResponse:
    model_to_data = is_model_to_data(page.study, page.study.open_step)
    sections = list(presenters.describe_model_to_data(page.viewer)) if model_to_data else []
    return page.render(
        "packages/upload.html", title=title, model_to_data=model_to_data, sections=sections, **context
    )
