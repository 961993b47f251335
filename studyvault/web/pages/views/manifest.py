"""The manifest: upload, map, adopt or amend."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.actions.changes.amendment import propose_manifest
from studyvault.apps.studies.models import Draft, Role
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.apps.studies.selectors import design, drafts
from studyvault.apps.studies.selectors.manifests import read_current_mapping, read_draft_outline
from studyvault.records.drafts import DraftRequest
from studyvault.records.manifest import Outline
from studyvault.tables import ReadOptions
from studyvault.web.common.forms.records import RecordForm
from studyvault.web.common.forms.uploads import UploadForm
from studyvault.web.common.pages import Page, show_refusals_in, study_page
from studyvault.web.common.presenters import describe_outline
from studyvault.web.pages.forms.manifest import MappingForm
from studyvault.web.pages.forms.proposals import ManifestAmendmentForm

MAX_LISTED_DRAFTS = 10


@study_page("manifest", *STAFF_ROLES)
def show_manifest(page: Page) -> HttpResponse:
    form = UploadForm(page.post_data, page.request.FILES or None)
    if form.is_valid():
        file = form.cleaned_data["file"]
        draft_request = DraftRequest(file_name=file.name, mapping=read_current_mapping(page.viewer))
        with show_refusals_in(form):
            draft = manifests.upload_manifest(
                **page.action_kwargs, request=draft_request, content=file.chunks()
            )
            return page.redirect("manifest_draft", draft.id)
    return page.render(
        "studies/manifest.html",
        form=form,
        versions=page.study.manifests.select_related("entry"),
        drafts=drafts.list_titled_drafts(page.viewer, MAX_LISTED_DRAFTS),
        outline=describe_outline(design.read_outline(page.user, page.study)) if page.study.manifest else None,
    )


@study_page("manifest_draft", Role.COORDINATOR)
def show_manifest_draft(page: Page, draft_id: str) -> HttpResponse:
    """Show a draft's check. Posting either of its two forms checks the same upload again, as a new draft."""
    draft = _get_manifest_draft(page, draft_id)
    draft_request, report = drafts.read_draft(page.user, page.study, draft)
    is_options_post = page.post_data is not None and "reread" in page.post_data
    options_form = RecordForm(
        ReadOptions, page.post_data if is_options_post else None, draft_request.options, prefix="read"
    )
    mapping_form = None
    if report and report.columns:
        mapping_form = MappingForm(None if is_options_post else page.post_data, report, draft_request.mapping)
    if options_form.is_valid():
        with show_refusals_in(options_form):
            return _recheck_draft(
                page, draft, draft_request.model_copy(update={"options": options_form.record})
            )
    if mapping_form and mapping_form.is_valid():
        with show_refusals_in(mapping_form):
            if "use" in page.request.POST:
                if not mapping_form.has_changed():
                    return _use_draft(page, draft)
                messages.warning(
                    page.request, "You changed the mapping, so it is checked again. It is not in use yet."
                )
            return _recheck_draft(
                page, draft, draft_request.model_copy(update={"mapping": mapping_form.mapping})
            )
    outline = read_draft_outline(page.user, draft)
    return page.render(
        "studies/manifest_draft.html",
        draft=draft,
        draft_request=draft_request,
        report=report,
        options_form=options_form,
        mapping_form=mapping_form,
        outline=describe_outline(outline) if outline else None,
    )


@study_page("amend_manifest", Role.COORDINATOR)
def amend_manifest(page: Page, draft_id: str) -> HttpResponse:
    draft = _get_manifest_draft(page, draft_id)
    outline_file = manifests.get_manifest_files(page.study, draft)["outline"]
    form = ManifestAmendmentForm(page.post_data, gate.load_document(Outline, page.user, outline_file, "view"))
    if form.is_valid():
        with show_refusals_in(form):
            proposal = propose_manifest(**page.action_kwargs, draft=draft, **form.cleaned_data)
            return page.redirect("proposal", proposal.id)
    return page.render(
        "studies/form.html",
        title="Amend the manifest",
        intro="You and the statistician will see every difference before either of you signs.",
        form=form,
        button="Prepare the preview",
    )


def _get_manifest_draft(page: Page, draft_id: str) -> Draft:
    return get_object_or_404(page.study.drafts, id=draft_id, team=None)


def _use_draft(page: Page, draft: Draft) -> HttpResponse:
    if page.study.plan:
        return page.redirect("amend_manifest", draft.id)
    manifests.adopt_manifest(**page.action_kwargs, draft=draft)
    messages.success(page.request, "This is now the study's manifest. The statistician can write the plan.")
    return page.redirect("overview")


def _recheck_draft(page: Page, draft: Draft, draft_request: DraftRequest) -> HttpResponse:
    new_draft = manifests.upload_manifest(**page.action_kwargs, request=draft_request, content=draft)
    return page.redirect("manifest_draft", new_draft.id)
