"""What a correction changed, and the full data under a team's own codes."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from studyvault.apps.studies.models import Role
from studyvault.apps.studies.selectors import releases
from studyvault.web.common.pages import Page, study_page
from studyvault.web.common.responses import build_download_response


@study_page("release_changes")
def show_release_changes(page: Page, file_id: str) -> HttpResponse:
    release = get_object_or_404(releases.list_corrections(page.study), file=file_id)
    sections = releases.describe_correction(page.viewer, release)
    return page.render("studies/release_changes.html", release=release, sections=sections)


@study_page("joined_data", Role.INVESTIGATOR, Role.ANALYST)
def download_joined_data(page: Page) -> HttpResponse:
    return build_download_response(releases.export_joined_data(page.viewer))
