"""A simulated study of mass spectra, with two real markers and a planted bias. No value here is real."""

from collections.abc import Callable
from functools import partial

import numpy as np

from analysis.spectra.simulation import simulate_spectra
from studyvault.apps.measurements import actions, selectors
from studyvault.apps.measurements.actions import propose_sharing
from studyvault.apps.measurements.documents import UploadRequest, UploadSettings
from studyvault.apps.measurements.models import Upload
from studyvault.apps.studies.models import Study
from studyvault.demo.driver import StudyDriver
from studyvault.errors import BadInput
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.tables import write_csv
from studyvault.tables.writers import Cell

NAME = "Simulated spectra with a planted bias: your turn"
SPECIMEN_COUNT, POINT_COUNT, LOW_MASS_POINT_COUNT, PEAK_COUNT = 120, 1_500, 440, 25
MAPPING = Mapping(
    source_id="serum", outcome="status", case=["cancer"], columns=[MappedColumn(name="age", release="step2")]
)
READING = UploadSettings(title="Serum spectra", batch_column="plate", run_order_column="run")


def build_spectra_study(log: Callable[[str], None]) -> Study:
    """Build the study up to Step 2, where its team has the spectra and the training outcomes."""
    log("Building a simulated study of spectra, which waits in Step 2 for Team A...")
    manifest, spectra = simulate_study_data()
    driver = StudyDriver.create(NAME)
    driver.supply_manifest(manifest, MAPPING)
    driver.add_team("Team A", "Investigator A")
    driver.sign_plan(step1=False, assay_type="protein_spectra")
    driver.advance_stage()
    upload = upload_measurements(driver, UploadRequest(file_name="spectra.csv", reading=READING), spectra)
    driver.approve_proposal(propose_sharing(**driver.get_action_kwargs(driver.coordinator), upload=upload))
    return driver.study


def upload_measurements(driver: StudyDriver, request: UploadRequest, content: bytes) -> Upload:
    action_kwargs = driver.get_action_kwargs(driver.coordinator)
    upload = actions.upload_measurements(**action_kwargs, request=request, content=content)
    driver.run_jobs()
    upload.refresh_from_db()
    _, check, _ = selectors.load_upload_details(**action_kwargs, upload=upload)
    if check and check.problems:
        raise BadInput(check.problems)
    return upload


def simulate_study_data() -> tuple[bytes, bytes]:
    """Return the manifest and spectra as CSV. Most cases are on the later plates, whose matrix peaks differ."""
    rng = np.random.default_rng(2003)
    case = rng.permutation(SPECIMEN_COUNT) < SPECIMEN_COUNT // 2
    run = np.argsort(np.argsort(rng.normal(2.0 * case))) + 1
    plate = (run - 1) * 4 // SPECIMEN_COUNT + 1
    simulate = partial(simulate_spectra, SPECIMEN_COUNT, points=POINT_COUNT, peaks=PEAK_COUNT, width=8, rng=1)
    # The real markers are two of the tallest peaks: one rises in cases, and one falls.
    abundance = np.ones((SPECIMEN_COUNT, PEAK_COUNT))
    abundance[:, np.argsort(simulate().snr.mean(axis=0))[-3:-1]] += np.outer(case, [0.9, -0.5])
    simulation = simulate(abundance=abundance)

    # Below the proteins lie the chemical matrix and noise, on the same steps of flight time.
    times = np.sqrt(simulation.mz)
    low = (times[0] - (times[1] - times[0]) * np.arange(1, LOW_MASS_POINT_COUNT + 1)[::-1]) ** 2
    matrix = sum(np.exp(-0.5 * ((low - mass) / 4) ** 2) for mass in (260, 380, 445))
    level = simulation.baselines[:, :1]
    noise = level + simulation.noise[:, :1] * rng.standard_normal((SPECIMEN_COUNT, len(low)))
    noise += level * np.outer(0.25 * 2.0**plate, matrix)

    ids = [f"SIM-{number:04}" for number in range(1, SPECIMEN_COUNT + 1)]
    status = np.where(case, "cancer", "no cancer").tolist()
    manifest = write_csv(
        ["serum", "status", "age"],
        zip(ids, status, rng.integers(50, 75, SPECIMEN_COUNT).tolist(), strict=True),
    )
    header = ["serum", "plate", "run", *(f"{mz:.3f}" for mz in (*low, *simulation.mz))]
    values = np.hstack([noise, simulation.spectra]).round(1).tolist()
    rows: list[list[Cell]] = [
        [ids[index], f"Plate {plate[index]}", int(run[index]), *values[index]]
        for index in range(SPECIMEN_COUNT)
    ]
    return manifest, write_csv(header, rows)
