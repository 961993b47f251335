from datetime import timedelta

from django.core.cache import cache
from django.utils import timezone

from studyvault.apps.accounts.models import Invitation
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.tasks import reminders
from tests.support.mail import REFUSED_DOMAIN


def test_reminders_are_sent_once_to_teams_that_have_not_locked(world, mailoutbox, monkeypatch):
    today = timezone.localdate()
    world.advance_to(Stage.STEP1_OPEN, step1_deadline=today + timedelta(days=10)).lock_default_model(
        world.ada
    )
    counts = []
    for days in (0, 3, 4, 9, 11, 30):
        monkeypatch.setattr(timezone, "localdate", lambda days=days: today + timedelta(days=days))
        reminders.send_reminders()
        counts.append(len(mailoutbox))
    assert counts == [0, 1, 1, 2, 3, 3]
    assert {message.to[0] for message in mailoutbox} == {world.bea.email}
    assert not any(word in mailoutbox[0].message().as_string() for word in ("Test study", "Beta", "Alpha"))


def test_a_refused_mailbox_stops_no_other_reminder_and_is_retried_later(world, smtp_server):
    world.advance_to(Stage.STEP1_OPEN, step1_deadline=timezone.localdate())
    Invitation.objects.filter(email=world.ada.email).update(email=f"ada@{REFUSED_DOMAIN}")
    reminders.send_reminders()
    reminders.send_reminders()
    assert [message["To"] for message in smtp_server.messages] == [world.alan.email, world.bea.email]
    assert smtp_server.refusal_count == 1
    cache.clear()
    reminders.send_reminders()
    assert (smtp_server.refusal_count, len(smtp_server.messages)) == (2, 2)
