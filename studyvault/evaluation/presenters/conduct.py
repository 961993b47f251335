"""What went missing, what the teams changed, and how the figures were made."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph, numbers
from studyvault.evaluation.presenters.formatting import ResultsFormatter, build_table, format_estimate

REPRODUCTION_LABELS = {
    True: "Reproduced every prediction from the marker values",
    False: "Did NOT reproduce the predictions from the marker values",
    None: "There is none, so the predictions are unchecked",
}


def describe_unscored(formatter: ResultsFormatter) -> Iterator[Block]:
    models = [model for model in formatter.results.models if any(count.unscored for count in model.unscored)]
    if not models:
        return
    outcomes = list(dict.fromkeys(count.outcome for model in models for count in model.unscored))
    rows = []
    for model in models:
        cells = {count.outcome: f"{count.unscored:,} of {count.of:,}" for count in model.unscored}
        over = "Yes" if model.figures.over_failure_limit else "No"
        unscored_cells = (cells.get(outcome, numbers.MISSING_VALUE) for outcome in outcomes)
        rows.append(
            [
                formatter.format_name(model),
                *unscored_cells,
                over,
                numbers.format_p_value(model.figures.failure_p),
            ]
        )
    yield from build_table(
        "Failed or missing, and so left out of the other figures",
        [
            formatter.model_heading,
            *outcomes,
            f"Over {numbers.format_share(formatter.plan.failure_limit)} of {formatter.class_description}",
            "p for dependence on outcome",
        ],
        rows,
    )
    yield from formatter.build_accuracy_table(
        "The worst case",
        [formatter.model_heading],
        [([name], binary.worst_case) for name, binary in formatter.binary_models if binary.worst_case],
        "Each missing case is ranked lowest and called negative, and each missing control the reverse.",
    )
    kind = formatter.plan.primary_c
    yield from build_table(
        "The worst case",
        [formatter.model_heading, formatter.format_measure(kind)],
        [
            [formatter.format_name(m), format_estimate(m.survival.worst_case, kind)]
            for m in models
            if m.survival and m.survival.worst_case
        ],
        "Every comparable pair with an unscored specimen counts as wrongly ordered.",
    )


def describe_locks(formatter: ResultsFormatter) -> Iterator[Block]:
    if not formatter.in_study:
        return
    models = [model for model in formatter.results.models if model.role == "model"]
    for model in models:
        if not model.blind and formatter.results.step < 3:
            yield Paragraph(
                text=f"{formatter.format_name(model)} is exploratory because it was not locked blind: "
                "by its signing, someone on the team had seen, or had declared knowledge of, "
                "outcomes that it is scored on.",
                tone="warning",
            )
    yield from build_table(
        "Whether each model can be run again from its lock",
        ["Model", "Its formula, frozen model or package"],
        [[formatter.format_name(model), REPRODUCTION_LABELS[model.reproduced]] for model in models],
    )


def describe_changes(formatter: ResultsFormatter) -> Iterator[Block]:
    models = formatter.results.models
    yield from build_table(
        "Departures from the registered model",
        ["Model", "What", "Registered", "Locked"],
        [[formatter.format_name(m), d.field, d.registered, d.locked] for m in models for d in m.departures],
    )
    yield from build_table(
        "Marker values that changed between Step 1 and Step 2",
        ["Model", "Marker", "Specimens changed"],
        [
            [formatter.format_name(m), c.marker, f"{c.changed:,} of {c.of:,}"]
            for m in models
            for c in m.changed_markers
        ],
    )


def describe_methods(formatter: ResultsFormatter) -> Iterator[Block]:
    results = formatter.results
    kinds = {"window": "Cases", "no_window": "Cases", "control_group": "Controls", "other": "Other outcome"}
    if formatter.is_survival:
        kinds = dict.fromkeys(kinds, "Followed")
    yield from build_table(
        "Denominators, before any missing result",
        ["Class", "Group", "Specimens", "Subjects"],
        [[kinds[g.kind], g.label, f"{g.specimens:,}", f"{g.subjects:,}"] for g in results.groups],
    )
    yield from build_table(
        "How each figure was computed", ["Figure", "Method"], [*map(list, results.methods.items())]
    )
    resampling = f" Resampling draws subjects, {formatter.plan.resamples:,} times, from seed {results.seed}."
    yield Paragraph(
        text=f"Intervals are two-sided, at {numbers.format_share(formatter.plan.level)}."
        + resampling * (not formatter.is_survival),
        tone="note",
    )
