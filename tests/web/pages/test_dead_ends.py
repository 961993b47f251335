"""Pages say where things stand, and offer only what can be done."""

from studyvault.apps.jobs.actions import cancel_job
from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.models import Stage
from studyvault.records.drafts import DraftRequest
from studyvault.tables import write_csv
from tests.apps.preparation.helpers import approve_layout
from tests.support.study_pages import get_page
from tests.support.world import MODEL, write_manifest_csv


def test_first_step_names_teams_without_plates_and_a_stale_proposal_says_so(client, world):
    world.sign_plan(resamples=200)
    approve_layout(world, world.alpha)
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator))
    world.run_jobs()
    page = get_page(client, world.study, world.coordinator, f"proposals/{proposal.id}/")
    assert "No plates are laid out for Beta," in page.text
    overview = get_page(client, world.study, world.coordinator).text
    assert "Review and sign" in overview and "stale" not in overview

    world.add_team("Gamma")
    assert "stale." in get_page(client, world.study, world.statistician).text
    overview = get_page(client, world.study, world.coordinator).text
    assert "Review and sign" not in overview and "Withdraw your stale proposal" in overview


def test_draft_page_has_a_status_in_every_state(client, world):
    world.skip_to(Stage.STEP1_OPEN)
    run_jobs, world.run_jobs = world.run_jobs, lambda: None
    content = write_csv(["code", "score", "m"], world.build_predictions(world.ada))
    cancelled, checked = (world.check_predictions(world.ada, MODEL, content) for _ in range(2))

    def read_page(user, draft):
        return get_page(client, world.study, user, f"drafts/{draft.id}/").text

    assert "data-poll" in read_page(world.ada, checked)
    assert "Reload" in read_page(world.alan, checked)
    cancel_job(cancelled.job)
    world.run_jobs = run_jobs
    run_jobs()
    for user in (world.ada, world.alan):
        assert "did not finish" in read_page(user, cancelled) and "Upload a corr" in read_page(
            user, cancelled
        )
        assert "Review and lock" in read_page(user, checked)
    world.lock_default_model(world.alan)
    page = read_page(world.ada, checked)
    assert "has locked all that the plan allows" in page and "Review and lock" not in page

    draft = manifests.upload_manifest(
        **world.get_action_kwargs(world.coordinator),
        request=DraftRequest(file_name="second try.csv"),
        content=write_manifest_csv(world.rows),
    )
    run_jobs()
    assert "not in use yet" in get_page(client, world.study, world.coordinator, f"manifest/{draft.id}/").text
