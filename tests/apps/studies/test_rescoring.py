"""After an upgrade, results from the earlier scoring method are compared with the current one, and scored again."""

from unittest import mock

import pytest
from django.core import mail

from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies import analyses
from studyvault.apps.studies.actions import retries, scoring
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import MethodComparison, Read, Stage
from studyvault.apps.studies.presenters import method_notices, status
from studyvault.apps.studies.selectors import results
from studyvault.apps.studies.tasks import comparisons
from studyvault.evaluation import blind_safe_summary
from tests.support.api import assert_ok, create_api_client
from tests.support.bundles import withdraw_specimens
from tests.support.earlier_method import WRONG_AUC, advance_with_earlier_method, use_earlier_method
from tests.support.refusals import raises_refusal
from tests.support.studies import read_main_result


def upgrade_method_at_stage(world, stage, changed_steps=(1,)):
    advance_with_earlier_method(world.skip_to(Stage.STEP1_OPEN), stage, changed_steps)
    comparisons.start_comparisons()
    world.run_jobs()


def rescore_study(world):
    runs = scoring.rescore_results(**world.get_action_kwargs(world.statistician))
    world.run_jobs()
    return runs


def get_main_versions(world):
    return [run.method_version for run in analyses.list_main_results(world.study)]


def get_rescoring_tasks(world):
    tasks = status.list_user_tasks(Viewer(world.statistician, world.study.id))
    return [task.text for task in tasks if task.page == "rescore"]


def dump_sections(sections):
    return "\n".join(section.model_dump_json() for section in sections)


@pytest.mark.long
def test_a_closed_study_is_compared_and_scored_again_beside_the_old_results(world, client):
    upgrade_method_at_stage(world, Stage.CLOSED)
    old_runs, summary = analyses.list_main_results(world.study), results.read_summary(world.bea, world.study)
    public_count = Entry.objects.filter(chain="public").count()
    assert get_rescoring_tasks(world) == ["Review 1 result that the new scoring method would change"]
    api = create_api_client(world.statistician, world.study)
    changes = [run["changes"] for run in assert_ok(api.get("rescoring"))["results"]]
    assert f"AUC changes from {WRONG_AUC}" in changes[0][-1] and changes[1:] == [[], []]

    client.force_login(world.statistician)
    base_url = f"/studies/{world.study.id}/"
    for path in ("results/rescore/", f"results/{old_runs[0].id}/"):
        assert f"AUC changes from {WRONG_AUC}" in client.get(base_url + path).text
    assert client.post(base_url + "results/rescore/").status_code == 302
    assert analyses.list_main_results(world.study) == old_runs
    assert len(assert_ok(api.post("rescoring"))) == 3
    world.run_jobs()

    new_runs = analyses.list_main_results(world.study)
    assert [run.original for run in new_runs] == old_runs and get_main_versions(world) == [2, 2, 2]
    listed = [(run["method_version"], run["main"]) for run in assert_ok(api.get("results"))["items"]]
    assert listed == [(1, False), (2, True)] * 3
    for run in (old_runs[0], new_runs[0]):
        assert f"AUC changes from {WRONG_AUC}" in client.get(f"{base_url}results/{run.id}/").text
        download = client.get(f"{base_url}files/{run.file_id}/")
        assert f"-method-{run.method_version}" in download["Content-Disposition"]
    assert get_rescoring_tasks(world) == [] and api.post("rescoring").status_code == 409
    assert results.read_summary(world.bea, world.study) == summary
    assert Entry.objects.filter(chain="public").count() == public_count
    notice = dump_sections(method_notices.describe_released_summary(world.bea, world.study))
    assert "released under version 1" in notice

    sections = {
        section.title: section for section in compose_report(Viewer(world.statistician, world.study.id))[1]
    }
    assert "has results from version 1" in dump_sections([sections["Methods"]])
    assert "changes from" in dump_sections([sections["Planned results. Step 1 results (method version 2)"]])
    assert str(WRONG_AUC) in dump_sections([sections["Step 1: accuracy (method version 1)"]])
    assert str(WRONG_AUC) not in dump_sections([sections["Step 1: accuracy (method version 2)"]])


def test_the_periodic_task_compares_and_mails_once_and_stores_no_result(world):
    upgrade_method_at_stage(world, Stage.STEP1_CLOSED)
    comparisons.start_comparisons()
    assert (MethodComparison.objects.count(), world.study.results.count()) == (1, 1)
    recipients = [message.to for message in mail.outbox if "scoring method" in message.subject]
    assert recipients == [[world.statistician.email]]


def test_the_overview_opens_nothing_for_a_statistician_who_has_seen_no_result(world):
    upgrade_method_at_stage(world, Stage.STEP1_CLOSED)
    assert get_rescoring_tasks(world) == ["Review 1 result from an earlier scoring method"]
    assert not Read.objects.filter(file__kind__in=["method_changes", "result"]).exists()


@pytest.mark.parametrize("changed_steps", [(), (1,)])
@pytest.mark.long
def test_a_release_prepared_before_the_upgrade_is_not_signed(world, changed_steps):
    with use_earlier_method(changed_steps):
        world.skip_to(Stage.STEP1_OPEN).advance_to(Stage.STEP2_CLOSED).respond_to_findings()
        proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
        world.run_jobs()
    with raises_refusal("transition_blocked") as caught:
        world.advance_stage()
    failure = caught.value.values["failures"][0]
    assert "Step 1" in failure and "version 1" in failure
    rescore_study(world)
    with raises_refusal("proposal_stale"):
        world.approve_proposal(proposal)
    assert_ok(create_api_client(world.coordinator, world.study).post(f"proposals/{proposal.id}/withdraw"))
    world.advance_stage()
    text = dump_sections(method_notices.describe_released_summary(world.bea, world.study))
    assert "Alpha" in text and "version 1" not in text
    current_results = [read_main_result(world, step) for step in (1, 2)]
    assert results.read_summary(world.bea, world.study) == blind_safe_summary(current_results)


@pytest.mark.long
def test_step_3_waits_for_the_results_to_be_scored_again(world):
    upgrade_method_at_stage(world, Stage.RESULTS_RELEASED, changed_steps=())
    assert get_rescoring_tasks(world) == ["Review 2 results from an earlier scoring method"]
    with raises_refusal("transition_blocked") as caught:
        world.advance_stage()
    failure = caught.value.values["failures"][0]
    assert "Step 1" in failure and "version 1" in failure
    rescore_study(world)
    assert world.advance_to(Stage.STEP3).study.stage == Stage.STEP3


def test_a_request_that_lacks_a_later_setting_is_not_started_twice(world):
    upgrade_method_at_stage(world, Stage.STEP1_CLOSED)
    run = world.study.results.get()
    del run.request["plan"]["step1_alpha_share"]
    run.save()
    world.advance_to(Stage.STEP2_CLOSED)
    assert world.study.results.count() == 2 and get_main_versions(world) == [1, 2]
    rescore_study(world)
    world.advance_to(Stage.RESULTS_RELEASED)
    assert world.study.results.count() == 3 and get_main_versions(world) == [2, 2]


def test_an_unplanned_analysis_uses_the_current_method_though_the_earlier_one_has_answered_it(world):
    with use_earlier_method():
        world.skip_to(Stage.STEP1_OPEN).advance_to(Stage.STEP1_CLOSED)
        arguments = world.get_action_kwargs(world.statistician) | {
            "step": 1,
            "plan": world.study.plan.settings,
        }
        old_run = scoring.explore_step(**arguments)
        world.run_jobs()
    new_run = scoring.explore_step(**arguments)
    assert new_run.original == old_run and scoring.explore_step(**arguments) == new_run


def test_results_on_a_manifest_with_a_withdrawn_subject_are_not_scored_again(world):
    with use_earlier_method():
        withdraw_specimens(world.skip_to(Stage.STEP1_OPEN).advance_to(Stage.STEP1_CLOSED), "SRC-0003")
    comparisons.start_comparisons()
    assert [comparison.result.manifest.number for comparison in MethodComparison.objects.all()] == [2]
    assert [run.manifest.number for run in rescore_study(world)] == [2]


@pytest.mark.long
def test_failed_jobs_leave_the_old_results_and_are_retried_in_a_closed_study(world):
    advance_with_earlier_method(world.skip_to(Stage.STEP1_OPEN), Stage.CLOSED)
    with mock.patch("studyvault.apps.studies.tasks.results.compute_results", side_effect=ValueError):
        comparisons.start_comparisons()
        world.run_jobs()
        assert get_rescoring_tasks(world) == ["Review 3 results from an earlier scoring method"]
        rescore_study(world)
    assert get_main_versions(world) == [1, 1, 1]
    failed_jobs = list(Job.objects.filter(state=Job.State.FAILED))
    for job in failed_jobs:
        retries.retry_job(**world.get_action_kwargs(world.statistician), job=job)
    world.run_jobs()
    assert len(failed_jobs) == 6 and get_main_versions(world) == [2, 2, 2]


def test_only_the_statistician_scores_again(world):
    for user in (world.coordinator, world.ada):
        with raises_refusal("role_required"):
            scoring.rescore_results(**world.get_action_kwargs(user))
