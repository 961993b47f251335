"""The accuracy of serial screens, and whether a score could have used a later draw."""

from collections.abc import Iterator

from studyvault.display import Block, numbers
from studyvault.evaluation.presenters.formatting import (
    ResultsFormatter,
    build_table,
    format_estimate,
    format_reasons,
)
from studyvault.evaluation.results import Screening, Serial

CAUSALITY_LABELS = {
    True: "No: its formula or frozen model gives every score from that draw's and earlier draws' marker values",
    False: "UNCHECKED: no formula or frozen model gives these scores from the draws in their order",
}


def describe_serial(formatter: ResultsFormatter) -> Iterator[Block]:
    entries = [(name, binary.serial) for name, binary in formatter.binary_models if binary.serial]
    rows: list[tuple[str, str, Screening]] = []
    for name, serial in entries:
        rows.append((name, formatter.format_rule(serial.rule), serial.model))
        if serial.threshold:
            rows.append(
                (f"Single threshold beside {name}", _format_threshold(formatter, serial), serial.threshold)
            )
    yield from build_table(
        "Each screen and each subject (exploratory)",
        [
            formatter.model_heading,
            "Rule",
            "Specificity per screen",
            "Specificity per subject",
            "Sensitivity per screen",
            "Sensitivity per subject",
            "Median lead time, days",
        ],
        [
            [
                name,
                rule,
                format_estimate(item.screen_specificity),
                format_estimate(item.subject_specificity),
                format_estimate(item.screen_sensitivity),
                format_estimate(item.subject_sensitivity),
                format_estimate(item.lead_days, "days"),
            ]
            for name, rule, item in rows
        ],
        (
            "A control is negative if every draw is. A case is detected if any primary draw is positive, and its "
            "lead time runs from its first positive draw. "
            + "A single threshold needs a comparator. " * (formatter.plan.comparator_name is None)
            + format_reasons((name, item.lead_days) for name, _, item in rows)
        ).strip(),
    )
    gains = [(name, serial.sensitivity_gain) for name, serial in entries if serial.sensitivity_gain]
    yield from build_table(
        "Gain over a single threshold (exploratory)",
        [formatter.model_heading, "Difference in sensitivity per subject"],
        [[name, format_estimate(gain)] for name, gain in gains],
        f"The threshold has at most as many false-positive screens as the model. {format_reasons(gains)}".strip(),
    )
    yield from build_table(
        "Use of later draws",
        [formatter.model_heading, "Could a score depend on a later draw?"],
        [
            [name, CAUSALITY_LABELS[serial.is_causal]]
            for name, serial in entries
            if serial.is_causal is not None
        ],
        "A score that uses a later draw overstates the accuracy of a screening rule.",
    )


def _format_threshold(formatter: ResultsFormatter, serial: Serial) -> str:
    name, operator = (
        formatter.plan.comparator_name,
        ">" if formatter.plan.comparator_direction == "higher" else "<",
    )
    return (
        f"{name}, at a limit"
        if serial.cut is None
        else f"{name} {operator} {numbers.format_exact(serial.cut)}"
    )
