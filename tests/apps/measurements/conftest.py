import pytest

from studyvault.apps.studies.models import Stage


@pytest.fixture
def step1_world(world):
    return world.skip_to(Stage.STEP1_OPEN)
