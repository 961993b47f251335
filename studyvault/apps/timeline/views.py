"""The timeline's page."""

from django.http import HttpResponse

from studyvault.apps.bundles.actions import request_bundle
from studyvault.apps.bundles.selectors import list_own_bundles
from studyvault.apps.studies.permissions import OVERSIGHT_ROLES
from studyvault.apps.timeline.presenters.document import describe_timeline, export_timeline
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@study_page("timeline", *OVERSIGHT_ROLES)
def show_timeline(page: Page) -> HttpResponse:
    if page.post_data is not None:
        request_bundle(**page.action_kwargs, check=True)
        return page.redirect("timeline")
    if page.request.GET.get("format") == "pdf":
        return build_download_response(export_timeline(page.viewer))
    # Read before the sections, so that a check that ends in between still reloads the page.
    check = list_own_bundles(page.viewer).filter(is_check=True).first()
    check_job = check and check.job
    return page.render("timeline/timeline.html", check_job=check_job, sections=describe_timeline(page.viewer))
