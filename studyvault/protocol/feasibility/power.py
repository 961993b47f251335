"""The power of each test that a plan makes, under the plan's own assumptions."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal

from studyvault.display.numbers import format_share
from studyvault.protocol.feasibility.sizes import StepSize
from studyvault.records.base import Record
from studyvault.records.plan import Plan
lazy from analysis.design.power import AucPower, CutoffPower, GainPower, SensitivityPower

Test = Literal["comparison", "auc", "sensitivity_at_specificity", "calls"]
PowerFunction = Callable[[int, int], float]
# The size calculator's seed, so that the same design gets the same figure in both.
_SEED = 0


class Power(Record):
    """`low` and `high` are the power at the two ends of the step's size. Without them, `reason` says why.

    `error_rate` is one-sided, and is what is left for one team in this step.
    """

    step: int
    test: Test
    claim: str
    error_rate: float
    low: float | None = None
    high: float | None = None
    reason: str | None = None


def get_comparison_error_rate(plan: Plan, step: int, team_count: int) -> float:
    sides = 2 if plan.alternative == "two-sided" else 1
    return _divide_error_rate(plan.alpha / sides, plan, step, team_count)


def get_criterion_error_rate(plan: Plan, step: int, team_count: int) -> float:
    return _divide_error_rate(1 - plan.success_level, plan, step, team_count)


def _divide_error_rate(error_rate: float, plan: Plan, step: int, team_count: int) -> float:
    """Return Holm's first threshold, which a team must meet if no other team succeeds."""
    family_size = max(1, team_count) if plan.multiplicity == "holm" else 1
    divided = round(error_rate * plan.get_alpha_share(step) / family_size, 12)
    # Rounding must not reach 0 or 0.5, where no bound exists.
    return min(max(divided, 1e-12), 0.5 - 1e-12)


def uses_matched_sets(plan: Plan) -> bool:
    """Return whether the primary AUC ranks each case within its matched set."""
    return plan.primary_auc == "adjusted" and not plan.adjust_for


def estimate_power(plan: Plan, size: StepSize, team_count: int) -> Iterator[Power]:
    if plan.outcome != "binary":
        return
    for test, claim in _get_claims(plan).items():
        get_error_rate = get_comparison_error_rate if test == "comparison" else get_criterion_error_rate
        error_rate = get_error_rate(plan, size.step, team_count)
        power = Power(step=size.step, test=test, claim=claim, error_rate=error_rate)
        function = _build_power_function(plan, test, error_rate, size)
        if isinstance(function, str):
            yield power.model_copy(update={"reason": function})
        else:
            low = _evaluate_power(function, size.cases.low, size.controls.low)
            high = _evaluate_power(function, size.cases.high, size.controls.high)
            yield power.model_copy(update={"low": min(low, high), "high": max(low, high)})


@lru_cache(256)
def _evaluate_power(function: PowerFunction, cases: int, controls: int) -> float:
    return function(cases, controls)


def _get_claims(plan: Plan) -> dict[Test, str]:
    at_target = f"at {format_share(plan.target_specificity)} specificity"
    area = "An adjusted AUC" if plan.primary_auc == "adjusted" else "An AUC"
    claims: dict[Test, str] = {}
    if plan.comparator_name and "comparator" in plan.comparisons:
        measure = area if plan.primary_measure == "auc" else f"A sensitivity {at_target}"
        claims["comparison"] = f"{measure} above that of {plan.comparator_name}"
    if plan.minimum_auc:
        claims["auc"] = f"{area} above {plan.minimum_auc:g}"
    if minimum := plan.minimum_sensitivity_at_specificity:
        claims["sensitivity_at_specificity"] = f"A sensitivity above {format_share(minimum)} {at_target}"
    if plan.minimum_sensitivity and plan.minimum_specificity:
        claims["calls"] = (
            f"Calls with a sensitivity above {format_share(plan.minimum_sensitivity)} and a specificity above "
            f"{format_share(plan.minimum_specificity)}"
        )
    return claims


def _build_power_function(plan: Plan, test: Test, tail: float, size: StepSize) -> PowerFunction | str:
    """Return the power as a function of case and control counts, or the reason why there is none."""
    set_size = None
    if uses_matched_sets(plan):
        set_size = max(1, round(size.controls.high / max(1, size.all_cases.high)))
    match test:
        case "comparison" if plan.primary_measure != "auc":
            return "only a comparison of AUCs has a power calculation"
        case "comparison":
            if plan.comparator_auc is None or plan.hoped_auc is None:
                return "the plan must give the comparator's AUC and the hoped-for AUC"
            return GainPower(
                plan.comparator_auc,
                plan.hoped_auc,
                plan.score_correlation,
                0,
                tail,
                _SEED,
                plan.sd_ratio,
                set_size,
            )
        case "auc":
            if plan.minimum_auc is None or plan.hoped_auc is None:
                return "the plan must give the hoped-for AUC"
            wald = plan.auc_interval == "wald"
            return AucPower(plan.minimum_auc, plan.hoped_auc, plan.sd_ratio, tail, _SEED, set_size, wald)
        case "sensitivity_at_specificity":
            minimum, hoped = plan.minimum_sensitivity_at_specificity, plan.hoped_sensitivity_at_specificity
            if minimum is None or hoped is None:
                return "the plan must give the hoped-for sensitivity at the target specificity"
            return SensitivityPower(
                minimum, hoped, plan.target_specificity, plan.sd_ratio, tail, _SEED, plan.resamples
            )
        case "calls":
            assert plan.minimum_sensitivity and plan.minimum_specificity
            if plan.hoped_sensitivity is None or plan.hoped_specificity is None:
                return "the plan must give the hoped-for sensitivity and specificity"
            return CutoffPower(
                (plan.minimum_sensitivity, plan.hoped_sensitivity),
                (plan.minimum_specificity, plan.hoped_specificity),
                tail,
            )
