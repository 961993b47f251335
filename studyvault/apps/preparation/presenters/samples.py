"""A sample's flow diagram, control groups and balance."""

from datetime import date

from analysis.design.matching import Balance
from studyvault.apps.preparation.documents.samples import SampleSummary
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.flow import build_flow_chart
from studyvault.display.numbers import format_count, format_decimal, format_number, format_percent

MAX_TABLE_ROWS = 100


def _build_flow_rows(summary: SampleSummary) -> list[list[str]]:
    """Return the rows of the flow diagram. A built-in step that removed no specimen is omitted."""
    *steps, sampled = summary.flow
    rules = {rule.description for rule in summary.design.rules}
    rows = [
        [
            f"{step.step}\n{format_count(step.specimens, 'specimen')} from "
            f"{format_count(step.cases, 'case')} and {format_count(step.others, 'other')}"
        ]
        for previous_step, step in zip([None, *steps], steps, strict=False)
        if previous_step is None or step.specimens < previous_step.specimens or step.step in rules
    ]
    groups = [
        f"{group.group}\n{format_count(group.drawn, 'control')} of {group.wanted:,} wanted"
        for group in summary.groups
    ]
    if len(groups) > 4:
        groups = ["\n".join(group.replace("\n", ": ") for group in groups)]
    return [*rows, [f"Sampled\n{format_count(sampled.cases, 'case')}", *groups]]


def describe_sample_summary(
    summary: SampleSummary, draw_number: int, draw_count: int, extra_flow_rows: list[list[str]]
) -> Section:
    """`extra_flow_rows` continue the flow diagram beyond the sample."""
    design = summary.design
    matching_method = "individually" if design.individual else "by frequency"
    date_columns = {design.drawn, *summary.date_columns}
    variables = [
        item.description + " days" * (item.column in date_columns and item.description != item.column)
        for item in design.match
    ]
    matching_text = f"matched {matching_method} on {', '.join(variables)}" if variables else "not matched"
    blocks: list[Block] = [
        Paragraph(
            text=f"Each case gave its last eligible specimen before diagnosis. Controls were {matching_text}."
        ),
        Paragraph(
            text=f"This is draw {draw_number} of {draw_count} in this study. "
            f"Its seed, which the system made, is {summary.seed}. "
            f"The cohort file's SHA-256 is {summary.cohort_sha256}.",
            tone="note",
        ),
    ]
    if summary.same is not None:
        repeat_result = "the same specimens" if summary.same else "OTHER specimens"
        blocks.insert(
            0,
            Paragraph(
                text=f"Repeated with its seed, the draw gave {repeat_result}.",
                tone="good" if summary.same else "serious",
            ),
        )
    groups = [
        [
            source.name,
            source.description,
            str(source.ratio),
            f"{counts.eligible:,}",
            f"{counts.wanted:,}",
            f"{counts.drawn:,}",
        ]
        for source, counts in zip(design.groups, summary.groups, strict=True)
    ]
    blocks += [
        *_describe_unmatched_cases(summary),
        build_flow_chart(
            "From the cohort to the labs" if extra_flow_rows else "From the cohort to the sample",
            _build_flow_rows(summary) + extra_flow_rows,
        ),
        Table(
            caption="Control groups",
            columns=["Group", "Drawn from", "Controls a case", "Eligible subjects", "Wanted", "Drawn"],
            rows=groups,
            note=_describe_weights(summary),
        ),
        Table(
            caption="Strata that ran short",
            columns=["Group", "Stratum", "Wanted", "Drawn"],
            rows=[
                [shortfall.group, shortfall.stratum, f"{shortfall.wanted:,}", f"{shortfall.drawn:,}"]
                for shortfall in summary.short[:MAX_TABLE_ROWS]
            ],
            note=f"{len(summary.short):,} in all. Nothing is filled from a neighbouring stratum.",
        )
        if summary.short
        else Paragraph(text="No stratum ran short.", tone="good"),
    ]
    if summary.balance:
        blocks.append(
            Table(
                caption="Balance of cases and controls",
                columns=["Group", "Variable", "Cases", "Controls", "Standardised difference"],
                rows=[_format_balance(row, date_columns) for row in summary.balance[: 5 * MAX_TABLE_ROWS]],
                note="Means with their SD, or shares. A difference beyond 0.1 either way is usually called imbalance.",
            )
        )
    return Section(title="Sampling", blocks=blocks)


def _describe_unmatched_cases(summary: SampleSummary) -> list[Paragraph]:
    if summary.unmatched_case_count is None:
        return []
    scope = "matched set" if summary.design.individual else "stratum"
    if not summary.unmatched_case_count:
        return [Paragraph(text=f"Every case has a control in its {scope}.", tone="good")]
    text = (
        f"Cases left without a control in their {scope}: {summary.unmatched_case_count:,} of "
        f"{summary.flow[-1].cases:,}. They stay in the sample. Wider matching leaves fewer."
    )
    return [Paragraph(text=text, tone="warning")]


def _describe_weights(summary: SampleSummary) -> str:
    if not summary.weight_totals:
        return ""
    totals = "; ".join(
        f"{summary.weight_totals[item.group]:,} of {item.eligible:,} in {item.group}"
        for item in summary.groups
    )
    return (
        f"The sampling weights represent {totals}. Subjects who match no case cannot be drawn, and weighted "
        "results leave them out. Wider matching includes more of them."
    )


def _format_balance(row: Balance, date_columns: set[str]) -> list[str]:
    def format_mean(mean: float | None, sd: float | None) -> str:
        if row.level is not None:
            return format_percent(mean)
        if row.variable in date_columns and mean is not None:
            return f"{date.fromordinal(round(mean))} ({format_number(sd, 3)} days)"
        return f"{format_number(mean, 5)} ({format_number(sd, 3)})"

    return [
        row.group,
        row.variable if row.level is None else f"{row.variable}: {row.level}",
        format_mean(row.cases, row.cases_sd),
        format_mean(row.controls, row.controls_sd),
        format_decimal(row.difference, 2) if row.reason is None else f"Not estimable: {row.reason}",
    ]
