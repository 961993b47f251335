"""Who may follow a job."""

from studyvault.apps.jobs.models import Job
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.selectors.jobs import can_follow_job
from studyvault.demo.driver import get_administrator


def create_job(world, **fields):
    return Job.objects.create(**{"study_id": world.study.id, "kind": "score"} | fields)


def list_followers(world, job):
    users = (world.coordinator, world.statistician, world.ada, world.alan, get_administrator())
    return [user for user in users if can_follow_job(Viewer(user, world.study.id), job)]


def test_staff_follow_the_studys_jobs_and_only_its_owner_follows_a_private_job(world):
    assert list_followers(world, create_job(world)) == [world.coordinator, world.statistician]
    assert list_followers(world, create_job(world, owner_id=world.ada.id)) == [world.ada]
    assert list_followers(world, create_job(world, study_id="another")) == []
