"""The analyses of a plan that a manifest cannot support, from its outline alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod

from studyvault.display.numbers import format_count, format_exact, format_share
from studyvault.protocol.feasibility.counts import MAX_UNMATCHED_SHARE, MIN_GROUP_SIZE
from studyvault.protocol.feasibility.power import get_criterion_error_rate, uses_matched_sets
from studyvault.protocol.feasibility.sizes import StepSize, count_within, get_total_size, has_time_windows
from studyvault.records.design_counts import ALL_CONTROLS, DesignCounts
from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan
lazy from analysis.accuracy.cuts import get_false_positive_rate
lazy from analysis.accuracy.inference import get_tail_area
lazy from analysis.design.power import compute_min_controls, compute_perfect_bounds
lazy from studyvault.evaluation.cohort import MAX_LEVELS

_MAX_MISSING_SHARE = 0.05


def find_limitations(plan: Plan, outline: Outline, sizes: Sequence[StepSize], team_count: int) -> list[str]:
    """Return a message for each limitation. Where a count is a range, its upper end is used."""
    total = get_total_size(plan, outline)
    limitations = []
    for size in sizes:
        limitations += [f"Step {size.step}: {text}" for text in _check_step(plan, size, team_count)]
        if size.step == 2:
            limitations += _check_training_part(plan, total, size)
    limitations += _check_intended_size(plan, total)
    if plan.primary_control_group:
        limitations += [
            f"The control group “{group}” has {format_count(size, 'specimen')}, too few for a useful specificity."
            for group, size in outline.control_groups.items()
            if size < MIN_GROUP_SIZE and group != plan.primary_control_group
        ]
    if (
        plan.step2
        and plan.split_by == "random"
        and plan.primary_subtype_column not in (None, *plan.strata_columns)
    ):
        limitations.append(
            f"The split is not stratified by “{plan.primary_subtype_column}”, "
            "so chance decides how many primary cases Step 2 has."
        )
    if design := outline.design:
        limitations += _check_later_windows(plan, design)
        limitations += _check_comparator(plan, outline, design)
        limitations += _check_subgroups(plan, outline, design)
        limitations += _check_adjustment(plan, outline, design, total)
    return limitations


def _check_step(plan: Plan, size: StepSize, team_count: int) -> Iterator[str]:
    cases, controls = size.cases.high, size.controls.high
    if plan.outcome == "survival":
        if cases < MIN_GROUP_SIZE:
            yield f"it scores {size.cases} subjects with an event, too few for a reliable C-index or hazard ratio."
        return
    if min(cases, controls) < MIN_GROUP_SIZE:
        effect = "no interval or test" if min(cases, controls) < 2 else "no reliable interval or test"
        yield f"the primary analysis scores {size.cases} cases and {size.controls} controls, which give {effect}."
    if min(cases, controls) >= 2:
        tail = get_criterion_error_rate(plan, size.step, team_count)
        yield from _check_target_specificity(plan, size, tail)
        yield from _check_criteria(plan, cases, controls, tail)


def _check_target_specificity(plan: Plan, size: StepSize, tail: float) -> Iterator[str]:
    has_criterion = plan.minimum_sensitivity_at_specificity is not None
    if not (has_criterion or "sensitivity_at_specificity" in plan.measures):
        return
    controls, target = size.controls.high, f"{format_share(plan.target_specificity)} specificity"
    if controls * get_false_positive_rate(plan.target_specificity) < 1:
        yield f"{size.controls} controls allow no false positive at {target}, so the cut is the highest control."
    needed = compute_min_controls(
        plan.target_specificity, tail if has_criterion else get_tail_area(plan.level)
    )
    if controls < needed:
        effect = ", so no model can meet that criterion" if has_criterion else ""
        yield (
            f"{size.controls} controls give no lower bound for sensitivity at {target}{effect}. "
            f"That takes at least {needed:,}."
        )


def _check_criteria(plan: Plan, cases: int, controls: int, tail: float) -> Iterator[str]:
    bounds = compute_perfect_bounds(cases, controls, plan.target_specificity, tail)
    criteria = [
        ("AUC", plan.minimum_auc, bounds.auc),
        ("sensitivity", plan.minimum_sensitivity, bounds.sensitivity),
        ("specificity", plan.minimum_specificity, bounds.specificity),
    ]
    minimum = plan.minimum_sensitivity_at_specificity
    if minimum and controls >= compute_min_controls(plan.target_specificity, tail):
        criteria.append(("sensitivity at the target specificity", minimum, bounds.sensitivity_at_specificity))
    for measure, minimum, bound in criteria:
        if minimum is not None and bound <= minimum:
            yield (
                f"no model can meet the criterion on {measure}. A perfect one has a lower bound of "
                f"{bound:.3f}, and the least acceptable is {minimum:g}."
            )


def _check_training_part(plan: Plan, total: StepSize, validation: StepSize) -> Iterator[str]:
    classes = {"subjects with an event": total.all_cases.high - validation.all_cases.low}
    if plan.outcome == "binary":
        classes = {
            "cases": classes.popitem()[1],
            "primary controls": total.controls.high - validation.controls.low,
        }
    for name, size in classes.items():
        if size < MIN_GROUP_SIZE:
            yield f"Step 2: the training part has at most {size} {name}, too few to train a model."


def _check_intended_size(plan: Plan, total: StepSize) -> Iterator[str]:
    for name, needed, available in (
        ("cases", plan.cases_needed, total.cases),
        ("controls", plan.controls_needed, total.controls),
    ):
        if needed and available.high < needed:
            yield f"The plan needs {needed:,} {name}, and the manifest has {available} in the primary analysis."


def _check_later_windows(plan: Plan, design: DesignCounts) -> Iterator[str]:
    for start, stop in pairwise(plan.time_windows if has_time_windows(plan) else []):
        before, through = (
            count_within(design.day_bounds, design.total.case_specimens_within, days)
            for days in (start, stop)
        )
        if (size := through.high - before.low) < MIN_GROUP_SIZE:
            cases = (
                f"at most {format_count(size, 'case')}, too few for a useful estimate" if size else "no case"
            )
            yield f"The window over {start} and up to {stop} days has {cases}."


def _check_comparator(plan: Plan, outline: Outline, design: DesignCounts) -> Iterator[str]:
    if plan.comparator is None:
        return
    counts = design.columns[plan.comparator]
    if counts.level_count < 2:
        yield f"The comparator “{plan.comparator}” has fewer than two different values, so it ranks nothing."
    elif counts.missing_count > _MAX_MISSING_SHARE * outline.specimens:
        yield (
            f"The comparator “{plan.comparator}” is blank for {counts.missing_count:,} of {outline.specimens:,} "
            "specimens. Comparisons leave out those that lack it, which lowers their power."
        )


def _check_subgroups(plan: Plan, outline: Outline, design: DesignCounts) -> Iterator[str]:
    roles = {column.name: column.role for column in outline.columns}
    for subgroup in plan.subgroups:
        name, cut, counts = subgroup.column, subgroup.split_at, design.columns[subgroup.column]
        if roles[name] == "control_group":
            yield f"Only controls have a value of “{name}”, so none of its subgroups has both classes."
        elif counts.level_count < 2:
            yield f"“{name}” has fewer than two different values, so it gives no subgroups to compare."
        elif cut is not None:
            if counts.split_range and not counts.split_range[0] < cut <= counts.split_range[1]:
                yield f"Splitting “{name}” at {format_exact(cut)} leaves under {MIN_GROUP_SIZE} specimens on one side."
        elif counts.level_count > MAX_LEVELS:
            yield f"“{name}” has more than {MAX_LEVELS} values, so it gives no subgroups unless it is split."
        elif counts.has_small_level:
            classes = "events or censored specimens" if outline.survival else "cases or controls"
            yield f"At least one subgroup of “{name}” has under {MIN_GROUP_SIZE} {classes}."


def _check_adjustment(plan: Plan, outline: Outline, design: DesignCounts, total: StepSize) -> Iterator[str]:
    group, by_strata = plan.primary_control_group or ALL_CONTROLS, plan.adjustment == "strata"
    prefix = f"Over {format_share(MAX_UNMATCHED_SHARE)} of cases"
    for column in outline.columns:
        name, counts = column.name, design.columns[column.name]
        if column.role == "matched_set" and uses_matched_sets(plan) and group in counts.no_strata_overlap:
            yield f"{prefix} have no primary control in their matched set, and the adjusted AUC leaves them out."
        elif name not in plan.adjust_for:
            continue
        elif column.role in ("days", "control_group"):
            yield f"“{name}” follows the outcome, so the ROC curve cannot be adjusted for it."
        elif by_strata and group in counts.no_strata_overlap:
            yield f"{prefix} have no primary control with the same “{name}”, so they cannot be ranked in a stratum."
        elif not by_strata and group in counts.no_range_overlap:
            yield f"{prefix} lack “{name}” or lie outside the primary controls' range, so its adjustment is unreliable."
    stratum_count = prod(design.columns[name].level_count for name in plan.adjust_for)
    if by_strata and len(plan.adjust_for) > 1 and stratum_count > total.controls.high:
        yield (
            f"The adjustment columns make up to {stratum_count:,} strata for {total.controls} primary controls, "
            "so many cases may have no control to be ranked among."
        )
