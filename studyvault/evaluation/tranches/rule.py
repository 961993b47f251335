"""The signed stopping rule, and the error rate that each look spends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np

from analysis.accuracy.inference import get_draw_count, two_sided_level
from analysis.checks import Bools, Ints
from analysis.sequential.bounds import MIN_INFORMATION_RATIO, Spending, compute_sequential_bounds
from studyvault.evaluation.binary.measures import estimate_accuracy
from studyvault.evaluation.cohort import Cohort
from studyvault.evaluation.criteria import estimate_criteria, get_step_level
from studyvault.evaluation.entrant import Entrant
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Decision, Futility
from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Measure

# A resampled bound needs 50 draws beyond it, so a look with a smaller nominal error rate makes no test.
MIN_NOMINAL_ALPHA = 1e-4
# Leaves some of the error rate for the last tranche, however large an earlier one is.
MAX_INTERIM_SPENDING_TIME = 0.95


@dataclass(frozen=True)
class StoppingRule:
    """`numbers` has each manifest row's tranche, or 0. `family_size` teams share the error rate."""

    cohort: Cohort
    step: int
    numbers: Ints
    family_size: int

    @classmethod
    def build(cls, cohort: Cohort, step: int, entrants: Sequence[Entrant]) -> Self:
        """`entrants` are the last lock of each team, and must not be empty."""
        numbers = np.zeros(len(cohort.part), dtype=np.int64)
        for number, specimens in enumerate(entrants[0].tranches, 1):
            numbers[cohort.get_positions(specimens) >= 0] = number
        return cls(cohort, step, numbers, len(entrants) if cohort.plan.multiplicity == "holm" else 1)

    def get_rows(self, tranche_count: int) -> Bools:
        return (self.numbers > 0) & (self.numbers <= tranche_count)

    @cached_property
    def information(self) -> list[float]:
        """The fraction of the planned information after each tranche, which the first tranche's size fixes."""
        cohort, values = self.cohort, [1e-6]
        for tranche_count in range(1, cohort.plan.tranche_count + 1):
            rows = self.get_rows(tranche_count)
            cases, controls = (
                int((group & rows).sum()) for group in (cohort.primary_cases, cohort.primary_controls)
            )
            # Overstating an increment understates the correlation, which raises the bound.
            values.append(
                max(cases * controls / max(1, cases + controls), values[-1] * MIN_INFORMATION_RATIO)
            )
        return [value / values[1] * cohort.plan.tranche_fractions[0] for value in values[1:]]

    def get_nominal_alpha(self, tranche_count: int, alpha: float) -> float:
        """The one-sided error rate of a test after `tranche_count` tranches, if all looks together have `alpha`."""
        plan = self.cohort.plan
        is_final = tranche_count == plan.tranche_count
        if plan.efficacy_spending is None:
            return alpha * is_final
        information = tuple(self.information[:tranche_count])
        nominal_alpha = _compute_nominal_alpha(information, plan.efficacy_spending, alpha, is_final)
        return nominal_alpha if is_final or nominal_alpha >= MIN_NOMINAL_ALPHA else 0.0

    def get_nominal_level(self, tranche_count: int, level: float) -> float | None:
        """Like `get_nominal_alpha`, for a one-sided confidence level. None if the look makes no test."""
        nominal_alpha = self.get_nominal_alpha(tranche_count, 1 - level)
        return round(1 - nominal_alpha, 9) if nominal_alpha else None

    def decide(self, readings: Readings, rows: Bools, look: int) -> Decision:
        """Apply the rule at `look` to the specimens in `rows`."""
        cohort, plan = self.cohort, self.cohort.plan
        readings = restrict_readings(readings, rows)
        figures = estimate_accuracy(
            next(iter(cohort.windows)),
            cohort,
            readings,
            cohort.primary,
            two_sided_level(plan.futility_level),
            get_draw_count(plan.resamples, plan.futility_level),
        )
        level = self.get_nominal_level(look, 1 - (1 - get_step_level(plan, self.step)) / self.family_size)
        return Decision(
            lock=readings.id,
            cases=figures.cases,
            controls=figures.controls,
            futility=[
                Futility(measure=measure, hoped=hoped, estimate=figures.measure(measure).plain())
                for measure, hoped in get_hoped_values(plan).items()
            ],
            efficacy=estimate_criteria(cohort, readings, level) if level else [],
        )


def get_hoped_values(plan: Plan) -> dict[Measure, float]:
    values: dict[Measure, float | None] = {
        "auc": plan.hoped_auc,
        "sensitivity_at_specificity": plan.hoped_sensitivity_at_specificity,
        "sensitivity": plan.hoped_sensitivity,
        "specificity": plan.hoped_specificity,
    }
    return {measure: value for measure, value in values.items() if value is not None}


def restrict_readings(readings: Readings, rows: Bools) -> Readings:
    """Return `readings` with no result due or present outside `rows`."""
    return replace(
        readings,
        due=readings.due & rows,
        scores=None if readings.scores is None else np.where(rows, readings.scores, np.nan),
        calls=None if readings.calls is None else np.where(rows, readings.calls, np.nan),
    )


@cache
def _compute_nominal_alpha(
    information: tuple[float, ...], spending: Spending, alpha: float, is_final: bool
) -> float:
    times = np.minimum(information, MAX_INTERIM_SPENDING_TIME)
    if is_final:
        times[-1] = 1
    return compute_sequential_bounds(information, spending, alpha, spending_time=times).nominal_alpha[-1]
