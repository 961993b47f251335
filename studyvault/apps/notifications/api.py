"""The API route of notifications."""

from ninja import Router
from ninja.pagination import paginate

from studyvault.apps.notifications import selectors
from studyvault.apps.notifications.selectors import Kind, Notification
from studyvault.apps.studies.entitlement import Viewer
from studyvault.records.base import Record
from studyvault.web.common.api.auth import ApiRequest
from studyvault.web.common.api.pagination import OffsetPagination, Paged

site_router = Router()


class NotificationOut(Record):
    """`page` names the page that deals with it, and `subject` is the ID of what it is about, if anything."""

    study: str
    study_name: str
    kind: Kind
    text: str
    page: str
    subject: str


def _present_notification(notification: Notification) -> NotificationOut:
    study, link = notification.study, notification.link
    return NotificationOut(
        study=study.id,
        study_name=study.name,
        kind=notification.kind,
        text=link.text,
        page=link.page,
        subject=link.subject,
    )


@site_router.get("/notifications", operation_id="notifications.list", response=Paged[NotificationOut])
@paginate(OffsetPagination, presenter=_present_notification)
def list_notifications(request: ApiRequest) -> list[Notification]:
    """What is waiting for you in the token's study, or with an administrator's token, as administrator."""
    user, member = request.auth.user, request.auth.member
    if member:
        return selectors.list_notifications(Viewer(user, member.study_id))
    own_study_ids = set(user.memberships.filter(left_at=None).values_list("study", flat=True))
    return [item for item in selectors.list_user_notifications(user) if item.study.id not in own_study_ids]
