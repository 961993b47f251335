"""The Brier score, calibration and net benefit of risks by the horizon."""

from collections.abc import Iterator

from studyvault.display import Block, numbers
from studyvault.evaluation.presenters import charts
from studyvault.evaluation.presenters.formatting import (
    ResultsFormatter,
    build_table,
    describe_extreme_risks,
    format_estimate,
    format_reasons,
    format_value,
)


def describe_absolute_risk(formatter: ResultsFormatter) -> Iterator[Block]:
    entries = [
        (formatter.format_name(model), model.survival.absolute_risk)
        for model in formatter.results.models
        if model.survival and model.survival.absolute_risk
    ]
    horizon, thresholds = formatter.format_time(formatter.plan.horizon), formatter.plan.risk_thresholds
    extreme_text = describe_extreme_risks((name, risk.extreme_count) for name, risk in entries)
    reason_text = format_reasons((name, item) for name, risk in entries for item in (risk.brier, risk.slope))
    yield from build_table(
        f"Risk by {horizon} (exploratory)",
        [
            formatter.model_heading,
            "Observed risk",
            "Mean predicted risk",
            "Observed / expected (ideal 1)",
            "Calibration slope (ideal 1)",
            "Brier score",
            "Brier score of no model",
        ],
        [
            [
                name,
                format_estimate(risk.observed),
                numbers.format_percent(risk.expected),
                format_estimate(risk.ratio, "plain"),
                format_estimate(risk.slope, "plain"),
                format_estimate(risk.brier, "brier"),
                format_value(risk.null_brier, "brier"),
            ]
            for name, risk in entries
        ],
        f"A lower Brier score is better. {extreme_text}{reason_text}".strip(),
    )
    if curves := [(name, risk.curve) for name, risk in entries if risk.curve]:
        yield charts.build_calibration_chart(
            f"Calibration at {horizon} (exploratory)", curves, formatter.styles
        )
    if curves := [
        (name, risk.decision_curve) for name, risk in entries if risk.decision_curve and risk.decision_curve.x
    ]:
        observed = next(risk.observed.value for _, risk in entries if risk.observed.value is not None)
        yield charts.build_decision_chart(curves, formatter.styles, observed, {"nice": False})
    assessed = [(name, risk.net_benefit) for name, risk in entries if risk.net_benefit]
    yield from build_table(
        "Net benefit at the planned thresholds (exploratory)",
        [
            formatter.model_heading,
            *(f"Risk from {numbers.format_share(threshold)}" for threshold in thresholds),
        ],
        [[name, *(format_estimate(item, "net_benefit") for item in benefits)] for name, benefits in assessed],
        format_reasons((name, item) for name, benefits in assessed for item in benefits),
    )
