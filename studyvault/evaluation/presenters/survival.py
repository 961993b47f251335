"""C, hazard ratios, and Kaplan-Meier plots by risk group."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph, numbers
from studyvault.evaluation.presenters.formatting import (
    ResultsFormatter,
    build_table,
    format_counts,
    format_estimate,
    format_reasons,
)
from studyvault.evaluation.presenters.kaplan_meier import build_kaplan_meier_chart, get_curve_quantity
from studyvault.evaluation.results import Estimate, LogRank, Prognosis


def describe_primary(formatter: ResultsFormatter) -> Iterator[Block]:
    results = formatter.results
    yield Paragraph(text=_format_introduction(formatter))
    yield from (Paragraph(text=note, tone="warning") for note in results.notes)
    yield from _build_prognosis_table(
        formatter,
        f"Prognostic accuracy, with {numbers.format_share(formatter.plan.level)} confidence intervals",
        [formatter.model_heading, "Status"][: 1 + formatter.in_study],
        [
            (
                [formatter.format_name(m), formatter.format_standing(m)][: 1 + formatter.in_study],
                m.survival.primary,
            )
            for m in results.models
            if m.survival
        ],
    )


def describe_groups(formatter: ResultsFormatter) -> Iterator[Block]:
    scored = [(formatter.format_name(m), m.survival) for m in formatter.results.models if m.survival]
    kind = formatter.plan.split_by
    yield from _build_prognosis_table(
        formatter,
        f"Each {kind} apart (exploratory)",
        [formatter.model_heading, kind.capitalize()],
        [([name, part.label], part) for name, figures in scored for part in figures.cohorts],
    )
    yield from _build_prognosis_table(
        formatter,
        "Subgroups (exploratory)",
        [formatter.model_heading, "Subgroup"],
        [([name, part.label], part) for name, figures in scored for part in figures.subgroups],
    )


def describe_risk_groups(formatter: ResultsFormatter) -> Iterator[Block]:
    if (follow_up := formatter.results.follow_up) is None:
        return
    scored = [(m, m.survival) for m in formatter.results.models if m.survival]
    rows, horizon_estimates = [], []
    quantity = get_curve_quantity(follow_up)
    for model, figures in scored:
        for part in (figures.primary, *figures.cohorts):
            if part.log_rank is None:
                continue
            is_primary = part is figures.primary
            name = formatter.format_name(model) + ("" if is_primary else f", in {part.label}")
            name += " (exploratory)" * (not (is_primary and model.confirmatory))
            yield build_kaplan_meier_chart(
                name, f"Log-rank test: {_format_log_rank(part.log_rank)}", part.groups, follow_up
            )
            for index, group in enumerate(part.groups):
                median = (
                    numbers.format_number(group.median, 6)
                    if group.median is not None or not group.specimens
                    else "not reached"
                )
                rows.append(
                    [
                        name * (index == 0),
                        group.label,
                        format_counts(group.events, group.specimens - group.events),
                        median,
                    ]
                    + [format_estimate(group.at_horizon or Estimate())] * bool(formatter.plan.horizon)
                    + [_format_log_rank(part.log_rank) * (index == 0)]
                )
                horizon_estimates.append((f"{name}, {group.label}", group.at_horizon or Estimate()))
    yield from build_table(
        f"{quantity} by risk group",
        [
            formatter.model_heading,
            "Risk group",
            formatter.count_heading,
            "Median" + f", {follow_up.unit}" * bool(follow_up.unit),
        ]
        + [f"{quantity} at {formatter.format_time(formatter.plan.horizon)}"] * bool(formatter.plan.horizon)
        + ["Log-rank test"],
        rows,
        format_reasons(horizon_estimates),
    )
    if names := [formatter.format_name(model) for model, figures in scored if not figures.primary.groups]:
        yield Paragraph(
            text=f"No bounds were fixed, so there are no risk groups, for: {'; '.join(names)}.", tone="note"
        )


def _format_introduction(formatter: ResultsFormatter) -> str:
    results = formatter.results
    assert results.follow_up is not None
    everyone = results.follow_up.everyone
    text = f"The analysis follows {numbers.format_count(everyone.specimens, 'specimen')}"
    text += " in the validation part" * (results.part == "validation")
    text += f", with {numbers.format_count(everyone.events, 'event')}"
    if competing_count := results.follow_up.competing_events:
        text += (
            f" and {numbers.format_count(competing_count, 'competing event')}. Risks and curves are cumulative "
            "incidences. C, hazard ratios and log-rank tests are cause-specific."
        )
    else:
        text += ". Median survival is "
        text += "not reached." if everyone.median is None else f"{formatter.format_time(everyone.median)}."
    if results.repeated_subjects:
        text += " Some subjects gave several specimens, and intervals and tests allow for that."
    return text + formatter.caveat


def _build_prognosis_table(
    formatter: ResultsFormatter, caption: str, heads: list[str], rows: list[tuple[list[str], Prognosis]]
) -> Iterator[Block]:
    kinds = formatter.plan.concordances
    reason_text = format_reasons(
        (head[0], estimate)
        for head, p in rows
        for estimate in (*map(p.measure, kinds), p.hazard_ratio_per_sd, p.hazard_ratio)
    )
    yield from build_table(
        caption,
        [
            *heads,
            formatter.count_heading,
            *map(formatter.format_measure, kinds),
            "Hazard ratio for one SD",
            "For one unit",
            "Cox p",
        ],
        [
            [
                *head,
                format_counts(p.events, p.censored),
                *(format_estimate(p.measure(kind), kind) for kind in kinds),
                format_estimate(p.hazard_ratio_per_sd, "ratio"),
                format_estimate(p.hazard_ratio, "ratio"),
                numbers.format_p_value(p.hazard_p),
            ]
            for head, p in rows
        ],
        f"A C of 0.5 is chance. Hazard ratios are for a change of the score towards higher risk. {reason_text}".strip(),
    )


def _format_log_rank(test: LogRank) -> str:
    return (
        test.reason
        or f"chi-square {numbers.format_decimal(test.chi_square, 2)} on {test.df} df, p {numbers.format_p_value(test.p)}"
    )
