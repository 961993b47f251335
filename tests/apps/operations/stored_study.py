"""A very small simulated study that uses every app."""

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret

from studyvault.apps.bundles.actions import request_bundle
from studyvault.apps.reports.actions import request_report
from studyvault.apps.studies.models import Stage
from studyvault.apps.tokens import actions
from tests.blinding.apps import preparation
from tests.blinding.scenario import Scenario
from tests.support import workbench
from tests.support.measurements import share_measurements
from tests.support.world import World, simulate_specimens


def build_stored_study():
    world = World.build(rows=simulate_specimens(12, 20), name="Simulated study, stored")
    world.scenario = Scenario("stored")
    # A report of a finished study is too large to keep.
    request_report(**world.get_action_kwargs(world.ada))
    world.run_jobs()
    preparation.size_and_sample(world)
    world.sign_plan(resamples=200)
    preparation.lay_out_plates(world)
    world.advance_to(Stage.STEP1_OPEN)
    share_measurements(world, workbench.build_marker_table(world))
    preparation.record_arrivals(world)
    world.advance_to(Stage.STEP2_OPEN)
    run = workbench.complete_run(world, world.ada, most_features=2)
    workbench.lock_draft(world, world.ada, workbench.create_draft(world, world.ada, run))
    world.advance_to(Stage.STEP3).unblind_user(world.alan)
    world.advance_to(Stage.CLOSED)
    request_bundle(**world.get_action_kwargs(world.coordinator), check=True)
    world.run_jobs()
    actions.issue_token(world.bea, world.study.members.get(user=world.bea), "Stored")
    TOTP.activate(world.bea, generate_totp_secret())
    return world
