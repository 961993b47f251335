"""The demo's preparation steps: study size, sampling, plate layouts and arrivals."""

from typing import Any

from studyvault.apps.preparation.actions import layouts, samples, shipments, sizes
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.documents.sizes import CutoffQuestion
from studyvault.apps.studies.actions import manifests
from studyvault.apps.studies.models import Team
from studyvault.demo.driver import StudyDriver
from studyvault.demo.labs import LABS
from studyvault.demo.simulation import DESIGN, MAPPING, simulate_collection

QUESTION = CutoffQuestion(
    least_sensitivity=0.35,
    hoped_sensitivity=0.7,
    least_specificity=0.9,
    hoped_specificity=0.97,
    teams=len(LABS),
)
_COMMON_LAYOUT_SETTINGS: dict[str, Any] = {
    "reserved": ["A1", "B1", "C1", "D1"],
    "balance_on": ["age"],
    "volume": 150,
}


def supply_sample(driver: StudyDriver) -> None:
    """Sizes the study, draws its manifest from the cohort, and starts the plan from the size."""
    coordinator, statistician = (
        driver.get_action_kwargs(driver.coordinator),
        driver.get_action_kwargs(driver.statistician),
    )
    size = sizes.request_size(**statistician, question=QUESTION)
    sample = samples.draw_sample(
        **coordinator, content=simulate_collection().cohort, file_name="cohort.csv", design=DESIGN
    )
    driver.run_jobs()
    draft = samples.use_sample(**coordinator, sample=sample, mapping=MAPPING)
    driver.run_jobs()
    manifests.adopt_manifest(**coordinator, draft=draft)
    driver.run_jobs()
    sizes.apply_size_to_plan(**statistician, sizing=size)


def lay_out_plates(driver: StudyDriver) -> None:
    """Plates of 96 hold too few validation cases to be balanced, so the first team's are only randomised."""
    teams = list(driver.study.teams.all())
    for team_group, settings in (
        (teams[:1], LayoutSettings(size=96, **_COMMON_LAYOUT_SETTINGS)),
        (teams[1:], LayoutSettings(size=384, pooled=4, **_COMMON_LAYOUT_SETTINGS)),
    ):
        driver.approve_proposal(
            layouts.propose_layout(
                **driver.get_action_kwargs(driver.coordinator), teams=team_group, settings=settings
            )
        )


def record_arrivals(driver: StudyDriver, teams: list[Team]) -> None:
    labs = {lab.name: lab for lab in LABS}
    for team in teams:
        failed = labs[team.name].list_failed_codes(driver.get_source_ids(team))
        shipments.record_arrivals(**driver.get_action_kwargs(driver.get_investigator(team)), failed=failed)
