"""Results from an earlier version of the scoring method: comparing them with the current one, and scoring them again.

Whether a result changes depends on outcomes, so only a sealed file says so. Which results are compared, which are
scored again and what blocks a release depend on version numbers alone, since the coordinator sees all three.
"""

from django.db.models import Exists, F, OuterRef, QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.documents import MethodChanges
from studyvault.apps.studies.models import MethodComparison, Result, Study
from studyvault.apps.studies.selectors import results
from studyvault.evaluation.changes import get_changes
from studyvault.evaluation.results import METHOD_VERSION


def list_outdated_results(study: Study) -> QuerySet[Result]:
    """The study's results that `rescore_results` would score again."""
    return list_all_outdated_results().filter(study=study).order_by("step", "created_at", "id")


def get_comparison(result: Result) -> MethodComparison | None:
    return result.comparisons.filter(method_version=METHOD_VERSION).first()


def read_changes(user: User, result: Result) -> list[str] | None:
    """What a later method changes in `result`, or None if no worker has computed that. The reads are recorded."""
    if rescored := result.get_rescored():
        return get_changes(results.read_result(user, result), results.read_result(user, rescored))
    comparison = get_comparison(result)
    if comparison is None or comparison.file_id is None:
        return None
    return gate.load_document(MethodChanges, user, comparison.file_id, "view").changes


def list_all_outdated_results() -> QuerySet[Result]:
    """Leaves out superseded runs. An earlier manifest may hold a withdrawn subject, whom no new analysis may use."""
    later_runs = Result.objects.filter(
        manifest=OuterRef("manifest"),
        step=OuterRef("step"),
        basis=OuterRef("basis"),
        basis__in=[Result.Basis.PLANNED, Result.Basis.AMENDED],
        created_at__gt=OuterRef("created_at"),
    )
    return Result.objects.filter(
        ~Exists(later_runs), method_version__lt=METHOD_VERSION, manifest=F("study__manifest"), rescoring=None
    )
