"""Runs one study from an empty site to its close, with every app's steps."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain, count
from pkgutil import resolve_name
from unittest import mock

from django.utils.module_loading import import_string

from studyvault.apps.jobs.models import Job
from studyvault.apps.jobs.registry import PERIODIC_TASKS
from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies import gate
from studyvault.apps.studies.actions import members, plans
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.models import Role, Stage
from studyvault.apps.studies.selectors import design
from studyvault.apps.vault.unseal import unseal_file
from studyvault.demo.driver import StudyDriver, accept_invitation, get_administrator, get_email
from studyvault.records.drafts import Mapping
from studyvault.records.manifest import Identities
from studyvault.records.model import Model
from studyvault.records.release import Split
from tests.blinding import apps
from tests.blinding.determinism import START_TIME, create_deterministic_site
from tests.support.transactions import run_commit_callbacks
from tests.support.world import MAPPING, MODEL, World, simulate_specimens, write_manifest_csv


@dataclass(frozen=True)
class Scenario:
    """`simulate_rows` is like `simulate_specimens`, with a marker `m`. `plan` overrides the default plan.

    `hidden_columns` names the outcome column first, then those that depend on it or are never released.
    """

    name: str
    simulate_rows: Callable[[], dict] = simulate_specimens
    mapping: Mapping = MAPPING
    hidden_columns: tuple[str, ...] = ("status", "days", "group", "CA125")
    plan: dict = field(default_factory=dict)
    model: Model = MODEL


def list_scenarios():
    return [scenario for declarations in apps.list_declarations("SCENARIOS") for scenario in declarations]


class TwinWorld(World):
    """`is_second` is true in the run whose hidden outcomes are permuted."""

    def build_manifest_rows(self, unchanged_ids=()):
        """Return this run's manifest, in which `unchanged_ids` and the first specimen have their true outcomes.

        The second run assigns the other outcomes in order of age, so that only there does the leak check stop a
        column. It also repeats three, since a permutation alone would leave every count unchanged.
        """
        rows, hidden = self.scenario.simulate_rows(), self.scenario.hidden_columns
        if not self.is_second:
            return rows
        source_ids = [source_id for source_id in list(rows)[1:] if source_id not in unchanged_ids]
        donors = sorted(source_ids, key=lambda source_id: str(rows[source_id][hidden[0]]))
        recipients = sorted(source_ids, key=lambda source_id: rows[source_id].get("age", 0))
        return rows | {
            recipient: rows[recipient] | {name: rows[donor][name] for name in hidden}
            for recipient, donor in zip(recipients, donors[:3] + donors[:-3], strict=True)
        }

    def get_training_ids(self):
        """The source IDs of the training part."""
        names = gate.load_document(
            Identities, self.coordinator, self.study.manifest.identities, "test"
        ).source_ids
        return {
            names[name]
            for name in gate.load_document(Split, self.coordinator, self.study.split, "test").specimens
        }

    def get_member(self, user):
        return self.study.members.get(user=user)


def run_scenario(
    scenario,
    *,
    is_second=False,
    recordings=None,
    step_context=ExitStack,
    on_plan_signed=lambda world: None,
    core_only=False,
):
    """Yield the world at the end of each stage. Pass the same `recordings` dictionary to both runs.

    `step_context()` returns a context manager for each step. `on_plan_signed(world)` is called at the only
    moment when a team has yet to register. With `core_only`, no other app's steps run.
    """
    recordings = {} if recordings is None else recordings
    with create_deterministic_site(recordings.setdefault("call_sites", {})) as source, ExitStack() as stack:
        for target in chain.from_iterable(apps.list_declarations("REPLAYED")):
            results = recordings.setdefault(target, [])
            stack.enter_context(
                mock.patch(target, _record_or_replay(resolve_name(target), results, is_second))
            )
        world = _set_up_world(scenario, is_second, source)
        step_indices = count()

        def run_steps(*steps):
            for step in steps:
                source.reseed(f"step {next(step_indices)}")
                source.tick(60)
                with step_context(), run_commit_callbacks():
                    step(world)
                    world.run_jobs()
                world.study.refresh_from_db()
                for job in Job.objects.filter(state=Job.State.FAILED, error__isnull=False):
                    assert job.id in world.expected_job_failures, (
                        f"{step.__qualname__}: {job.kind}: {unseal_file(job.error)[1]}"
                    )

        def list_steps(table, stage):
            modules = apps.list_modules()[: 1 if core_only else None]
            return [step for module in modules for step in getattr(module, table, {}).get(stage, [])]

        for stage in Stage:
            if stage == Stage.STEP1_OPEN:
                run_steps(_sign_plan)
                on_plan_signed(world)
            if stage:
                run_steps(*list_steps("BEFORE", stage), _advance_stage)
            run_steps(*list_steps("STEPS", stage), _run_periodic_tasks, *list_steps("LAST", stage))
            assert world.study.stage == stage
            yield world


def _record_or_replay(function, results, is_second):
    """Wrap `function` to append to `results` in the first run, and to return them in turn in the second."""
    remaining = iter(results)

    def wrapper(*args, **kwargs):
        if is_second:
            return next(remaining)
        results.append(function(*args, **kwargs))
        return results[-1]

    return wrapper


def _set_up_world(scenario, is_second, source):
    def run_jobs():
        run_waiting_jobs()
        source.tick()

    with run_commit_callbacks():
        world = TwinWorld.create("Twin study")
        world.scenario, world.is_second, world.source, world.run_jobs = scenario, is_second, source, run_jobs
        world.rows, world.expected_job_failures = world.build_manifest_rows(), set()
        world.supply_manifest(write_manifest_csv(world.rows), scenario.mapping)
        world.alpha, world.beta = world.add_team("Alpha", "Ada"), world.add_team("Beta", "Bea")
        world.ada, world.bea = world.get_investigator(world.alpha), world.get_investigator(world.beta)
        source.tick()
        staff = world.get_action_kwargs(world.coordinator)
        world.alan, former = (
            accept_invitation(
                members.invite_investigator(**staff, team=world.alpha, email=get_email(name)), name
            )
            for name in ("Alan", "Fred")
        )
        members.remove_investigator(**staff, member=world.get_member(former))
        analyst_fields = {
            "email": get_email("Ann"),
            "role": Role.ANALYST,
            "team": world.alpha,
            "reason": "For Step 3",
        }
        links = world.approve_proposal(
            propose_membership(**world.get_action_kwargs(world.ada), **analyst_fields), world.statistician
        )
        world.other = StudyDriver.create("Another study", staff=("Olga", "Otto"))
        world.people = {
            "coordinator": world.coordinator,
            "statistician": world.statistician,
            "investigator": world.ada,
            "teammate": world.alan,
            "rival": world.bea,
            "analyst": accept_invitation(links[get_email("Ann")], "Ann"),
            "former": former,
            "outsider": world.other.coordinator,
            "administrator": get_administrator(),
            "nobody": None,
        }
        action_kwargs = world.get_action_kwargs(world.statistician)
        plans.save_plan(**action_kwargs, plan=design.get_working_plan(**action_kwargs))
    return world


def _sign_plan(world):
    deadlines = {
        "step1_deadline": START_TIME.date() + timedelta(1),
        "step2_deadline": START_TIME.date() + timedelta(5),
    }
    world.sign_plan(**{"resamples": 200, "models_per_team": 3} | deadlines | world.scenario.plan)


def _advance_stage(world):
    has_leak = world.is_second and world.study.stage < Stage.STEP2_OPEN
    world.advance_stage(reason="Age is known to every lab" if has_leak else "")


def _run_periodic_tasks(world):
    for task_path in PERIODIC_TASKS:
        import_string(task_path)()
