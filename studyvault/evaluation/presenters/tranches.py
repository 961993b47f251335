"""The final estimates of a study with tranches."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph
from studyvault.evaluation.presenters.formatting import ResultsFormatter, build_table, format_value


def describe_tranches(formatter: ResultsFormatter) -> Iterator[Block]:
    rows, total = [], formatter.plan.tranche_count
    for model in formatter.results.models:
        if (result := model.tranches) is None:
            continue
        name = formatter.format_name(model)
        rows += [
            [
                name,
                formatter.format_measure(item.measure),
                format_value(item.adjusted, item.measure),
                format_value(item.unadjusted, item.measure),
            ]
            for item in result.conditional
        ]
        if result.tranche_count < total:
            yield Paragraph(
                text=f"{name} stopped after tranche {result.tranche_count} of {total}. Its figures are for those "
                f"{result.specimen_count:,} specimens. They tend to be too low after a stop for futility, and too "
                "high after one for efficacy. It has a favourable verdict only if it crossed an efficacy bound.",
                tone="note",
            )
        elif result.reason:
            yield Paragraph(text=f"{name} has no conditional estimate, since {result.reason}.", tone="note")
    yield from build_table(
        "Estimates that allow for the interim looks",
        [formatter.model_heading, "Measure", "Conditional estimate", "Unadjusted"],
        rows,
        "The conditional UMVUE removes the bias of having passed every look. The other tables give unadjusted "
        "estimates and intervals. The success criteria and the adjusted p-values allow for the looks.",
    )
