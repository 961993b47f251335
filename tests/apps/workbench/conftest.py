from random import Random

import pytest

from studyvault import entropy
from studyvault.apps.studies.models import Stage
from tests.support.measurements import share_measurements
from tests.support.workbench import build_marker_table


@pytest.fixture(autouse=True)
def _seed_entropy(monkeypatch, request):
    """Seed the split and the codes, on which every figure depends."""
    monkeypatch.setattr(entropy, "random_bytes", Random(request.node.name).randbytes)


@pytest.fixture
def study(world):
    """At Step 2, with a shared table of markers."""
    world.skip_to(
        Stage.STEP2_OPEN, step1=False, time_windows=[], primary_control_group=None, target_specificity=0.9
    )
    share_measurements(world, build_marker_table(world))
    return world
