"""Token authentication and study membership, which are checked before a request's body is read."""

from typing import Any

from django.http import Http404, HttpRequest
from ninja.security import HttpBearer

from studyvault.apps.accounts import selectors
from studyvault.apps.studies.audit import record_auditor_visit
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Role, Study
from studyvault.apps.studies.permissions import require_member
from studyvault.apps.tokens.models import Token
from studyvault.apps.tokens.selectors import get_valid_token
from studyvault.errors import Forbidden


class ApiRequest(HttpRequest):
    """An authenticated request. Only routes under a study have `viewer` and `can_see_study`."""

    auth: Token
    viewer: Viewer
    # If false, every refusal is reported as 404, which hides that the study exists.
    can_see_study: bool


class PersonalToken(HttpBearer):
    """Bearer authentication. Under a study, it also requires the token to belong to a membership of it."""

    def __init__(self, *, allow_site_admin: bool = False) -> None:
        super().__init__()
        self.allow_site_admin = allow_site_admin

    def authenticate(self, request: ApiRequest, secret: str) -> Token | None:  # type: ignore[override]
        token = get_valid_token(secret)
        if token is None:
            return None
        if selectors.is_enrolment_pending(token.user):
            raise Forbidden(
                "Set up two-factor authentication first, by signing in again.", code="enrolment_required"
            )
        # PostgreSQL cannot compare a NUL, and no ID has one.
        if "%00" in request.get_full_path():
            raise Http404
        if request.resolver_match and (study_id := request.resolver_match.kwargs.get("study_id")):
            self._authorize_study(request, token, study_id)
        return token

    def _authorize_study(self, request: ApiRequest, token: Token, study_id: str) -> None:
        try:
            viewer = request.viewer = Viewer(token.user, study_id)
        except Study.DoesNotExist:
            raise Http404 from None
        is_site_admin = self.allow_site_admin and token.member is None and viewer.member is None
        request.can_see_study = is_site_admin or viewer.member is not None
        if not is_site_admin and token.member != (viewer.member or require_member(token.user, viewer.study)):
            raise Forbidden(
                "This token is not for this study. Sign in again to get one that is.",
                code="token_not_for_study",
            )
        if viewer.is_auditor:
            route_name = getattr(request.resolver_match, "url_name", "")
            record_auditor_visit(token.user, viewer.study, f"api {route_name}")


MEMBER_AUTH = PersonalToken()
# For the few routes of a study that show no content, and that the site's administrator needs.
MEMBER_OR_ADMIN_AUTH = PersonalToken(allow_site_admin=True)


def get_viewer(request: ApiRequest, *roles: Role) -> Viewer:
    """Return the authenticated member. If `roles` is not empty, refuse a member who has none of them."""
    if roles:
        require_member(request.viewer.user, request.viewer.study, *roles)
    return request.viewer


def get_action_kwargs(request: ApiRequest, *roles: Role) -> dict[str, Any]:
    """Return the `user` and `study` that every action takes, after checking `roles` as `get_viewer` does."""
    viewer = get_viewer(request, *roles)
    return {"user": viewer.user, "study": viewer.study}
