"""The page of assay precision."""

from django.http import HttpResponse

from studyvault.apps.preparation.presenters.precision import describe_precision
from studyvault.apps.preparation.selectors.precision import read_precision
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.web.common.pages import Page, study_page


@study_page("assay_precision", *STAFF_ROLES)
def show_precision(page: Page) -> HttpResponse:
    sections = describe_precision(read_precision(page.viewer))
    return page.render("preparation/sections.html", title="Assay precision", sections=sections)
