"""The pages and the API show the same scans and jobs to each person."""

from django.urls import reverse

from studyvault.apps.jobs.models import Job
from studyvault.apps.scans import actions
from studyvault.apps.scans.documents import ScanRequest
from studyvault.apps.studies.models import Stage
from tests.support.api import assert_ok, create_api_client
from tests.support.measurements import list_sets
from tests.support.scans import get_viewer


def get_visibility(world, client, user, scan):
    """Return whether `user` sees the scan and whether they see its job, after asserting that page and API agree."""
    client.force_login(user)
    page = client.get(reverse("study:scan", args=[world.study.id, scan.id]))
    job_url = reverse("study:job", args=[world.study.id, scan.job_id])
    api_client = create_api_client(user, world.study)
    response = api_client.get(f"scans/{scan.id}")
    visibility = response.status_code == 200, response.json().get("job") is not None
    assert (page.status_code == 200, job_url in page.text) == visibility

    rows = client.get(reverse("study:scans", args=[world.study.id])).context["rows"]
    lines = assert_ok(api_client.get("scans"))["items"]
    assert [(row.scan.id, row.state, row.job is not None) for row in rows] == [
        (line["id"], line["state"], line["job"] is not None) for line in lines
    ]
    return visibility


def test_a_blind_statistician_follows_the_job_of_a_failed_scan_and_stays_blind(world, client):
    world.sign_plan()
    scan = world.study.scans.get()
    world.study.scans.update(files={})
    for state in (Job.State.WAITING, Job.State.FAILED):
        Job.objects.filter(id=scan.job_id).update(state=state)
        assert get_visibility(world, client, world.statistician, scan) == (True, True)
        assert get_visibility(world, client, world.coordinator, scan) == (True, True)
        assert get_visibility(world, client, world.ada, scan) == (False, False)
    assert get_viewer(world, world.statistician).is_blind_statistician


def test_only_its_author_follows_the_job_of_a_teams_scan(biased_world, client):
    world = biased_world.advance_to(Stage.STEP2_OPEN)
    request = ScanRequest(set_id=list_sets(world, world.ada)[0].id)
    scan = actions.request_scan(**world.get_action_kwargs(world.ada), request=request)
    assert get_visibility(world, client, world.ada, scan) == (True, True)
    assert get_visibility(world, client, world.alan, scan) == (True, False)
    for user in (world.bea, world.statistician, world.coordinator):
        assert get_visibility(world, client, user, scan) == (False, False)
