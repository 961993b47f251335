import pytest

from studyvault.apps.measurements.selectors import load_set
from studyvault.apps.studies.models import Stage
from studyvault.apps.workbench.selectors import is_release_amended
from tests.support.measurements import list_sets, share_measurements
from tests.support.tranches import TRANCHE_PLAN, take_look
from tests.support.workbench import build_marker_table, complete_run, create_draft, lock_draft


@pytest.mark.long
def test_one_run_predicts_each_tranche_of_shared_measurements(world):
    def read_shared_codes(user):
        return set(load_set(user, world.study, list_sets(world, user)[-1].id, "test").keys)

    world.advance_to(Stage.STEP2_OPEN, **TRANCHE_PLAN | {"step1": False, "step2": True, "hoped_auc": 0.61})
    upload = share_measurements(world, build_marker_table(world))
    assert read_shared_codes(world.ada) == set(world.read_release(world.ada).text("code"))
    assert len(read_shared_codes(world.ada)) == 90
    run = complete_run(world, world.ada)
    lock_draft(world, world.ada, create_draft(world, world.ada, run))
    take_look(world, absent={world.beta.id: "No reply"})
    share_measurements(world, upload)
    assert (len(read_shared_codes(world.ada)), len(read_shared_codes(world.bea))) == (120, 90)
    assert not is_release_amended(run)
    source = list_sets(world, world.ada)[-1].id
    assert lock_draft(world, world.ada, create_draft(world, world.ada, run, source=source)).tranche == 2
