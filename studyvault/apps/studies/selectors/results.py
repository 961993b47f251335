"""Reading stored results and the released summary."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer, can_see_results
from studyvault.apps.studies.models import Result, Study
from studyvault.errors import Forbidden, Refusal
from studyvault.evaluation import Results, Summary


def require_visible_results(viewer: Viewer) -> None:
    if not can_see_results(viewer):
        raise Forbidden("The results are not open to you at this stage.", code="results_forbidden")


def list_visible_results(viewer: Viewer) -> list[Result]:
    if not can_see_results(viewer):
        return []
    return list(viewer.study.results.select_related("manifest").order_by("step", "created_at"))


def read_result(user: User, result: Result) -> Results:
    if result.file_id is None:
        raise Refusal("This result has not been computed yet.", code="result_not_computed")
    return gate.load_document(Results, user, result.file_id, "view")


def read_summary(user: User, study: Study) -> Summary:
    release = study.releases.filter(file__kind="summary").first()
    if release is None:
        raise Refusal("The summary comes when the results are released.", code="summary_not_released")
    return gate.load_document(Summary, user, release.file_id, "view")


def list_amendments_since_summary(study: Study) -> QuerySet[Entry]:
    position = study.releases.get(file__kind="summary").entry.position
    return Entry.objects.filter(
        study_id=study.id,
        chain="public",
        event__in=["manifest.amended", "plan.amended"],
        position__gt=position,
    ).order_by("position")


def is_summary_superseded(study: Study) -> bool:
    """True after any amendment of the manifest. Whether it changed a figure depends on hidden outcomes."""
    return list_amendments_since_summary(study).filter(event="manifest.amended").exists()
