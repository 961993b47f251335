"""A model's scores and calls, aligned with the manifest's rows."""

from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from analysis.accuracy.scores import orient, rank_detection_limits
from analysis.checks import Bools, Floats, Ints
from studyvault.evaluation.cutoffs import compute_calls, unpack_measured
from studyvault.evaluation.risk_groups import assign_risk_groups, format_group_labels
from studyvault.records.base import Measured
from studyvault.records.model import Direction, Predictions
from studyvault.records.plan import Plan


@dataclass(frozen=True)
class Readings:
    """NaN is no result. A call is 1 or 0, and a higher score means case whatever the model's direction.

    `due` marks the rows that should have a result, and `measured` the scores that are more than ranks.
    `unranked` says that the detection limits cross, which leaves no score. `groups` index `group_names`.
    `origins` has a column for each of the plan's classes of origin.
    """

    id: str
    seed: int
    due: Bools
    scores: Floats | None
    calls: Floats | None
    measured: Bools
    direction: Direction = "higher"
    risks: bool = False
    unranked: bool = False
    groups: Floats | None = None
    group_names: tuple[str, ...] = ()
    risks_for_sample: bool = False
    origins: Floats | None = None
    origins_are_ranked: bool = False

    @property
    def scored(self) -> Bools:
        present = [~np.isnan(values) for values in (self.scores, self.calls) if values is not None]
        return np.any([np.zeros_like(self.due), *present], axis=0)

    @property
    def complete(self) -> Bools:
        return np.all(
            [self.scored, *(~np.isnan(v) for v in (self.scores, self.calls) if v is not None)], axis=0
        )

    def derive_seed(self, *purpose: str) -> int:
        """A seed that is independent of the other models and of the order of computation."""
        return int.from_bytes(sha256(repr((self.seed, self.id, *purpose)).encode()).digest()[:6])


def align_predictions(
    id: str, seed: int, plan: Plan, predictions: Predictions, positions: Ints, due: Bools
) -> Readings:
    """`positions` has, for each manifest row, its index in `predictions` or -1."""
    failed = np.array([*(reason is not None for reason in predictions.failed), True])
    positions = np.where(failed[positions], -1, positions)
    calls = (
        None if predictions.calls is None else np.array([*predictions.calls, None], dtype=float)[positions]
    )
    scores = predictions.scores and align_values(predictions.scores, positions)
    readings = _build_readings(
        id, seed, plan, due, scores, calls, predictions.model.direction, predictions.model.scores_are_risks
    )
    readings = replace(readings, risks_for_sample=predictions.model.risk_reference == "sample")
    if (origins := predictions.origins) and plan.origin_classes:
        columns = [
            [*origins.probabilities.get(name, [0.0] * len(predictions.failed)), 0.0]
            for name in plan.origin_classes
        ]
        readings = replace(
            readings, origins=np.array(columns).T[positions], origins_are_ranked=origins.is_ranked
        )
    return _add_risk_groups(readings, scores, predictions.model.risk_bounds)


def align_training_scores(
    id: str, seed: int, plan: Plan, predictions: Predictions, positions: Ints, due: Bools
) -> Readings | None:
    """The scores that a team gave for the specimens that it trained on."""
    if predictions.training_scores is None:
        return None
    return _build_readings(
        id,
        seed,
        plan,
        due,
        align_values(predictions.training_scores, positions),
        None,
        predictions.model.direction,
        False,
    )


def align_comparator(id: str, seed: int, plan: Plan, values: Measured, due: Bools) -> Readings:
    cutoff = plan.comparator_cutoff
    calls = None if cutoff is None else compute_calls(values, plan.comparator_operator, cutoff)
    readings = _build_readings(
        id, seed, plan, due, values, calls, plan.comparator_direction, plan.comparator_is_risk
    )
    return _add_risk_groups(readings, values, plan.comparator_bounds)


def align_further_comparator(
    id: str, seed: int, plan: Plan, values: Measured, direction: Direction, due: Bools
) -> Readings:
    return _build_readings(id, seed, plan, due, values, None, direction, False)


def align_values(values: Measured, positions: Ints) -> Measured:
    return values.take([None if position < 0 else position for position in positions.tolist()])


def rank_values(values: Measured, plan: Plan) -> Floats:
    """One number a row, with values beyond a detection limit tied. Raises ValueError if the limits cross."""
    numbers, below, above = unpack_measured(values)
    if not (values.below or values.above):
        return numbers
    measured_values = numbers[~below & ~above & ~np.isnan(numbers)]
    for flagged, sign in ((below, 1), (above, -1)):
        # A limit that the lab did not name is the widest that it did, or else the last value measured.
        named = sign * numbers[flagged & ~np.isnan(numbers)]
        limit = named.max() if len(named) else (sign * measured_values).min() if len(measured_values) else 0.0
        numbers[flagged & np.isnan(numbers)] = sign * limit
    return rank_detection_limits(
        numbers, below, above, tie_to_widest=plan.detection_limits == "tie_to_widest"
    )


def _add_risk_groups(readings: Readings, values: Measured | None, bounds: list[float]) -> Readings:
    if values is None or not bounds:
        return readings
    names = tuple(format_group_labels(bounds, readings.direction))
    return replace(readings, groups=assign_risk_groups(values, bounds, readings.direction), group_names=names)


def _build_readings(
    id: str,
    seed: int,
    plan: Plan,
    due: Bools,
    values: Measured | None,
    calls: Floats | None,
    direction: Direction,
    risks: bool,
) -> Readings:
    if values is None:
        return Readings(id, seed, due, None, calls, due)
    try:
        scores = rank_values(values, plan)
    except ValueError:
        return Readings(id, seed, due, np.full(len(due), np.nan), calls, due, direction, unranked=True)
    numbers, below, above = unpack_measured(values)
    measured = (scores == numbers) & ~below & ~above
    return Readings(id, seed, due, orient(scores, direction), calls, measured, direction, risks)
