"""Builds the demo's studies."""

from collections.abc import Callable, Iterable

from django.conf import settings

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import stages
from studyvault.apps.studies.models import Stage, Study, Team
from studyvault.apps.studies.selectors import submissions
from studyvault.demo import preparation, serial_study, spectra_study, survival_study
from studyvault.demo.driver import StudyDriver
from studyvault.demo.labs import LABS, LABS_BY_NAME, Lab
from studyvault.demo.simulation import simulate_collection
from studyvault.errors import Refusal
from studyvault.records.model import Model

FINISHED_STUDY_NAME = "Simulated ovarian panels: finished"
WAITING_STUDY_NAME = "Simulated ovarian panels: your turn"


def build_demo(log: Callable[[str], None]) -> Study:
    """Build the demo unless the data directory already has it, and return the finished study."""
    samples = settings.DATA_DIR / "samples"
    if not samples.exists():
        if Study.objects.exists():
            raise Refusal(
                f"An earlier run stopped before the demo was built. Delete {settings.DATA_DIR} and try again.",
                code="demo_incomplete",
                data_directory=settings.DATA_DIR,
            )
        log("Building a simulated study from set-up to its close...")
        _complete_study(_build_to_step_1(FINISHED_STUDY_NAME))
        log("Building a second, which waits in Step 1 for Team A...")
        waiting = _build_to_step_1(WAITING_STUDY_NAME)
        first, *others = waiting.study.teams.all()
        lock_simulated_predictions(waiting, others)
        _, predictions = simulate_submission(waiting, waiting.get_investigator(first))
        spectra_study.build_spectra_study(log)
        survival_study.build_survival_study(log)
        serial_study.build_serial_study(log)
        samples.mkdir()
        (samples / "cohort.csv").write_bytes(simulate_collection().cohort)
        (samples / "manifest.csv").write_bytes(simulate_collection().manifest)
        (samples / "team-a-step-1.csv").write_bytes(predictions)
    return Study.objects.filter(name=FINISHED_STUDY_NAME).earliest("created_at")


def simulate_submission(driver: StudyDriver, investigator: User) -> tuple[Model, bytes]:
    """Return the model and predictions that the investigator's simulated lab would submit in the open step."""
    team = submissions.get_own_team(investigator, driver.study)
    if (
        team.name not in LABS_BY_NAME
        or driver.study.name not in (FINISHED_STUDY_NAME, WAITING_STUDY_NAME)
        or driver.study.open_step not in (1, 2)
    ):
        raise Refusal(
            "There are sample files for the demo's own teams, while Step 1 or Step 2 is open.",
            code="demo_sample_unavailable",
        )
    return LABS_BY_NAME[team.name].simulate_submission(
        driver.study.open_step, driver.read_release(investigator), driver.get_source_ids(team)
    )


def lock_simulated_predictions(driver: StudyDriver, teams: Iterable[Team]) -> None:
    unlocked_teams = stages.list_teams_without_lock(driver.study, driver.study.open_step)
    for team in teams:
        if team in unlocked_teams:
            investigator = driver.get_investigator(team)
            driver.lock_predictions(investigator, *simulate_submission(driver, investigator))


def _build_to_step_1(name: str) -> StudyDriver:
    driver = StudyDriver.create(name)
    preparation.supply_sample(driver)
    teams: list[tuple[Team, Lab]] = [
        (driver.add_team(lab.name, f"Investigator {lab.name[-1]}"), lab) for lab in LABS
    ]
    driver.sign_plan(comparator_cutoff=35)
    preparation.lay_out_plates(driver)
    for team, lab in teams:
        driver.register_model(driver.get_investigator(team), lab.build_established_model())
    driver.advance_stage()
    # In the waiting study, Team A's record is left to the visitor.
    preparation.record_arrivals(driver, [team for team, _ in teams[name == WAITING_STUDY_NAME :]])
    return driver


def _complete_study(driver: StudyDriver) -> None:
    teams = list(driver.study.teams.all())
    while driver.study.stage < Stage.STEP3:
        lock_simulated_predictions(driver, teams)
        driver.advance_stage()
    # The last team stays blind, as some of Zhu's did.
    for team in teams[:-1]:
        driver.unblind_user(driver.get_investigator(team))
    driver.advance_stage()
