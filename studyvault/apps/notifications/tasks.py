"""E-mails each notification once. A message gives its kind, and names no study, person or content."""

from datetime import timedelta

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count, Q, Sum
from django.utils import timezone

from studyvault.apps.accounts.mail import is_backing_off, send_email
from studyvault.apps.accounts.models import User
from studyvault.apps.accounts.selectors import is_email_configured
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.notifications.models import Delivery
from studyvault.apps.notifications.selectors import Kind, list_notifications
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Study

SENTENCES = {
    Kind.SIGNATURE: "Your signature is due",
    Kind.RELEASE: "A release is open to you",
    Kind.CORRECTION: "A release to you was issued again after an amendment",
    Kind.REJECTION: "Your proposal was turned down",
    Kind.FAILED_JOB: "A job has failed or was cancelled",
    Kind.INVITATION: "An invitation could not be e-mailed",
}
CLAIM_DURATION = timedelta(minutes=5)
# An unchanged study is checked again after one of these, depending on whether an e-mail is outstanding.
RETRY_SECONDS, RECHECK_SECONDS = 60, 3600


def send_notifications() -> None:
    """Periodic task. It skips studies that have not changed, since listing notifications takes many queries."""
    if not is_email_configured():
        return
    revisions = _get_revisions()
    checked_revisions = cache.get_many([_get_cache_key(study_id) for study_id in revisions])
    for study_id, revision in revisions.items():
        if checked_revisions.get(_get_cache_key(study_id)) != revision:
            is_complete = _notify_study(study_id)
            cache.set(_get_cache_key(study_id), revision, RECHECK_SECONDS if is_complete else RETRY_SECONDS)


def _get_cache_key(study_id: str) -> str:
    return f"notified-revision:{study_id}"


def _get_revisions() -> dict[str, tuple[object, ...]]:
    """Return a value for each study that changes with its ledger, its stopped jobs and its failed invitations."""
    entry_counts = dict(Entry.objects.values_list("study_id").annotate(Count("position")))
    stopped_jobs = Job.objects.filter(state__in=[Job.State.FAILED, Job.State.CANCELLED])
    attempt_counts = dict(stopped_jobs.values_list("study_id").annotate(Sum("attempt")))
    studies = Study.objects.annotate(
        failed_count=Count("members", filter=Q(members__invitation__delivery="failed"))
    )
    return {
        study_id: (entry_counts.get(study_id), attempt_counts.get(study_id), failed_count)
        for study_id, failed_count in studies.order_by("id").values_list("id", "failed_count")
    }


def _notify_study(study_id: str) -> bool:
    """Return whether every notification has been e-mailed."""
    is_member = Q(memberships__study=study_id, memberships__left_at=None)
    users = User.objects.filter(is_member | Q(is_site_admin=True), is_active=True).distinct().order_by("id")
    viewers = [Viewer(user, study_id) for user in users]
    # Blind people come first, so that messages that depend on outcomes cannot delay theirs.
    viewers.sort(key=lambda viewer: viewer.knows_all_outcomes)
    results = [_notify_user(viewer) for viewer in viewers]
    return all(results)


def _notify_user(viewer: Viewer) -> bool:
    """Send one message for all of the viewer's new notifications. Return whether none is outstanding."""
    user = viewer.user
    kinds_by_key = {item.key: item.kind for item in list_notifications(viewer) if item.subject_id}
    deliveries = Delivery.objects.filter(user=user, key__in=kinds_by_key)
    sent_keys = set(deliveries.filter(is_sent=True).values_list("key", flat=True))
    unsent_keys = [key for key in kinds_by_key if key not in sent_keys]
    if not unsent_keys:
        return True
    if is_backing_off(user.email):
        return False
    claimed_keys = [key for key in unsent_keys if _claim_delivery(user, key)]
    if not claimed_keys:
        return False
    sentences = list(dict.fromkeys(SENTENCES[kinds_by_key[key]] for key in claimed_keys))
    body = (
        "".join(f"{sentence}.\n" for sentence in sentences)
        + f"\nSign in for the details: {settings.SITE_URL}/\n"
    )
    is_sent = send_email(f"StudyVault: {sentences[0]}", body, user.email)
    deliveries.filter(key__in=claimed_keys).update(is_sent=is_sent, claimed_until=timezone.now())
    return is_sent and claimed_keys == unsent_keys


def _claim_delivery(user: User, key: str) -> bool:
    """Every worker runs this task, and only the one for which this returns True sends the message."""
    now = timezone.now()
    claim = {"claimed_until": now + CLAIM_DURATION}
    _, created = Delivery.objects.get_or_create(user=user, key=key, defaults=claim)
    expired = Delivery.objects.filter(user=user, key=key, is_sent=False, claimed_until__lte=now)
    return created or bool(expired.update(**claim))
