"""Fair order, and overflow workers' share of a queue."""

from datetime import timedelta

import pytest
from django.utils import timezone

from studyvault.apps.jobs import runner, scheduling
from studyvault.apps.jobs.models import Job

pytestmark = pytest.mark.django_db


def create_jobs(names, kind="workbench_run"):
    """A name such as "Ax1" is a study, an owner and a number. The jobs were created a minute ago, in this order."""
    start = timezone.now() - timedelta(minutes=1)
    for index, name in enumerate(names.split()):
        created_at = start + timedelta(seconds=index)
        Job.objects.create(id=name, kind=kind, study_id=name[0], owner_id=name[1], created_at=created_at)


def test_studies_take_turns_and_so_do_the_people_of_a_study():
    create_jobs("Ax1 Ax2 Ax3 Ay1 Bz1 Bz2")
    create_jobs("Cw1", kind="check_manifest")
    claimed_ids = []
    while job := runner.claim_first_job(scheduling.list_jobs_in_fair_order(["long"])):
        claimed_ids.append(job.id)
    assert claimed_ids == ["Ax1", "Bz1", "Ay1", "Bz2", "Ax2", "Ax3"]


def test_no_person_or_study_can_occupy_every_process():
    def start_slow_job(job_id):
        started_at = timezone.now() - scheduling.OVERFLOW_DELAYS["long"]
        Job.objects.filter(id=job_id).update(state="running", started_at=started_at)

    def list_overflow_ids():
        return [job.id for job in scheduling.list_overflow_jobs("long")]

    create_jobs("Ax1 Ax2 Bx1")
    start_slow_job("Ax1")
    assert not scheduling.needs_overflow_worker("long")
    create_jobs("Ay1 Az1")
    assert scheduling.needs_overflow_worker("long") and list_overflow_ids() == ["Ay1", "Az1"]
    assert not scheduling.needs_overflow_worker("quick")
    start_slow_job("Ay1")
    create_jobs("Cw1")
    assert list_overflow_ids() == ["Cw1"]
    Job.objects.filter(id="Ay1").update(started_at=timezone.now() + timedelta(hours=1))
    assert not scheduling.needs_overflow_worker("long")
