"""A simulated screening study with serial draws and two tranches. One team's marker is useless."""

from collections.abc import Callable, Mapping

import numpy as np

from analysis.serial.peb import Peb
from studyvault.apps.studies import stages
from studyvault.apps.studies.models import Study, Team
from studyvault.apps.tranches.actions import propose_look
from studyvault.demo.driver import StudyDriver
from studyvault.records import drafts
from studyvault.records.histories import DRAW, SERIES
from studyvault.records.model import Model
from studyvault.tables import write_csv

NAME = "Simulated serial screening in tranches: scored"
CASE_COUNT, CONTROL_COUNT, DRAW_COUNT = 40, 50, 3
RULE = Peb(mean=3.0, between_variance=0.25, within_variance=0.04)
MAPPING = drafts.Mapping(
    source_id="serum",
    subject="subject",
    outcome="status",
    case=["case"],
    columns=[
        drafts.MappedColumn(name="day", role="draw_time", release="step1"),
        drafts.MappedColumn(name="days to diagnosis", role="days"),
        drafts.MappedColumn(name="CA125", role="comparator"),
    ],
)
PLAN = {
    "step2": False,
    "require_registration": False,
    "time_windows": [365],
    "tranche_fractions": [0.5],
    "hoped_auc": 0.8,
    "resamples": 200,
}
MARKERS_BY_TEAM = {"Team A": "CA125", "Team B": "noise"}

# Each marker's value, by source ID.
Assays = Mapping[str, Mapping[str, float]]


def build_serial_study(log: Callable[[str], None]) -> Study:
    log("Building a simulated study of serial draws, in two tranches...")
    manifest, assays = simulate_study_data()
    driver = StudyDriver.create(NAME)
    driver.supply_manifest(manifest, MAPPING)
    teams = [driver.add_team(name, f"Investigator {name[-1]}") for name in MARKERS_BY_TEAM]
    driver.sign_plan(**PLAN)
    driver.advance_stage()
    for team in teams:
        _lock_peb_scores(driver, team, assays)
    driver.approve_proposal(propose_look(**driver.get_action_kwargs(driver.coordinator)))
    for team in stages.list_teams_without_lock(driver.study, 1):
        _lock_peb_scores(driver, team, assays)
    driver.advance_stage()
    return driver.study


def simulate_study_data() -> tuple[bytes, Assays]:
    """Return the manifest as CSV, and the assays. In a case, CA125 rises before the last draw."""
    rng = np.random.default_rng(2003)
    rows: list[list[str | float | None]] = []
    assays: dict[str, dict[str, float]] = {}
    for subject in range(CASE_COUNT + CONTROL_COUNT):
        is_case, levels = subject < CASE_COUNT, rng.normal(RULE.mean, RULE.between_variance**0.5, 2)
        days = np.cumsum(rng.integers(350, 380, DRAW_COUNT)).tolist()
        diagnosis_day = days[-1] + int(rng.integers(30, 330))
        for day in days:
            logs = rng.normal(levels, RULE.within_variance**0.5)
            logs[0] += is_case * np.exp((day - diagnosis_day) / 500)
            serum, (ca125, noise) = f"SIM-{len(rows):03}", np.exp(logs).round(1).tolist()
            assays[serum] = {"CA125": ca125, "noise": noise}
            status, lead_days = ("case", diagnosis_day - day) if is_case else ("control", None)
            rows.append([serum, f"P{subject:03}", status, day, lead_days, ca125])
    return write_csv(["serum", "subject", "status", "day", "days to diagnosis", "CA125"], rows), assays


def _lock_peb_scores(driver: StudyDriver, team: Team, assays: Assays) -> None:
    investigator, marker = driver.get_investigator(team), MARKERS_BY_TEAM[team.name]
    release, source_ids = driver.read_release(investigator), driver.get_source_ids(team)
    values = [assays[source_ids[code]][marker] for code in release.text("code")]
    scores = RULE.score_draws(np.log(values), release.text(SERIES), list(map(float, release.text(DRAW))))
    model = Model(
        name=f"PEB of {marker}",
        description="A simulated marker, compared with the subject's own earlier draws.",
        markers=[marker],
        formula=f"score = peb(ln({marker}), {RULE.mean}, {RULE.between_variance}, {RULE.within_variance})",
    )
    rows = zip(release.text("code"), scores.tolist(), values, strict=True)
    driver.lock_predictions(investigator, model, write_csv(["code", "score", marker], rows))
