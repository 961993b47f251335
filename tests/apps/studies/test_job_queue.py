"""Cancelling and dismissing jobs, on pages, through the API and from the CLI."""

from django.utils import timezone

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.actions import jobs, scoring
from studyvault.apps.studies.actions.retries import retry_job
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors.queue import list_administered_jobs
from studyvault.demo.driver import get_administrator
from tests.support.api import assert_ok, create_api_client
from tests.support.commands import run_command  # noqa: F401
from tests.support.html_forms import create_client, find_form, open_form
from tests.support.refusals import raises_refusal


def create_running_job(world, **fields):
    defaults = {"kind": "workbench_run", "owner_id": world.ada.id, "state": "running", "progress": 0.4321}
    return Job.objects.create(study_id=world.study.id, started_at=timezone.now(), **defaults | fields)


def get_page_text(world, user, path=""):
    return create_client(user).get(f"/studies/{world.study.id}/{path}").text


def test_staff_cancel_a_job_without_seeing_it_and_its_owner_dismisses_the_notice(world):
    job = create_running_job(world)
    queue_page = get_page_text(world, world.coordinator, "jobs/")
    assert "Workbench run" in queue_page and world.ada.name in queue_page
    coordinator = create_api_client(world.coordinator, world.study)
    (row,) = assert_ok(coordinator.get("queue"))["items"]
    assert row["cancellable"] and "0.4321" not in f"{row}{queue_page}"
    assert coordinator.get(f"jobs/{job.id}").status_code == 404
    for other_investigator in (world.alan, world.bea):
        api = create_api_client(other_investigator, world.study)
        assert assert_ok(api.get("queue"))["items"] == []
        assert api.post(f"jobs/{job.id}/cancel").status_code == 404

    open_form(world.coordinator, world.study, "jobs/", "Cancel").submit()
    assert assert_ok(coordinator.post(f"jobs/{job.id}/cancel"))["state"] == "cancelled"
    assert Entry.objects.get(event="job.cancelled").actor_id == world.coordinator.id
    assert "“Workbench run” was cancelled" in get_page_text(world, world.ada)
    assert "administrator cancelled it" in get_page_text(world, world.ada, f"jobs/{job.id}/")

    open_form(world.ada, world.study, f"jobs/{job.id}/", "Dismiss").submit()
    assert "Workbench run" not in get_page_text(world, world.ada)
    assert "cancelled, and dismissed" in get_page_text(world, world.ada, "jobs/")


def test_the_administrator_cancels_in_any_study_where_they_are_no_investigator(world):
    job = create_running_job(world)
    find_form(create_client(get_administrator()).get("/jobs/"), "Cancel").submit()
    job.refresh_from_db()
    assert (job.state, job.interruption) == ("cancelled", "staff")
    world.bea.is_site_admin = True
    assert not list_administered_jobs(world.bea).exists()


def test_an_unplanned_analysis_can_be_cancelled_and_retried_but_a_planned_one_cannot_be_cancelled(world):
    study = world.skip_to(Stage.STEP1_CLOSED).study
    kwargs = world.get_action_kwargs(world.statistician)
    with raises_refusal("job_required"):
        jobs.cancel_job(**kwargs, job=study.results.get().job)
    result = scoring.explore_step(**kwargs, step=1, plan=study.signed_plan)
    jobs.cancel_job(**kwargs, job=result.job)
    run_waiting_jobs()
    assert study.results.get(id=result.id).file is None
    retry_job(**kwargs, job=result.job)
    run_waiting_jobs()
    assert study.results.get(id=result.id).file is not None


def test_commands_list_cancel_and_dismiss_jobs(world, run_command):  # noqa: F811
    first_job, second_job = create_running_job(world), create_running_job(world)
    assert world.ada.name in run_command(world.statistician, "jobs --queue")
    (row,) = run_command(world.statistician, f"jobs --cancel {first_job.id} --json")
    assert row["id"] == second_job.id
    assert run_command(get_administrator(), f"admin jobs --cancel {second_job.id} --json") == []
    create_running_job(world, kind="sample", state="failed", interruption="timeout")
    output = run_command(world.ada, f"jobs --dismiss {first_job.id}")
    assert first_job.id not in output and second_job.id in output
    assert "Sampling from a cohort" in output and "longer than this site allows" in output
