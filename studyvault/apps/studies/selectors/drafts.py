"""Who may see a draft, and what its check reported."""

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft, Study
from studyvault.errors import Forbidden
from studyvault.records.drafts import DraftReport, DraftRequest

# The part of an upload that its report shows.
MAX_PREVIEW_ROWS = 8
MAX_PREVIEW_COLUMNS = 300


def can_see_draft(viewer: Viewer, draft: Draft) -> bool:
    """Staff never see a team's draft, only the files that its lock commits to."""
    is_own = (
        draft.team_id == viewer.team.id if viewer.team else viewer.is_coordinator and draft.team_id is None
    )
    return is_own and viewer.can_open(draft.request)


def require_visible_draft(user: User, study: Study, draft: Draft) -> None:
    if not can_see_draft(Viewer(user, study.id), draft):
        raise Forbidden("That draft is not open to you.", code="draft_forbidden")


def list_visible_drafts(viewer: Viewer) -> list[Draft]:
    drafts = viewer.study.drafts.filter(team=viewer.team).select_related("request", "author")
    return [draft for draft in drafts.reverse() if can_see_draft(viewer, draft)]


def read_draft(user: User, study: Study, draft: Draft) -> tuple[DraftRequest, DraftReport | None]:
    """The draft's request, and its check's report or None if the check has not finished."""
    require_visible_draft(user, study, draft)
    report_id = draft.files.get("report")
    report = gate.load_document(DraftReport, user, report_id, "view") if report_id else None
    return gate.load_document(DraftRequest, user, draft.request, "view"), report


def read_draft_title(user: User, draft: Draft) -> str:
    """The file's name, and the model's if the draft has predictions."""
    request = gate.load_document(DraftRequest, user, draft.request, "view")
    return f"{request.model.name} ({request.file_name})" if request.model else request.file_name


def list_titled_drafts(viewer: Viewer, max_count: int) -> list[tuple[Draft, str]]:
    return [
        (draft, read_draft_title(viewer.user, draft)) for draft in list_visible_drafts(viewer)[:max_count]
    ]
