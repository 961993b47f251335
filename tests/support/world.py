"""A small simulated study that a test can advance to any stage, through the product's own actions."""

from typing import Any, Self

import numpy as np

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import stages
from studyvault.apps.studies.models import Lock, Stage, Team
from studyvault.apps.studies.selectors import design
from studyvault.demo.driver import StudyDriver
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Model
from studyvault.tables import write_csv

# Manifest rows by source ID.
type ManifestRows = dict[str, dict[str, Any]]

MAPPING = Mapping(
    source_id="tube",
    subject="person",
    outcome="status",
    case=["malignant"],
    columns=[
        MappedColumn(name="days", role="days", release="with_outcome"),
        MappedColumn(name="group", role="control_group", release="with_outcome"),
        MappedColumn(name="CA125", role="comparator"),
        MappedColumn(name="age", release="step1"),
        MappedColumn(name="smoker", release="step2"),
    ],
)
MODEL = Model(
    name="Linear", description="Twice the marker.", markers=["m"], cutoff=1.0, formula="score = 2 * m"
)


def simulate_specimens(cases: int = 40, controls: int = 80) -> ManifestRows:
    """The marker `m` is what a lab would measure, and is not in `MAPPING`."""
    rng = np.random.default_rng(7)
    rows = {}
    for index, case in enumerate(rng.permutation([True] * cases + [False] * controls).tolist()):
        rows[f"SRC-{index:04}"] = {
            "person": f"WHO-{index:04}",
            "status": "malignant" if case else "healthy",
            "days": int(rng.integers(20, 500)) if case else None,
            "group": None if case else "family" if index % 4 == 0 else "general",
            "CA125": round(float(np.exp(rng.normal(3 + case, 0.8))), 2),
            "age": int(rng.integers(55, 75)),
            "smoker": str(rng.choice(["yes", "no"])),
            "m": round(float(rng.normal(1.3 * case)), 6),
        }
    return rows


def write_manifest_csv(rows: ManifestRows) -> bytes:
    return write_csv(
        ["tube", *next(iter(rows.values()))], [[source_id, *row.values()] for source_id, row in rows.items()]
    )


class World(StudyDriver):
    """Ada and Alan are Team Alpha, and Bea is Team Beta."""

    rows: ManifestRows
    alpha: Team
    beta: Team
    ada: User
    alan: User
    bea: User

    @classmethod
    def build(
        cls,
        rows: ManifestRows | None = None,
        mapping: Mapping = MAPPING,
        name: str = "Test study",
        **options: Any,
    ) -> Self:
        world = cls.create(name, **options)
        world.rows = rows or simulate_specimens()
        world.supply_manifest(write_manifest_csv(world.rows), mapping)
        world.add_team("Alpha", "Ada", "Alan")
        world.add_team("Beta", "Bea")
        return world.load_members()

    def load_members(self) -> Self:
        self.alpha, self.beta = self.study.teams.order_by("name")
        members = {member.label: member.user for member in self.study.members.select_related("user")}
        self.ada, self.alan, self.bea = members["Ada"], members["Alan"], members["Bea"]
        return self

    def sign_plan(self, **changes: Any) -> None:
        """CA125 gets its usual cut-off, unless `changes` says otherwise."""
        plan = design.get_working_plan(**self.get_action_kwargs(self.statistician)).model_copy(update=changes)
        has_calls = plan.outcome == "binary" and (plan.comparator, plan.comparator_direction) == (
            "CA125",
            "higher",
        )
        super().sign_plan(**({"comparator_cutoff": 35} if has_calls else {}) | changes)

    def get_team(self, user: User) -> Team:
        return self.study.members.get(user=user, left_at=None).team

    def build_predictions(self, user: User) -> list[list[Any]]:
        """Return a [code, score, marker] row for each of the team's codes."""
        source_ids = self.get_source_ids(self.get_team(user))
        markers = {code: self.rows.get(source_id, {"m": 0.25})["m"] for code, source_id in source_ids.items()}
        return [[code, 2 * marker, marker] for code, marker in markers.items()]

    def lock_default_model(self, user: User, **options: Any) -> Lock:
        return self.lock_predictions(
            user, MODEL, write_csv(["code", "score", "m"], self.build_predictions(user)), **options
        )

    def advance_to(self, stage: Stage, **plan: Any) -> Self:
        """Perform every outstanding action up to `stage`. `plan` overrides settings if no plan is signed yet."""
        if self.study.plan is None:
            self.sign_plan(**{"resamples": 200} | plan)
        while self.study.stage < stage:
            for team in stages.list_teams_without_lock(
                self.study, stages.get_next_transition(self.study).closed_step
            ):
                self.lock_default_model(self.get_investigator(team))
            self.advance_stage()
            if self.study.stage == Stage.STEP1_OPEN and self.study.plan.settings.require_registration:
                for team in self.study.teams.filter(registration=None):
                    self.register_model(self.get_investigator(team), MODEL)
        return self
