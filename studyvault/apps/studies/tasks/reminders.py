"""E-mails teams that have not locked as a deadline nears. The message names no study content."""

from django.conf import settings
from django.utils import timezone

from studyvault.apps.accounts.mail import is_backing_off, send_email
from studyvault.apps.studies.models import Reminder, Role, Stage, Study
from studyvault.apps.studies.stages import get_deadline, list_teams_without_lock

# A reminder is sent this many days before the deadline. A negative number is after it.
DAYS_BEFORE = (-1, 1, 7)


def send_reminders() -> None:
    for study in Study.objects.filter(stage__in=[Stage.STEP1_OPEN, Stage.STEP2_OPEN]).select_related("plan"):
        deadline = get_deadline(study)
        days = next(
            (days for days in DAYS_BEFORE if deadline and (deadline - timezone.localdate()).days <= days),
            None,
        )
        if deadline is None or days is None:
            continue
        recipients = study.members.filter(
            team__in=list_teams_without_lock(study, study.open_step),
            role=Role.INVESTIGATOR,
            left_at=None,
            user__is_active=True,
        )
        for member in recipients.select_related("invitation"):
            if is_backing_off(member.invitation.email):
                continue
            reminder, created = Reminder.objects.get_or_create(member=member, due=deadline, days_before=days)
            if not created:
                continue
            body = f"Your team has a task that is due on {deadline:%Y-%m-%d}.\n\n{settings.SITE_URL}/studies/{study.id}/\n"
            if not send_email("A StudyVault deadline", body, member.invitation.email):
                reminder.delete()
