from itertools import count

from django.db import connection

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies.models import Stage
from studyvault.tables import write_csv
from tests.support.study_pages import get_page
from tests.support.transactions import roll_back_on_exit
from tests.support.world import MODEL


def test_team_preview_matches_the_teams_pages_without_its_drafts(client, world):
    world.skip_to(Stage.STEP2_OPEN)
    predictions = write_csv(["code", "score", "m"], world.build_predictions(world.ada))
    world.check_predictions(world.ada, MODEL, predictions)
    team_page = get_page(client, world.study, world.ada, "team/")
    preview = get_page(client, world.study, world.coordinator, f"teams/{world.alpha.id}/preview/")
    assert preview.context["releases"] == team_page.context["releases"] != []
    assert preview.context["team_blindness"] == team_page.context["blindness"]
    assert preview.context["tasks"] == get_page(client, world.study, world.ada).context["tasks"]
    assert not any(draft.id in preview.text for draft in world.study.drafts.all())


def test_overview_shows_or_polls_for_a_job_that_ends_between_any_two_queries(client, world):
    world.run_jobs = lambda: None
    world.sign_plan(resamples=200)
    client.force_login(world.coordinator)

    def load_overview(job_end_index):
        """Run the job before query `job_end_index`. Return `(shows_result, polls, query_count)`."""
        query_indices = count()

        def run_job_before_query(execute, *query_args):
            if next(query_indices) == job_end_index:
                run_waiting_jobs()
            return execute(*query_args)

        with roll_back_on_exit(), connection.execute_wrapper(run_job_before_query):
            html = client.get(f"/studies/{world.study.id}/").text
            return "Propose: Open Step 1" in html, "data-poll" in html, next(query_indices)

    shows_result, polls, query_count = load_overview(None)
    assert (shows_result, polls) == (False, True) and load_overview(0)[:2] == (True, False)
    assert [index for index in range(query_count) if not any(load_overview(index)[:2])] == []
