"""Workbench runs and their applications, by blind investigators and by an unblinded teammate."""

from analysis.spectra.simulation import simulate_spectra
from studyvault.apps.studies.models import Stage
from studyvault.apps.workbench import actions
from studyvault.apps.workbench.models import Application
from studyvault.tables import write_csv
from tests.blinding.rules import INVESTIGATORS, TEAM, allow, get_latest_ids
from tests.support.measurements import upload_measurements
from tests.support.workbench import complete_run, create_draft, start_run


def _get_recipe_options(world):
    return {"top": 2} if world.study.plan.settings.outcome == "survival" else {"most_features": 2}


def build_models(world):
    """On spectra of Alpha's own, which have nothing to do with the outcome, and on the released columns."""
    codes = world.read_release(world.ada).text("code")
    simulation = simulate_spectra(len(codes), points=300, peaks=4, width=4, rng=1)
    rows = [[code, *row] for code, row in zip(codes, simulation.spectra.round(2).tolist(), strict=True)]
    content = write_csv(["code", *(f"{mz:.3f}" for mz in simulation.mz)], rows)
    source = upload_measurements(world, content, world.ada, title="For the workbench").id
    world.run = complete_run(world, world.ada, source, covariates=["age"], **_get_recipe_options(world))
    create_draft(world, world.ada, world.run)
    for person in (world.alan, world.bea):
        complete_run(world, person, "released", **_get_recipe_options(world))
    actions.cancel_run(**world.get_action_kwargs(world.ada), run=start_run(world, world.ada, "released"))


def build_models_in_step_3(world):
    """Ada still has only her training part. Alan has unblinded."""
    complete_run(world, world.ada, "released", **_get_recipe_options(world))
    create_draft(world, world.alan, complete_run(world, world.alan, "released", **_get_recipe_options(world)))


def _list_run_ids(world):
    all_runs = list(world.study.runs.all())
    return [run.id for run in all_runs[:1]] + get_latest_ids(
        all_runs[1:], lambda run: (run.author_id, run.step)
    )


def _list_setups(world, user):
    return [
        {"source": source, "name": "Tried", "seed": 0} for source in ("released", "pooled", "none", "unknown")
    ]


def _build_comparison_requests(world, user):
    return [
        {"query_params": {"run": [first, other]}}
        for first in _list_run_ids(world)[:1]
        for other in _list_run_ids(world)
    ]


ORDER = 80
STEPS = {Stage.STEP2_OPEN: [build_models], Stage.STEP3: [build_models_in_step_3]}
PARAMETERS = {
    "run_id": _list_run_ids,
    "application_id": lambda world: get_latest_ids(
        Application.objects.filter(run__study=world.study), lambda application: application.author_id
    ),
}
BUILDING = allow(INVESTIGATORS, Stage.STEP2_OPEN, Stage.STEP2_OPEN) | allow(
    INVESTIGATORS, Stage.STEP3, Stage.STEP3
)
ALPHA, ADA = allow(TEAM, since=Stage.STEP2_OPEN), allow("investigator", since=Stage.STEP2_OPEN)
ROUTES = {
    "study:workbench": allow(INVESTIGATORS),
    "study:new_run": BUILDING,
    "study:compare_runs": allow(INVESTIGATORS),
    "study:run": ALPHA,
    "study:run_model": ALPHA,
    "study:run_spectra": ALPHA,
    "study:apply_run": ALPHA,
    "study:cancel_run": ADA,
    "study:application": ADA,
    "api:workbench.workbench": BUILDING,
    "api:workbench.start_run": {"GET": allow(INVESTIGATORS), "POST": BUILDING},
    "api:workbench.list_runs": {"GET": allow(INVESTIGATORS), "POST": BUILDING},
    "api:workbench.compare_runs": allow(INVESTIGATORS),
    "api:workbench.run": ALPHA,
    "api:workbench.run_model": ALPHA,
    "api:workbench.run_spectra": ALPHA,
    "api:workbench.apply_run": ALPHA,
    "api:workbench.cancel_run": ADA,
    "api:workbench.application": ADA,
}
REQUESTS = {
    "study:compare_runs": _build_comparison_requests,
    "api:workbench.compare_runs": _build_comparison_requests,
    "study:new_run": lambda world, user: [{"query_params": {"like": run}} for run in _list_run_ids(world)],
    "api:workbench.start_run": lambda world, user: [
        {
            "method": "POST",
            "content_type": "application/json",
            "data": {"setup": setup, "recipe": {"covariates": names}},
        }
        for setup in _list_setups(world, user)
        for names in ([], ["days"])
    ],
}
KINDS = {"workbench": ALPHA}
FIELDS = {
    "workbench.Run": {
        "id": "id study team author basis request files job",
        "time": "created_at",
        "state": "step",
    },
    "workbench.Application": {"id": "id run author source job draft", "time": "created_at"},
}
