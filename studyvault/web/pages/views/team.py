"""An investigator's pages: releases, registration, drafts, locks and unblinding."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.studies.actions import locks, unblinding
from studyvault.apps.studies.models import Draft, Lock, Role
from studyvault.apps.studies.selectors import drafts, exports, releases, statements, submissions
from studyvault.apps.studies.selectors.locks import (
    get_submission_refusal,
    read_lock_request,
    read_registered_model,
)
from studyvault.display import Section
from studyvault.records.drafts import DraftRequest, PredictionColumns
from studyvault.records.model import Model
from studyvault.tables import ReadOptions
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.forms.signing import SignatureForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page, validate_forms
from studyvault.web.common.presenters import describe_settings
from studyvault.web.common.responses import build_download_response
from studyvault.web.common.statements import (
    describe_lock_statement,
    describe_registration_statement,
    describe_unblinding_statement,
)
from studyvault.web.pages.forms.predictions import LockForm, PredictionsForm

MAX_LISTED_DRAFTS = 20


@study_page("team", Role.INVESTIGATOR)
def show_team(page: Page) -> HttpResponse:
    viewer = page.viewer
    return page.render(
        "studies/team.html",
        submission_refusal=get_submission_refusal(viewer),
        registered_model=_describe_model(page, read_registered_model(viewer)),
        releases=releases.list_visible_releases(viewer),
        can_register=statements.can_register(page.user, page.study),
        drafts=drafts.list_titled_drafts(viewer, MAX_LISTED_DRAFTS),
        locks=[
            (lock, viewer.can_open(lock.file))
            for lock in page.study.locks.filter(team=viewer.team).select_related("entry", "file")
        ],
    )


@study_page("register", Role.INVESTIGATOR)
def register_model(page: Page) -> HttpResponse:
    model_form = _build_model_form(page, read_registered_model(page.viewer))
    statement = statements.build_registration_statement(page.user, page.study)
    form = SignatureForm(page.post_data, page.user, statement)
    if validate_forms(model_form, form):
        with show_refusals_in(form):
            locks.register_model(**page.action_kwargs, model=model_form.record, signature=form.signature)
            messages.success(page.request, "Your model is registered.")
            return page.redirect("team")
    sections = describe_registration_statement(page.viewer)
    return page.render("studies/register.html", model_form=model_form, form=form, sections=sections)


@study_page("template", Role.INVESTIGATOR)
def download_predictions_template(page: Page) -> HttpResponse:
    return build_download_response(exports.export_predictions_template(page.user, page.study))


@study_page("upload", Role.INVESTIGATOR)
def upload_predictions(page: Page) -> HttpResponse:
    # Refuses before the form is shown, if predictions cannot be submitted now.
    submissions.get_current_sheet_id(page.user, page.study)
    form = PredictionsForm(page.post_data, page.request.FILES or None)
    model_form = _build_model_form(page, _read_initial_model(page))
    if validate_forms(form, model_form):
        file, attachments = form.cleaned_data["file"], form.cleaned_data["attachments"]
        draft_request = DraftRequest(
            file_name=file.name,
            model=model_form.record,
            attachment_names=[attachment.name for attachment in attachments],
        )
        with show_refusals_in(form):
            draft = locks.upload_predictions(
                **page.action_kwargs,
                request=draft_request,
                content=file.chunks(),
                attachments=[attachment.chunks() for attachment in attachments],
            )
            return page.redirect("draft", draft.id)
    return page.render("studies/upload.html", form=form, model_form=model_form)


@study_page("draft", Role.INVESTIGATOR)
def show_draft(page: Page, draft_id: str) -> HttpResponse:
    """Show a draft's check. A POST checks the same upload with other settings, as a new draft."""
    draft = _get_own_draft(page, draft_id)
    draft_request, report = drafts.read_draft(page.user, page.study, draft)
    model_form = _build_model_form(page, draft_request.model)
    columns_form = RecordForm(PredictionColumns, page.post_data, draft_request.columns, prefix="columns")
    options_form = RecordForm(ReadOptions, page.post_data, draft_request.options, prefix="read")
    if validate_forms(model_form, columns_form, options_form):
        new_request = draft_request.model_copy(
            update={
                "model": model_form.record,
                "columns": columns_form.record,
                "options": options_form.record,
            }
        )
        with show_refusals_in(model_form):
            new_draft = locks.upload_predictions(**page.action_kwargs, request=new_request, content=draft)
            return page.redirect("draft", new_draft.id)
    return page.render(
        "studies/draft.html",
        draft=draft,
        draft_request=draft_request,
        report=report,
        model_form=model_form,
        columns_form=columns_form,
        options_form=options_form,
    )


@study_page("problems", Role.COORDINATOR, Role.INVESTIGATOR)
def download_draft_problems(page: Page, draft_id: str) -> HttpResponse:
    draft = _get_own_draft(page, draft_id)
    return build_download_response(exports.export_problems(page.user, page.study, draft))


@study_page("sign_lock", Role.INVESTIGATOR)
def sign_lock(page: Page, draft_id: str) -> HttpResponse:
    draft = _get_own_draft(page, draft_id)
    statement = statements.build_lock_statement(page.user, page.study, draft)
    form = LockForm(page.post_data, page.user, statement)
    if form.is_valid():
        with show_refusals_in(form):
            lock = locks.sign_lock(
                **page.action_kwargs,
                draft=draft,
                signature=form.signature,
                outside_knowledge=form.cleaned_data["outside_knowledge"],
            )
            messages.success(page.request, "Locked. Download the receipt, and keep it outside this system.")
            return page.redirect("lock", lock.id)
    sections = describe_lock_statement(page.viewer, statement, draft)
    return page.render("studies/sign_lock.html", form=form, draft=draft, sections=sections)


@study_page("lock")
def show_lock(page: Page, lock_id: str) -> HttpResponse:
    lock = _get_study_lock(page, lock_id)
    draft_request = read_lock_request(page.user, lock)
    return page.render(
        "studies/lock.html",
        lock=lock,
        attachment_names=draft_request.attachment_names,
        model=_describe_model(page, draft_request.model),
    )


@study_page("lock_predictions")
def download_locked_predictions(page: Page, lock_id: str) -> HttpResponse:
    return build_download_response(
        exports.export_locked_predictions(page.user, _get_study_lock(page, lock_id))
    )


@study_page("lock_attachment")
def download_attachment(page: Page, lock_id: str, number: int) -> HttpResponse:
    return build_download_response(
        exports.export_attachment(page.user, _get_study_lock(page, lock_id), number)
    )


@study_page("unblind", Role.INVESTIGATOR, Role.ANALYST)
def unblind_user(page: Page) -> HttpResponse:
    statement = statements.build_unblinding_statement(page.user, page.study)
    form = SignatureForm(page.post_data, page.user, statement)
    if form.is_valid():
        with show_refusals_in(form):
            unblinding.unblind_user(**page.action_kwargs, signature=form.signature)
            return page.redirect("results")
    return page.render("studies/unblind.html", form=form, sections=describe_unblinding_statement(page.viewer))


def _get_own_draft(page: Page, draft_id: str) -> Draft:
    return get_object_or_404(page.study.drafts, id=draft_id, team=page.viewer.team)


def _get_study_lock(page: Page, lock_id: str) -> Lock:
    return get_object_or_404(page.study.locks, id=lock_id)


def _read_initial_model(page: Page) -> Model | None:
    """Return the model of the team's latest draft in the open step, or in Step 1, its registered model."""
    latest_draft = next(iter(drafts.list_visible_drafts(page.viewer)), None)
    registered_model = read_registered_model(page.viewer) if page.study.open_step == 1 else None
    if latest_draft and latest_draft.step == page.study.open_step:
        return drafts.read_draft(page.user, page.study, latest_draft)[0].model
    return registered_model


def _get_outcome_type(page: Page) -> str:
    return page.study.plan.settings.outcome if page.study.plan else "binary"


def _build_model_form(page: Page, initial_model: Model | None = None) -> RecordForm[Model]:
    return RecordForm(Model, page.post_data, initial_model, outcome=_get_outcome_type(page))


def _describe_model(page: Page, model: Model | None) -> Section | None:
    return describe_settings("The model", model, _get_outcome_type(page)) if model else None
