"""Accuracy by subtype, with its forest plot, and the tissue of origin."""

from collections.abc import Iterator

from studyvault.display import Block, numbers
from studyvault.evaluation.presenters.charts import build_forest_chart
from studyvault.evaluation.presenters.formatting import (
    ResultsFormatter,
    build_table,
    format_estimate,
    format_reasons,
)
from studyvault.evaluation.results import Estimate, ModelResult, Subtype


def describe_subtypes(formatter: ResultsFormatter) -> Iterator[Block]:
    models = [
        (model, model.binary.subtypes)
        for model in formatter.results.models
        if model.binary and model.binary.subtypes
    ]
    if not models:
        return
    target = numbers.format_share(formatter.plan.target_specificity)
    rule = (
        f"Each level's cases are set against all primary controls. Scores are cut once, at {target} specificity, "
        "and a model without scores has its own calls."
    )
    single = [
        (model, subtype) for model, subtypes in models for subtype in subtypes if len(subtype.levels) == 1
    ]
    yield build_forest_chart(
        "Sensitivity by subtype (exploratory)",
        [
            (item.accuracy.label, formatter.format_name(model), _get_sensitivity(model, item))
            for model, item in single
        ],
        formatter.styles,
        "Sensitivity",
    )
    has_calls, has_contrasts = (
        any(model.has_calls for model, _ in models),
        any(item.contrasts for _, item in single),
    )
    yield from build_table(
        "Accuracy by subtype (exploratory)",
        [
            formatter.model_heading,
            "Subtype",
            formatter.format_measure("sensitivity_at_specificity"),
            *["Minus the comparator's"] * has_contrasts,
            *["Sensitivity of the calls"] * has_calls,
            "AUC",
        ],
        [
            [
                formatter.format_name(model),
                item.accuracy.label,
                format_estimate(item.accuracy.sensitivity_at_specificity),
                *[format_estimate(_get_difference(item))] * has_contrasts,
                *[format_estimate(item.accuracy.sensitivity)] * has_calls,
                format_estimate(item.accuracy.auc, "auc"),
            ]
            for model, item in single
        ],
        f"{rule} {format_reasons((item.accuracy.label, _get_sensitivity(model, item)) for model, item in single)}".strip(),
    )
    for model, subtypes in models:
        yield from _describe_crossed(formatter, model, [item for item in subtypes if len(item.levels) == 2])


def describe_origins(formatter: ResultsFormatter) -> Iterator[Block]:
    origins = [(name, binary.origin) for name, binary in formatter.binary_models if binary.origin]
    yield from build_table(
        "Tissue of origin (exploratory)",
        [
            formatter.model_heading,
            "Detected by",
            "First choice",
            "First or second choice",
            "Detected and placed",
        ],
        [
            [
                name,
                formatter.format_rule(origin.rule),
                *map(format_estimate, (origin.top1, origin.top2 or Estimate(), origin.detected_and_placed)),
            ]
            for name, origin in origins
        ],
        "The choices are among the detected cases, and the last column is among all cases with a recorded class. "
        "A tie or a blank counts as wrong. A second choice needs probabilities.",
    )
    for name, origin in origins:
        has_undecided = any(counts[-1] for counts in origin.confusion)
        width = len(origin.classes) + has_undecided
        yield from build_table(
            f"Detected cases by true and predicted origin: {name}",
            ["True origin", *origin.classes, *["No single choice"] * has_undecided],
            [
                [label, *(f"{count:,}" for count in counts[:width])]
                for label, counts in zip(origin.classes, origin.confusion, strict=True)
            ],
            "The counts are not weighted." * formatter.plan.weighted,
        )


def _describe_crossed(
    formatter: ResultsFormatter, model: ModelResult, subtypes: list[Subtype]
) -> Iterator[Block]:
    if not subtypes:
        return
    cells = {tuple(item.levels.values()): item for item in subtypes}
    rows, columns = (sorted({key[index] for key in cells}) for index in (0, 1))
    first, second = subtypes[0].levels
    measure = formatter.format_measure("sensitivity_at_specificity" if model.has_scores else "sensitivity")

    def format_cell(item: Subtype | None) -> str:
        if item is None:
            return "no cases"
        difference = _get_difference(item).value
        suffix = "" if difference is None else f"\n{100 * difference:+.0f}\N{NO-BREAK SPACE}points"
        return format_estimate(_get_sensitivity(model, item)) + suffix

    yield from build_table(
        f"{measure} by {first} and {second} (exploratory): {formatter.format_name(model)}",
        [first, *(f"{second}: {level}" for level in columns)],
        [[row, *(format_cell(cells.get((row, column))) for column in columns)] for row in rows],
        "The last line of a cell is the difference from the comparator."
        * any(item.contrasts for item in subtypes),
    )


def _get_sensitivity(model: ModelResult, subtype: Subtype) -> Estimate:
    return subtype.accuracy.sensitivity_at_specificity if model.has_scores else subtype.accuracy.sensitivity


def _get_difference(subtype: Subtype) -> Estimate:
    return next(
        (contrast.difference for contrast in subtype.contrasts if contrast.measure != "auc"), Estimate()
    )
