"""Start and cancel runs, and apply their models."""

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import cancel_job, enqueue_job
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.exposure import list_source_file_ids
from studyvault.apps.studies.models import Study
from studyvault.apps.vault.actions import save_sealed_files, seal_file
from studyvault.apps.workbench import selectors, sheets
from studyvault.apps.workbench.documents import FILE_KIND, NO_SOURCE, RunRequest, Setup
from studyvault.apps.workbench.models import Application, Run
from studyvault.discovery.recipe import Recipe
from studyvault.errors import Forbidden, Refusal

# For each user, since all teams share the workers.
MAX_PENDING_RUNS = 5


@action("start_run")
def start_run(*, user: User, study: Study, setup: Setup, recipe: Recipe) -> Run:
    """Queue a fit of `recipe` on the latest release whose outcomes `user` may see."""
    viewer = Viewer(user, study.id)
    release = selectors.get_training_release(viewer)
    assert viewer.team is not None and release.step is not None
    sheet_summary = selectors.read_sheet_summary(user, release.file, "analyse")
    source = selectors.get_source(viewer, release.step, sheet_summary, setup.source)
    recipe = selectors.apply_plan_defaults(study, recipe)
    recipe.check_outcome_type(sheet_summary.outcome)
    sheets.require_columns(sheet_summary.columns, [*recipe.covariates, *filter(None, [setup.batch])])
    if setup.batch and sheet_summary.outcome == "survival":
        raise Refusal(
            "“Batch column” does not apply to a survival outcome.",
            code="option_not_applicable",
            option="batch",
            outcome="survival",
        )
    if source.id == NO_SOURCE and not recipe.covariates:
        raise Refusal("Choose features, covariates or both.", code="no_model_inputs")
    run = Run(study=study, team=viewer.team, author=user, step=release.step, basis=release.file)
    # The settings may reflect anything that the author has seen, so the request carries all their exposures.
    run.request = seal_file(
        RunRequest(setup=setup, recipe=recipe, source_title=source.title),
        study_id=study.id,
        kind=FILE_KIND,
        team_id=viewer.team.id,
        sources=list_source_file_ids(user, study),
    )
    with lock_study(study):
        if selectors.get_training_release(Viewer(user, study.id)) != release:
            raise Refusal("Your release has just changed. Start the run again.", code="release_changed")
        pending_runs = selectors.list_pending_runs(study).filter(author=user)
        if pending_runs.count() >= MAX_PENDING_RUNS:
            raise Refusal(
                f"You have {MAX_PENDING_RUNS} unfinished runs. Wait for one, or cancel one.",
                code="too_many_pending_runs",
                max_count=MAX_PENDING_RUNS,
            )
        save_sealed_files(run.request)
        run.job = enqueue_job("workbench_run", study_id=study.id, subject_id=run.id, owner_id=user.id)
        run.save()
        append_ledger_entry(study, "staff", "run.started", user, {"run": run.id, "team": run.team_id})
    return run


@action("cancel_run")
def cancel_run(*, user: User, study: Study, run: Run) -> None:
    with lock_study(study):
        selectors.require_visible_run(Viewer(user, study.id), run)
        if run.author_id != user.id:
            raise Forbidden("Only the person who started a run can cancel it.", code="not_run_author")
        run.job.refresh_from_db()
        if not run.job.pending:
            raise Refusal("The run has already ended.", code="run_already_ended")
        cancel_job(run.job)
        append_ledger_entry(study, "staff", "run.cancelled", user, {"run": run.id})


@action("apply_run")
def apply_run(*, user: User, study: Study, run: Run, source: str | None = None) -> Application:
    """Queue the job that makes a draft lock from the model of `run`.

    `source` is needed only if the specimens to predict are in a different set of measurements from the run's.
    """
    viewer = Viewer(user, study.id)
    sheet_summary = selectors.read_sheet_summary(
        user, selectors.get_prediction_sheet_id(viewer, run), "analyse"
    )
    run.refresh_from_db()
    selectors.read_model_file(user, run)  # Refuses a run that has no model.
    selected_source = selectors.get_source(
        viewer, run.step, sheet_summary, source or selectors.read_request(user, run).setup.source
    )
    application = Application(run=run, author=user, source=selected_source.id)
    with lock_study(study):
        selectors.get_prediction_sheet_id(
            Viewer(user, study.id), run
        )  # Refuses if the step has since closed.
        application.job = enqueue_job(
            "workbench_apply", study_id=study.id, subject_id=application.id, owner_id=user.id
        )
        application.save()
        append_ledger_entry(study, "staff", "run.applied", user, {"run": run.id, "team": run.team_id})
    return application
