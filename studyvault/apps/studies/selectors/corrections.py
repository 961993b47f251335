"""Who may correct a study and its teams, and until when."""

from django.db.models import QuerySet

from studyvault.apps.accounts.models import User
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.errors import Refusal

DISCARDED_EVENT = "study.discarded"


def list_discarded_ids() -> QuerySet[Entry, str]:
    return Entry.objects.filter(event=DISCARDED_EVENT).values_list("study_id", flat=True)


def list_studies() -> QuerySet[Study]:
    """Every study that has not been discarded, by name."""
    return Study.objects.exclude(id__in=list_discarded_ids()).order_by("name", "id")


def require_study_editor(user: User, study: Study) -> None:
    """Refuse unless `user` is the study's coordinator or a site administrator, and the study is not discarded."""
    if not user.is_site_admin:
        require_member(user, study, Role.COORDINATOR)
    if not list_studies().contains(study):
        raise Refusal("This study was discarded.", code="study_discarded")


def can_rename_teams(study: Study) -> bool:
    return not study.results.exists()
