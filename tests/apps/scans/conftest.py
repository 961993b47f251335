import pytest

from studyvault.apps.studies.models import Stage
from tests.support.measurements import share_measurements, simulate_spectra, write_spectra_table


@pytest.fixture
def biased_world(world):
    """Step 1 is open, and the shared spectra tell cases from controls at m/z 300."""
    world.skip_to(Stage.STEP1_OPEN, assay_type="protein_spectra")
    share_measurements(world, write_spectra_table(simulate_spectra(world.rows, bias=2.5)))
    world.scan = world.study.scans.get(share__isnull=False)
    return world
