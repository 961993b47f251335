"""Predictive values, decision curves, calibration and sensitivity by time."""

from collections.abc import Iterator

from studyvault.display import Block, numbers
from studyvault.display.charts import PALETTE
from studyvault.evaluation.presenters import charts
from studyvault.evaluation.presenters.formatting import (
    ResultsFormatter,
    build_table,
    describe_extreme_risks,
    format_estimate,
    format_reasons,
)
from studyvault.evaluation.results import Curve


def describe_analyses(formatter: ResultsFormatter) -> Iterator[Block]:
    yield from _describe_predictive_values(formatter)
    yield from _describe_calibration(formatter)
    yield from _describe_by_time(formatter)


def _describe_predictive_values(formatter: ResultsFormatter) -> Iterator[Block]:
    if (prevalence := formatter.plan.prevalence or formatter.results.weighted_prevalence) is None:
        return
    entries = [(name, values) for name, binary in formatter.binary_models for values in binary.predictive]
    source = (
        f"a prevalence of {numbers.format_share(prevalence)}"
        if formatter.plan.prevalence
        else f"the weighted prevalence of {numbers.format_percent(prevalence, 2)}"
    )
    yield from build_table(
        f"Predictive values at {source} (exploratory)",
        [formatter.model_heading, "Rule", "Positive predictive value", "Negative predictive value"],
        [
            [
                name,
                formatter.format_rule(values.rule),
                format_estimate(values.ppv, "fine"),
                format_estimate(values.npv, "fine"),
            ]
            for name, values in entries
        ],
        format_reasons((name, estimate) for name, values in entries for estimate in (values.ppv, values.npv)),
    )
    curves, styles = [], formatter.styles
    for name, binary in formatter.binary_models:
        curves += [(name, binary.decision_curve)] if binary.decision_curve else []
        if binary.calls_decision_curve:
            curves.append((f"{name}, its calls", binary.calls_decision_curve))
            styles[curves[-1][0]] = styles[name] + 2 * len(PALETTE)
    if curves:
        yield charts.build_decision_chart(curves, styles, prevalence, {"type": "log", "nice": False})


def _describe_calibration(formatter: ResultsFormatter) -> Iterator[Block]:
    entries = [(name, binary.calibration) for name, binary in formatter.binary_models if binary.calibration]
    yield from build_table(
        "Calibration (exploratory)",
        [
            formatter.model_heading,
            "At the prevalence of the",
            "Intercept (ideal 0)",
            "Slope (ideal 1)",
            "Brier score",
        ],
        [
            [
                name,
                c.reference,
                format_estimate(c.intercept, "plain"),
                format_estimate(c.slope, "plain"),
                numbers.format_number(c.brier),
            ]
            for name, c in entries
        ],
        (
            describe_extreme_risks((name, c.extreme_count) for name, c in entries)
            + format_reasons((name, item) for name, c in entries for item in (c.intercept, c.slope))
        ).strip(),
    )
    if curves := [(name, item.curve) for name, item in entries if item.curve]:
        yield charts.build_calibration_chart("Calibration (exploratory)", curves, formatter.styles)


def _describe_by_time(formatter: ResultsFormatter) -> Iterator[Block]:
    entries = [(name, binary.by_time) for name, binary in formatter.binary_models if binary.by_time]
    curves = []
    for name, points in entries:
        known = [((p.from_days + p.to_days) / 2, s) for p in points if (s := p.sensitivity.value) is not None]
        curves.append((name, Curve(x=[x for x, _ in known], y=[y for _, y in known])))
    title = "Sensitivity by time to diagnosis (exploratory)"
    rows = [
        [
            name,
            numbers.format_interval(p.from_days, p.to_days, numbers.format_number),
            format_estimate(p.sensitivity),
        ]
        for name, points in entries
        for p in points
    ]
    note = "Of a model's calls, or else of its scores at the target specificity."
    for figures_table in build_table(title, [formatter.model_heading, "Days", "Sensitivity"], rows, note):
        x, y = {"title": "Days from draw to diagnosis"}, {"title": "Sensitivity"} | charts.UNIT_SCALE
        yield charts.build_line_chart(title, curves, formatter.styles, x, y, points=True).model_copy(
            update={"table": figures_table}
        )
