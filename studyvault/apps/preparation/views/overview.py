"""The Preparation tab's front page."""

from django.http import HttpResponse

from studyvault.apps.preparation.documents.sizes import QUESTION_TYPES
from studyvault.apps.preparation.models import Sample
from studyvault.apps.preparation.selectors.layouts import list_layouts, require_layout_allowed
from studyvault.apps.preparation.selectors.precision import list_precision_runs
from studyvault.apps.preparation.selectors.samples import get_adopted_sample, list_draws, read_request
from studyvault.apps.preparation.selectors.sizes import get_question
from studyvault.apps.studies.permissions import STAFF_ROLES
from studyvault.errors import Refusal
from studyvault.web.common.pages import Page, study_page

MAX_LISTED_ROWS = 20


@study_page("preparation", *STAFF_ROLES)
def show_overview(page: Page) -> HttpResponse:
    """Opens no file that reveals outcomes, so a statistician who views this page stays blind."""
    study, refusal_message = page.study, ""
    try:
        require_layout_allowed(study)
    except Refusal as refusal:
        refusal_message = str(refusal)
    sizes = list(study.sizings.reverse()[:MAX_LISTED_ROWS])
    return page.render(
        "preparation/overview.html",
        aims={aim: question_type.__doc__ for aim, question_type in QUESTION_TYPES.items()},
        sizes=[(size, get_question(size).__doc__) for size in sizes],
        samples=[(sample, _read_file_name(page, sample)) for sample in _list_visible_samples(page)],
        adopted=get_adopted_sample(study),
        layouts=list_layouts(study),
        has_uncoded_teams=study.teams.filter(key=None).exists(),
        refusal_message=refusal_message,
        precisions=list_precision_runs(page.viewer),
    )


def _list_visible_samples(page: Page) -> list[Sample]:
    if page.viewer.is_coordinator:
        return list(page.study.samples.reverse()[:MAX_LISTED_ROWS])
    return list_draws(page.study)[::-1] if page.viewer.holds_outcomes else []


def _read_file_name(page: Page, sample: Sample) -> str:
    return read_request(page.user, page.study, sample).file_name if page.viewer.is_coordinator else ""
