"""Helpers that take a workbench run to a scored lock, through the app's actions."""

from collections.abc import Sequence
from typing import Any

from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.models import Job
from studyvault.apps.studies import analyses, gate
from studyvault.apps.studies.actions import locks
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Draft, Lock
from studyvault.apps.studies.selectors import drafts, statements
from studyvault.apps.workbench import actions, selectors
from studyvault.apps.workbench.documents import Setup
from studyvault.apps.workbench.models import Run
from studyvault.demo.driver import sign_statement
from studyvault.discovery.recipe import Recipe
from studyvault.evaluation import Results
from studyvault.tables import write_csv
from tests.support.world import World

QUICK_RECIPE = {"folds": 3, "resamples": 4}


def build_marker_table(world: World, names: Sequence[str] = ("m", "score", "=1+1")) -> bytes:
    """Return a CSV keyed by source ID. Only the first of `names` is related to the outcome."""
    rows = [
        [tube, row["m"], *((index * step) % 17 + 1.001 for step in range(3, 2 + len(names)))]
        for index, (tube, row) in enumerate(world.rows.items())
    ]
    return write_csv(["tube", *names], rows)


def start_run(
    world: World,
    user: User,
    source: str | None = None,
    name: str = "A run",
    batch: str | None = None,
    **recipe: Any,
) -> Run:
    if source is None:
        viewer = Viewer(user, world.study.id)
        source = selectors.list_measurement_sources(viewer, selectors.get_training_release(viewer).step)[0].id
    defaults = QUICK_RECIPE | ({"repeats": 1} if world.study.plan.settings.outcome == "binary" else {})
    setup = Setup(name=name, source=source, batch=batch)
    return actions.start_run(**world.get_action_kwargs(user), setup=setup, recipe=Recipe(**defaults | recipe))


def complete_run(world: World, user: User, *args: Any, **kwargs: Any) -> Run:
    run = start_run(world, user, *args, **kwargs)
    world.run_jobs()
    run.refresh_from_db()
    assert run.files, read_job_error(user, run.job)
    return run


def create_draft(world: World, user: User, run: Run, **kwargs: Any) -> Draft:
    application = actions.apply_run(**world.get_action_kwargs(user), run=run, **kwargs)
    world.run_jobs()
    application.refresh_from_db()
    assert application.draft, read_job_error(user, application.job)
    assert application.draft.passed, drafts.read_draft(user, world.study, application.draft)[1].problems
    return application.draft


def read_job_error(user: User, job: Job) -> str:
    return gate.read_file(user, job.error, "test").decode()


def lock_draft(world: World, user: User, draft: Draft) -> Lock:
    action_kwargs = world.get_action_kwargs(user) | {"draft": draft}
    return locks.sign_lock(
        **action_kwargs, signature=sign_statement(statements.build_lock_statement(**action_kwargs))
    )


def get_scored_model(world: World, name: str) -> Any:
    """Return the model called `name` from the last step's results."""
    result = analyses.list_main_results(world.study)[-1]
    return next(
        model
        for model in gate.load_document(Results, world.statistician, result.file, "test").models
        if model.name == name
    )
