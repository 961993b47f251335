"""A simulated prognostic study of Chen's shape: one training cohort, and two for external validation."""

from collections.abc import Callable, Mapping

import numpy as np

from analysis import internal_validation, risk_bounds
from studyvault.apps.studies.models import Stage, Study
from studyvault.demo.driver import StudyDriver
from studyvault.records import drafts
from studyvault.records.model import Model
from studyvault.records.release import EVENT, PART, TIME
from studyvault.tables import Table, write_csv

NAME = "Simulated lung cancer prognosis: finished"
COHORTS = {"Centre A": 120, "Centre B": 90, "Centre C": 70}
PEAKS = [f"peak_{number}" for number in range(1, 21)]
EFFECTS = [0.6, -0.5, 0.45]
MAPPING = drafts.Mapping(
    source_id="serum",
    outcome="died",
    case=["1"],
    time="months",
    time_unit="months",
    columns=[
        drafts.MappedColumn(name="centre", role="cohort"),
        drafts.MappedColumn(name="LDH", role="comparator"),
    ],
)
PLAN = {
    "split_by": "cohort",
    "training_cohorts": ["Centre A"],
    "horizon": 24,
    "comparator_bounds": [250],
    "minimum_c": 0.6,
}
ESTABLISHED_MODEL = Model(
    name="Single peak",
    description="A simulated published marker: the first peak alone.",
    markers=PEAKS[:1],
    risk_bounds=[0],
    formula=f"score = {PEAKS[0]}",
)

Peaks = Mapping[str, list[float]]


def build_survival_study(log: Callable[[str], None]) -> Study:
    log("Building a simulated survival study, with two external cohorts...")
    manifest, by_serum = simulate_study_data()
    driver = StudyDriver.create(NAME)
    driver.supply_manifest(manifest, MAPPING)
    team = driver.add_team("Team A", "Investigator A")
    investigator = driver.get_investigator(team)
    driver.sign_plan(**PLAN)
    driver.register_model(investigator, ESTABLISHED_MODEL)
    driver.advance_stage()
    peaks = {code: by_serum[serum] for code, serum in driver.get_source_ids(team).items()}
    driver.lock_predictions(
        investigator, ESTABLISHED_MODEL, _write_predictions(peaks, [values[0] for values in peaks.values()])
    )
    driver.advance_stage()
    driver.advance_stage()
    driver.lock_predictions(investigator, *_train_model(driver.read_release(investigator), peaks))
    while driver.study.stage < Stage.STEP3:
        driver.advance_stage()
    driver.unblind_user(investigator)
    driver.advance_stage()
    return driver.study


def simulate_study_data() -> tuple[bytes, Peaks]:
    """Return the manifest as CSV, and each serum's peak values. Three peaks affect survival."""
    rng = np.random.default_rng(2009)
    centres = rng.permutation([name for name, size in COHORTS.items() for _ in range(size)]).tolist()
    size = len(centres)
    peaks = rng.normal(size=(size, len(PEAKS))).round(4)
    risk = peaks[:, : len(EFFECTS)] @ EFFECTS
    death, last_seen = rng.exponential(22 * np.exp(-risk)), rng.uniform(12, 48, size)
    ldh = (230 * np.exp(0.12 * risk + rng.normal(0, 0.25, size))).round()
    sera = [f"SIM-{number:03}" for number in range(size)]
    months, died = np.minimum(death, last_seen).round(1), (death <= last_seen).astype(int)
    rows = list(zip(sera, centres, months.tolist(), died.tolist(), ldh.tolist(), strict=True))
    return write_csv(["serum", "centre", "months", "died", "LDH"], rows), dict(
        zip(sera, peaks.tolist(), strict=True)
    )


def _train_model(release: Table, peaks: Peaks) -> tuple[Model, bytes]:
    """Fit Chen's compound score, using only the team's own peaks and its release."""
    columns = zip(*(release.text(name) for name in ("code", PART, TIME, EVENT)), strict=True)
    training_rows = [
        (float(time), float(event) == 1, peaks[code])
        for code, part, time, event in columns
        if part == "training"
    ]
    time, event, features = map(np.array, zip(*training_rows, strict=True))
    validation = internal_validation(time, event, features, n_resamples=50, rng=1)
    fit = validation.model
    model = Model(
        name="Compound score",
        description="Simulated peaks that passed a Cox screen, standardised and weighted by their Wald statistics.",
        markers=[PEAKS[index] for index in fit.selected],
        risk_bounds=[round(bound, 3) for bound in risk_bounds(fit.predict(features))],
        internal_estimate=validation.point632_plus,
    )
    return model, _write_predictions(peaks, fit.predict(np.array(list(peaks.values()))).tolist())


def _write_predictions(peaks: Peaks, scores: list[float]) -> bytes:
    rows: list[list[str | float]] = [
        [code, score, *values] for (code, values), score in zip(peaks.items(), scores, strict=True)
    ]
    return write_csv(["code", "score", *PEAKS], rows)
