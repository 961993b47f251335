import pytest

from studyvault.apps.studies.models import Stage
from tests.support.tranches import TRANCHE_PLAN, lock_tranche


@pytest.mark.long
def test_a_size_and_a_look_from_the_command_line(world, run_command):
    size_command = (
        "size cutoff --least-sensitivity 0.5 --hoped-sensitivity 0.75 --least-specificity 0.6 "
        "--hoped-specificity 0.8 --training-fraction {} --tranche-fractions 0.5"
    )
    assert "if it is useless" in run_command(world.statistician, size_command.format(0.5))
    size_id = world.study.sizings.get().id
    assert "but not both" in run_command(world.statistician, f"size use {size_id}", 2)

    world.advance_to(Stage.STEP1_OPEN, **TRANCHE_PLAN)
    lock_tranche(world, world.ada)
    assert "Not yet locked: Beta" in run_command(world.coordinator, "tranches look", 2)
    assert "planned information" not in run_command(world.coordinator, "tranches look --absent Beta Silent")
    assert "planned information" in run_command(world.statistician, "countersign")
    decisions = run_command(world.ada, "tranches show --json")["decisions"]
    assert decisions == {world.alpha.id: ["continue"], world.beta.id: ["absent"]}
    assert "upper 97.50%" in run_command(world.statistician, "tranches figures")
    assert "not open to you" in run_command(world.coordinator, "tranches figures", 2)
