import pytest

from tests.support.scoring import FULL_PLAN, score_study, simulate_zhu_study


@pytest.fixture(scope="session")
def study():
    return simulate_zhu_study()


@pytest.fixture(scope="session")
def steps(study):
    manifest, entrants, training = study
    return [score_study(manifest, *entrants, step=step, training=training, **FULL_PLAN) for step in (1, 2, 3)]
