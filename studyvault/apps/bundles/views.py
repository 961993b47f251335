"""Views for the ledger page's bundle panel."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from studyvault.apps.bundles import actions, selectors
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@require_POST
@study_page("export_bundle")
def export_bundle(page: Page) -> HttpResponse:
    form_data = page.request.POST
    actions.request_bundle(
        **page.action_kwargs, check="check" in form_data, accept_exposure="accept_exposure" in form_data
    )
    return page.redirect("ledger", "public")


@study_page("bundle")
def download_bundle(page: Page, bundle_id: str) -> HttpResponse:
    bundle = get_object_or_404(selectors.list_own_bundles(page.viewer), id=bundle_id)
    return build_download_response(selectors.get_bundle_download(page.viewer, bundle))
