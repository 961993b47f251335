"""Whether and when a blind person gets an e-mail is the same in twin worlds."""

from contextlib import closing
from itertools import islice

import pytest
from django.core import mail
from django.utils import timezone

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.notifications.tasks import SENTENCES, send_notifications
from studyvault.apps.studies.models import Stage
from studyvault.demo.driver import get_email
from tests.blinding import scenario

BLIND_ADDRESSES = [get_email(name) for name in ("Ada", "Bea", "Ann")]


def record_emails(is_second, recordings, monkeypatch):
    """Return (time, address, subject, body) of each notification. The task runs whenever workers would."""
    emails = []

    def run_jobs_and_notify():
        run_waiting_jobs()
        sent_count = len(mail.outbox)
        send_notifications()
        emails.extend(
            (timezone.now(), *sent.to, sent.subject, sent.body) for sent in mail.outbox[sent_count:]
        )

    monkeypatch.setattr(scenario, "run_waiting_jobs", run_jobs_and_notify)
    binary = scenario.list_scenarios()[0]
    with closing(
        scenario.run_scenario(binary, is_second=is_second, recordings=recordings, core_only=True)
    ) as worlds:
        # Every amendment and emergency unblinding is in these stages. `test_twins` compares later e-mails.
        for world in islice(worlds, Stage.STEP2_OPEN + 1):
            if is_second:
                # Stands for a job of the study that fails because of the hidden outcomes.
                job_id = f"{world.study.stage:020}"
                Job.objects.create(id=job_id, kind="scan", study_id=world.study.id, state="failed", attempt=1)
    return emails


@pytest.mark.long
def test_blind_people_get_the_same_emails_at_the_same_times(db, monkeypatch):
    recordings = {}
    first, second = (record_emails(is_second, recordings, monkeypatch) for is_second in (False, True))
    blind_first, blind_second = (
        [email for email in emails if email[1] in BLIND_ADDRESSES] for emails in (first, second)
    )
    assert blind_first == blind_second
    assert first != second
    bodies = "".join(body for *_, body in blind_first)
    assert all(SENTENCES[kind] in bodies for kind in ("signature", "release", "correction"))
