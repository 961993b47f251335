from types import SimpleNamespace

import pytest

from studyvault.apps.studies.actions.changes.amendment import propose_plan
from studyvault.apps.studies.actions.changes.disclosure import propose_disclosure
from studyvault.apps.studies.actions.scoring import explore_step
from studyvault.apps.studies.models import Stage
from studyvault.demo.exports import export_full_bundle
from studyvault.tables import write_csv
from tests.support.bundles import amend_manifest, export_bundle
from tests.support.studies import admit_member, get_member
from tests.support.world import MODEL, World

_bundles = SimpleNamespace()


@pytest.fixture
def bundles(db):
    """The bundles of one study that uses every kind of change. They are built once, since they need no database."""
    if not vars(_bundles):
        world = World.build().advance_to(Stage.STEP1_OPEN, models_per_team=2)
        lock = world.lock_default_model(world.ada)
        world.lock_default_model(world.alan, outside_knowledge="I know one donor")
        world.advance_to(Stage.STEP2_OPEN)
        staff, statistician = (
            world.get_action_kwargs(world.coordinator),
            world.get_action_kwargs(world.statistician),
        )
        world.approve_proposal(
            propose_disclosure(
                **staff, member=get_member(world, world.bea), specimens=["SRC-0003"], reason="Safety"
            )
        )
        admit_member(world, "Ben", team=world.beta)
        case = world.rows["SRC-0003"]["status"] == "malignant"
        flipped = {"status": "healthy", "group": "general"} if case else {"status": "malignant", "days": 90}
        amend_manifest(world, world.rows | {"SRC-0003": world.rows["SRC-0003"] | flipped | {"age": 80}})
        plan = world.study.plan.settings.model_copy(update={"target_specificity": 0.9})
        world.approve_proposal(propose_plan(**statistician, plan=plan, reason="Second thoughts"))
        explore_step(**statistician, step=1, plan=plan.model_copy(update={"level": 0.9}))
        world.advance_to(Stage.STEP3)
        world.unblind_user(world.alan)
        rows = [[code, 2 * n, n] for n, code in enumerate(world.read_release(world.alan).text("code"))]
        world.lock_predictions(world.alan, MODEL, write_csv(["code", "score", "m"], rows))
        world.advance_to(Stage.CLOSED)
        people = {"blind": world.ada, "unblinded": world.alan, "coordinator": world.coordinator}
        bundles = {name: export_bundle(world, user) for name, user in people.items()}
        vars(_bundles).update(bundles, full=export_full_bundle(world.study), receipt=lock.entry.receipt)
    return _bundles
