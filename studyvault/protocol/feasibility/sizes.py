"""The number of subjects that each step of a plan will score, computed from a manifest's outline."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from typing import Self

from studyvault.records.base import Record
from studyvault.records.design_counts import ALL_CONTROLS, ClassCounts, DesignCounts
from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan


class CountRange(Record):
    """The count lies from `low` to `high`, which are equal where it is known."""

    low: int
    high: int

    @classmethod
    def from_count(cls, count: int) -> Self:
        return cls(low=count, high=count)

    def scale(self, share: float) -> CountRange:
        return CountRange(low=round(self.low * share), high=round(self.high * share))

    def __str__(self) -> str:
        return f"{self.low:,}" if self.low == self.high else f"{self.low:,} to {self.high:,}"


class StepSize(Record):
    """`cases` and `controls` are the subjects of the primary analysis. `all_cases` counts every time window."""

    step: int
    cases: CountRange
    controls: CountRange
    all_cases: CountRange


def get_step_sizes(plan: Plan, outline: Outline) -> list[StepSize]:
    total = get_total_size(plan, outline)
    return [total] * plan.step1 + ([_get_validation_size(plan, outline, total)] if plan.step2 else [])


def get_total_size(plan: Plan, outline: Outline) -> StepSize:
    if design := outline.design:
        return _get_size(plan, outline, design, design.total)
    # An outline stored by release 0.1.0 counts specimens, and has no times.
    repeats = outline.specimens - outline.subjects
    controls = outline.control_groups.get(plan.primary_control_group or ALL_CONTROLS, outline.controls)
    all_cases = CountRange(low=max(0, outline.cases - repeats), high=outline.cases)
    return StepSize(
        step=1,
        cases=CountRange(low=0, high=outline.cases) if has_time_windows(plan) else all_cases,
        controls=CountRange(low=max(0, controls - repeats), high=controls),
        all_cases=all_cases,
    )


def has_time_windows(plan: Plan) -> bool:
    return plan.outcome == "binary" and bool(plan.time_windows)


def count_within(day_bounds: Sequence[int], cumulative: Sequence[int], days: int) -> CountRange:
    """Count the cases within `days`. Between two `day_bounds`, return the range of their `cumulative` counts."""
    return CountRange(
        low=[0, *cumulative][bisect_right(day_bounds, days)], high=cumulative[bisect_left(day_bounds, days)]
    )


def _get_size(plan: Plan, outline: Outline, design: DesignCounts, counts: ClassCounts) -> StepSize:
    cases = all_cases = CountRange.from_count(counts.cases)
    if has_time_windows(plan):
        cases = count_within(design.day_bounds, counts.cases_within, plan.time_windows[0])
    if plan.primary_subtype_column:
        levels = outline.subtypes.get(plan.primary_subtype_column, {})
        subtype_count = sum(levels.get(level, 0) for level in set(plan.primary_subtype_levels))
        cases = CountRange(
            low=max(0, cases.low - (outline.cases - subtype_count)), high=min(cases.high, subtype_count)
        )
    group = plan.primary_control_group or ALL_CONTROLS
    controls = CountRange.from_count(counts.controls.get(group, 0))
    if plan.weighted and (efficiency := design.weight_efficiency):
        cases, controls = cases.scale(efficiency.cases), controls.scale(efficiency.controls.get(group, 1))
    return StepSize(step=1, cases=cases, controls=controls, all_cases=all_cases)


def _get_validation_size(plan: Plan, outline: Outline, total: StepSize) -> StepSize:
    fraction, design = Fraction(str(plan.training_fraction)), outline.design

    def count_validation(field: str) -> CountRange:
        count: CountRange = getattr(total, field)
        if plan.split_by == "random":
            low, high = (bound - int(bound * fraction + Fraction(1, 2)) for bound in (count.low, count.high))
            return CountRange(low=low, high=high)
        if design is None:
            return CountRange(low=0, high=count.high)
        low = high = 0
        for pool in design.cohorts[plan.split_by]:
            count = getattr(_get_size(plan, outline, design, pool), field)
            in_training = [level in plan.training_cohorts for level in pool.levels]
            low += 0 if any(in_training) else count.low
            high += 0 if all(in_training) else count.high
        return CountRange(low=low, high=high)

    return StepSize(
        step=2, **{field: count_validation(field) for field in ("cases", "controls", "all_cases")}
    )
