"""Races between threads, each with its own connection to a real database. test_races.py runs it in a new process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from django.apps import apps
from django.db import connection

from studyvault.apps.jobs import actions, runner
from studyvault.apps.jobs.models import Job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.operations import integrity, startup
from studyvault.apps.operations.backup import create_backup
from studyvault.apps.studies.actions import locks, proposals
from studyvault.apps.studies.actions.changes.membership import propose_membership
from studyvault.apps.studies.actions.changes.stage import propose_stage
from studyvault.apps.studies.actions.members import renew_invitation
from studyvault.apps.studies.audit import lock_study
from studyvault.apps.studies.models import Role, Stage, Study
from studyvault.apps.studies.selectors import statements
from studyvault.apps.studies.tasks import proposals as proposal_tasks
from studyvault.apps.vault import keys
from studyvault.datadir import keyfiles
from studyvault.demo.driver import accept_invitation, get_administrator, get_email, sign_statement
from studyvault.errors import Refusal
from studyvault.tables import write_csv
from tests.support.world import MODEL, World, simulate_specimens


def run_concurrently(*functions):
    """Return whether each function succeeded. Errors other than refusals, such as deadlocks, propagate."""
    barrier = threading.Barrier(len(functions))

    def run_after_barrier(function):
        connection.ensure_connection()
        barrier.wait()
        try:
            function()
        except Refusal:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run_after_barrier, functions))


def get_action_kwargs(world, user):
    return {"user": user, "study": Study.objects.get(id=world.study.id)}


def prepare_lock_signing(world, user):
    draft = world.check_predictions(
        user, MODEL, write_csv(["code", "score", "m"], world.build_predictions(user))
    )
    kwargs = get_action_kwargs(world, user) | {"draft": draft}
    return partial(
        locks.sign_lock, **kwargs, signature=sign_statement(statements.build_lock_statement(**kwargs))
    )


def propose_and_sign(world, **terms):
    proposal = propose_stage(**world.get_action_kwargs(world.coordinator), **terms)
    world.run_jobs()
    kwargs = world.get_action_kwargs(world.coordinator) | {"proposal": proposal}
    proposals.sign_proposal(**kwargs, signature=sign_statement(statements.build_proposal_statement(**kwargs)))
    return proposal


def prepare_countersigning(world, user, proposal):
    kwargs = get_action_kwargs(world, user) | {"proposal": world.study.proposals.get(id=proposal.id)}
    return partial(
        proposals.countersign_proposal,
        **kwargs,
        signature=sign_statement(statements.build_proposal_statement(**kwargs)),
    )


def race_two_countersignatures(world, second_statistician):
    proposal = propose_and_sign(world)
    assert (
        sum(
            run_concurrently(
                *(
                    prepare_countersigning(world, user, proposal)
                    for user in (world.statistician, second_statistician)
                )
            )
        )
        == 1
    )
    world.study.refresh_from_db()
    assert world.study.stage == Stage.STEP1_OPEN
    assert world.study.releases.count() == world.study.teams.count()


def race_fifty_locks_and_a_backup(world, users, backup_path):
    """Each team has two people, who both try for its one lock."""
    succeeded = run_concurrently(
        *(prepare_lock_signing(world, user) for user in users), partial(create_backup, backup_path)
    )
    assert [succeeded[index] + succeeded[index + 1] for index in range(0, len(users), 2)] == [1] * (
        len(users) // 2
    )
    assert succeeded[-1] and world.study.locks.count() == len(users) // 2


def race_lock_and_step_closing(world):
    lock = prepare_lock_signing(world, world.bea)
    proposal = propose_and_sign(world, absent={team.id: "Late" for team in (world.alpha, world.beta)})
    locked, closed = run_concurrently(lock, prepare_countersigning(world, world.statistician, proposal))
    world.study.refresh_from_db()
    assert locked != closed
    assert (world.beta.locks.exists(), world.study.stage == Stage.STEP1_CLOSED) == (locked, closed)
    if locked:
        proposals.withdraw_proposal(**world.get_action_kwargs(world.coordinator), proposal=proposal)
        closing = propose_and_sign(world, absent={world.alpha.id: "Late"})
        prepare_countersigning(world, world.statistician, closing)()


def race_workers_for_one_job(world):
    job = world.study.results.get().job
    run_concurrently(*[partial(runner.run_job, job.id)] * 4)
    job.refresh_from_db()
    assert (job.state, job.attempt, Entry.objects.filter(event="result.stored").count()) == ("done", 1, 1)


def race_withdrawal_and_its_job(world):
    """The action holds the study's row lock when the job commits, which is the order that could deadlock."""
    proposal, computed = propose_stage(**world.get_action_kwargs(world.coordinator)), threading.Event()
    original_prepare, row_locked = proposal_tasks.prepare_proposal, threading.Event()

    def prepare_with_delay(job, progress):
        commit = original_prepare(job, progress)
        computed.set()
        row_locked.wait()
        return commit

    def withdraw_proposal():
        computed.wait()
        with lock_study(world.study):
            row_locked.set()
            threading.Event().wait(0.3)
            proposals.withdraw_proposal(**world.get_action_kwargs(world.coordinator), proposal=proposal)

    proposal_tasks.prepare_proposal = prepare_with_delay
    assert all(run_concurrently(partial(runner.run_job, proposal.job_id), withdraw_proposal))
    proposal_tasks.prepare_proposal = original_prepare
    assert Job.objects.get(id=proposal.job_id).state == "cancelled"


def main(backup_path):
    for name, key in keys.get_loaded_keys().items():
        keyfiles.get_or_create_key(Path(backup_path).with_name("keys") / f"{name}.key", key)
    actions.send_job = lambda job: None
    startup.prepare_site(migrate=True)
    world = World.build(rows=simulate_specimens(30, 30))
    for number in range(25):
        world.add_team(f"Team {number}", f"First {number}", f"Second {number}")
    members = world.study.members.filter(team__name__startswith="Team ").order_by("team__prefix")
    world.sign_plan(resamples=200, require_registration=False, comparisons=[])
    membership_proposal = propose_membership(
        **world.get_action_kwargs(world.coordinator),
        reason="Cover",
        email=get_email("Stella"),
        role=Role.STATISTICIAN,
    )
    world.approve_proposal(membership_proposal)
    link = renew_invitation(
        **get_action_kwargs(world, get_administrator()), member=world.study.members.get(user=None)
    )
    race_two_countersignatures(world, accept_invitation(link, "Stella"))
    race_fifty_locks_and_a_backup(world, [member.user for member in members], Path(backup_path))
    race_lock_and_step_closing(world)
    race_workers_for_one_job(world)
    race_withdrawal_and_its_job(world)
    assert not [
        *integrity.find_record_problems(apps),
        *integrity.find_file_problems(integrity.list_sealed_files(apps)),
    ]
