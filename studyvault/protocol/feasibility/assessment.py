"""A plan's power and limitations on a manifest, and their one description for pages, API, commands and report."""

from collections.abc import Iterator, Sequence

from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import format_count, format_number, format_percent, format_share
from studyvault.errors import Refusal
from studyvault.protocol.feasibility.limitations import find_limitations
from studyvault.protocol.feasibility.power import Power, estimate_power
from studyvault.protocol.feasibility.sizes import StepSize, get_step_sizes
from studyvault.records.base import Record
from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan, check_stored_plan


class Assessment(Record):
    """It tells counts by outcome, so it is for staff alone. `team_count` is the number that `power` allows for."""

    team_count: int
    sizes: list[StepSize]
    power: list[Power]
    limitations: list[str]
    sections: list[Section]


def assess_plan(plan: Plan, outline: Outline, team_count: int, *, can_add_teams: bool) -> Assessment:
    """Assess `plan` on a manifest's outline. `team_count` is the current number of teams."""
    expected_teams = max(1, team_count, (plan.planned_teams or 0) if can_add_teams else 0)
    try:
        check_stored_plan(plan, outline)
    except Refusal as refusal:
        # The manifest was replaced after the draft was saved.
        messages = str(refusal).splitlines()
        sections = [_describe_limitations(messages)]
        return Assessment(
            team_count=expected_teams, sizes=[], power=[], limitations=messages, sections=sections
        )
    sizes = get_step_sizes(plan, outline)
    power = [estimate for size in sizes for estimate in estimate_power(plan, size, expected_teams)]
    limitations = find_limitations(plan, outline, sizes, expected_teams)

    blocks = describe_power(plan, sizes, power, expected_teams)
    notes = list(_get_signing_notes(plan, outline, sizes))
    if can_add_teams and power and plan.multiplicity == "holm":
        notes.append(
            f"The study has {format_count(team_count, 'team')} so far, and more can join until the first step opens. "
            f"Each team beyond {expected_teams} lowers the power. To allow for them, give the teams planned."
        )
    blocks += [Paragraph(text=text, tone="note") for text in notes]
    sections = [Section(title="Power on this manifest", blocks=blocks), _describe_limitations(limitations)]
    return Assessment(
        team_count=expected_teams, sizes=sizes, power=power, limitations=limitations, sections=sections
    )


def _describe_limitations(limitations: Sequence[str]) -> Section:
    warnings: list[Block] = [Paragraph(text=text, tone="warning") for text in limitations]
    return Section(
        title="What this manifest cannot support",
        blocks=warnings or [Paragraph(text="The counts rule out none of the planned analyses.")],
    )


def describe_power(
    plan: Plan, sizes: Sequence[StepSize], power: Sequence[Power], team_count: int
) -> list[Block]:
    classes = ["Events", "Censored"] if plan.outcome == "survival" else ["Cases", "Controls"]
    blocks: list[Block] = [
        Table(
            caption=f"{'Effective subjects, after weighting,' if plan.weighted else 'Subjects'} in the primary analysis",
            columns=["Step", *classes],
            rows=[[str(size.step), str(size.cases), str(size.controls)] for size in sizes],
        )
    ]
    if not power:
        reason = "the plan has no comparison with a comparator and no success criterion"
        reason = "there is no calculation for a survival outcome" if plan.outcome == "survival" else reason
        return [*blocks, Paragraph(text=f"No power is given, since {reason}.")]
    note = "It assumes that no assay fails."
    if team_count > 1 and plan.multiplicity == "holm":
        note += " It is for a team whose rivals do not succeed, which is the least that Holm's rule gives."
    if len({estimate.test for estimate in power} - {"comparison"}) > 1:
        note += " Success takes every criterion, so its chance is at most the lowest of theirs."
    rows = [
        [str(estimate.step), estimate.claim, format_number(estimate.error_rate, 3), _format_power(estimate)]
        for estimate in power
    ]
    blocks.append(
        Table(
            caption=f"Power, allowing for {format_count(team_count, 'team')}",
            columns=["Step", "To show", "One-sided error rate", "Power"],
            rows=rows,
            note=note,
        )
    )
    blocks += describe_assumptions(plan)
    target = plan.target_power
    if steps := sorted(
        {
            estimate.step
            for estimate in power
            if estimate.high is not None and round(estimate.high, 2) < target
        }
    ):
        step_names = " and ".join(f"Step {step}" for step in steps)
        blocks.append(
            Paragraph(
                text=f"In {step_names}, power is below the target of {format_share(target)}.", tone="warning"
            )
        )
    return blocks


def describe_assumptions(plan: Plan) -> list[Block]:
    """Describe the assumptions behind the power. It reads only `plan`, so every member may see it."""
    assumptions = []
    if plan.hoped_auc:
        assumptions.append(f"a true AUC of {plan.hoped_auc:g}")
    if plan.comparator_auc:
        assumptions.append(
            f"a comparator's AUC of {plan.comparator_auc:g}, with a correlation of {plan.score_correlation:g} "
            "between the two scores"
        )
    if hoped := plan.hoped_sensitivity_at_specificity:
        assumptions.append(
            f"a true sensitivity of {format_share(hoped)} at {format_share(plan.target_specificity)} specificity"
        )
    if assumptions:
        assumptions.append(f"binormal scores whose SD in cases is {plan.sd_ratio:g} times that in controls")
    if plan.hoped_sensitivity and plan.hoped_specificity:
        assumptions.append(
            f"calls with a true sensitivity of {format_share(plan.hoped_sensitivity)} and specificity of "
            f"{format_share(plan.hoped_specificity)}"
        )
    return [Paragraph(text=f"The plan assumes {'; '.join(assumptions)}.")] if assumptions else []


def _format_power(power: Power) -> str:
    if power.low is None or power.high is None:
        return f"Not calculated: {power.reason}"
    low, high = (
        format_percent(value, 0) if value < 0.995 else "over 99%" for value in (power.low, power.high)
    )
    return low if low == high else f"{low} to {high}"


def _get_signing_notes(plan: Plan, outline: Outline, sizes: Sequence[StepSize]) -> Iterator[str]:
    if outline.design is None:
        yield (
            "An earlier release checked this manifest and kept fewer counts, so time windows, subgroups and "
            "adjustment are not assessed. The coordinator can upload it again to supply them."
        )
    elif any(
        count_range.low < count_range.high for size in sizes for count_range in (size.cases, size.controls)
    ):
        yield (
            f"Some counts are ranges. Cases are counted only at {', '.join(map(str, outline.design.day_bounds))} "
            "days, and small cohorts only together, so that trying plans reveals no subject's outcome."
        )
    if plan.step2 and plan.split_by == "random":
        yield "Step 2 has the numbers that a random split is expected to leave. The report gives those drawn."
    if plan.has_power_claim:
        yield "The plan's note on the size states the power of an earlier calculation. The figures here replace it."
