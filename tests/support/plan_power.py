"""Simulated two-step studies, for comparing a plan's stated power with the verdicts of scoring.

Each is scored in Step 2. One team's model has the expected accuracy, and its rivals' equal the comparator,
which is noise where the plan has none.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from analysis.design.size import size_for_auc_gain, size_for_sensitivity
from analysis.design.size_search import StudySize
from studyvault.evaluation import Entrant, score_step
from studyvault.protocol.feasibility.assessment import assess_plan
from studyvault.protocol.manifest import build_outline
from studyvault.protocol.split import draw_split
from studyvault.records.base import Measured
from studyvault.records.manifest import Column, Manifest
from studyvault.records.model import Model, Predictions
from studyvault.records.plan import Plan

TEAM_COUNT = 2
# Half of 0.025 for the step, divided between the teams.
SIZE_ARGUMENTS: dict[str, Any] = {"level": 1 - 0.025 / 2 / TEAM_COUNT, "training_fraction": 0.5}


@dataclass(frozen=True)
class Design:
    """`settings` must give the plan exactly one test."""

    name: str
    cases: int
    controls: int
    settings: dict[str, Any]

    @property
    def plan(self) -> Plan:
        defaults = {"time_windows": [], "strata": ["outcome"], "measures": ["auc"], "resamples": 400}
        return Plan.model_validate(defaults | self.settings)


def create_sensitivity_design(minimum: float, expected: float, sd_ratio: float) -> Design:
    size = size_for_sensitivity((minimum, expected), sd_ratio=sd_ratio, **SIZE_ARGUMENTS)
    settings = {"minimum_sensitivity_at_specificity": minimum, "hoped_sensitivity_at_specificity": expected}
    return _create_design(f"SE98 {minimum} to {expected}", size, settings | {"sd_ratio": sd_ratio})


def create_gain_design(aucs: tuple[float, float], sd_ratio: float, set_size: int | None = None) -> Design:
    size = size_for_auc_gain(
        aucs,
        correlation=0.5,
        sd_ratio=sd_ratio,
        controls_per_case=set_size or 4,
        matched=bool(set_size),
        **SIZE_ARGUMENTS,
    )
    settings = {
        "comparator": "marker",
        "comparator_auc": aucs[0],
        "hoped_auc": aucs[1],
        "score_correlation": 0.5,
        "sd_ratio": sd_ratio,
        "primary_auc": "adjusted" if set_size else None,
    }
    return _create_design(f"{'Adjusted ' * bool(set_size)}AUC {aucs[0]} to {aucs[1]}", size, settings)


def _create_design(name: str, size: StudySize, settings: dict[str, Any]) -> Design:
    return Design(f"{name}, SD ratio {settings['sd_ratio']:g}", size.cases, size.controls, settings)


def measure_power(design: Design, study_count: int) -> tuple[float | None, float]:
    """The power shown for Step 2, and the share of `study_count` simulated studies that succeed."""
    plan, rng = design.plan, np.random.default_rng(1)
    outcome = np.arange(design.cases + design.controls) < design.cases
    successes = 0
    for seed in range(study_count):
        model, comparator = _draw_scores(plan, outcome, rng)
        manifest = _create_manifest(plan, outcome, comparator)
        # A rival that differed from the comparator, even for the worse, would relax Holm's threshold.
        rivals = [_create_entrant(f"Rival {n}", manifest, comparator) for n in range(1, TEAM_COUNT)]
        results = score_step(
            step=2,
            plan=plan,
            manifest=manifest,
            training=set(draw_split(manifest, plan, seed.to_bytes(4)).specimens),
            entrants=[_create_entrant("A", manifest, model), *rivals],
            seed=seed,
            planned=True,
        )
        if plan.comparator:
            comparison = next(item for item in results.comparisons if item.a == "A")
            is_higher = (comparison.contrasts[0].difference.value or 0) > 0
            successes += is_higher and (comparison.adjusted_p or 1) < plan.alpha * plan.get_alpha_share(2)
        else:
            successes += bool(next(item for item in results.models if item.id == "A").figures.success)
    assessment = assess_plan(plan, build_outline(manifest), TEAM_COUNT, can_add_teams=False)
    return assessment.power[-1].low, successes / study_count


def _draw_scores(plan: Plan, outcome: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The model's scores, then the comparator's."""
    scores = rng.normal(size=(2, len(outcome)))
    scores[1] = plan.score_correlation * scores[0] + (1 - plan.score_correlation**2) ** 0.5 * scores[1]
    means = np.hypot(1, plan.sd_ratio) * ndtri([plan.hoped_auc or 0.5, plan.comparator_auc or 0.5])
    if expected := plan.hoped_sensitivity_at_specificity:
        means[0] = ndtri(plan.target_specificity) + plan.sd_ratio * ndtri(expected)
    return np.where(outcome, means[:, None] + plan.sd_ratio * scores, scores)


def _create_manifest(plan: Plan, outcome: np.ndarray, comparator: np.ndarray) -> Manifest:
    specimens = [f"s{row:05}" for row in range(len(outcome))]
    columns = [
        Column(
            name="marker", role="comparator", release="never", numbers=Measured(values=comparator.tolist())
        )
    ]
    if plan.primary_auc == "adjusted":
        sets = np.arange(len(outcome)) % outcome.sum()
        columns.append(
            Column(name="set", role="matched_set", release="never", levels=[f"set {n}" for n in sets])
        )
    return Manifest(
        specimens=specimens,
        subjects=specimens,
        outcomes=["case" if is_case else "control" for is_case in outcome],
        labels=[""] * len(outcome),
        columns=columns,
    )


def _create_entrant(team: str, manifest: Manifest, scores: np.ndarray) -> Entrant:
    predictions = Predictions(
        model=Model(name=team, description="Simulated."),
        codes=manifest.specimens,
        scores=Measured(values=scores.tolist()),
        calls=None,
        markers={},
        failed=[None] * len(scores),
    )
    return Entrant(
        id=team,
        team=team,
        step=2,
        primary=True,
        blind=True,
        predictions=predictions,
        specimens=manifest.specimens,
    )
