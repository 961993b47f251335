"""The Step 3 model's markers, coefficients and cross-validated figures."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph, numbers
from studyvault.evaluation.presenters.formatting import ResultsFormatter, build_table, format_value
from studyvault.evaluation.results import POOLED, HeldOut, PooledMarker


def describe_pooled_model(formatter: ResultsFormatter) -> Iterator[Block]:
    if (pooled := formatter.results.pooled) is None:
        return
    if pooled.too_sparse:
        names = ", ".join(pooled.too_sparse)
        yield Paragraph(
            text=f"Not offered to the model, as too many values are missing: {names}.", tone="note"
        )
    if pooled.validation_only:
        text = (
            f"Locked for the validation part only: {', '.join(pooled.validation_only)}. A model that uses "
            "any of these is fitted and scored on the specimens that have them."
        )
        yield Paragraph(text=text, tone="note")
    if pooled.reason:
        yield Paragraph(text=f"There is no pooled model: {pooled.reason}.", tone="warning")
        return
    yield Paragraph(
        text=f"The model uses {len(pooled.selected)} of {numbers.format_count(len(pooled.candidates), 'marker')}. "
        "It was chosen and fitted on the specimens that it is scored on, so its apparent figures flatter it, "
        "as do the comparisons made with them. The cross-validated figures are the better guide."
    )
    apparent = formatter.results.model(POOLED).binary
    yield from build_table(
        "Apparent and cross-validated accuracy (exploratory)",
        [
            "Cases",
            "Measure",
            "Apparent",
            "Cross-validated",
            "Folds",
            "Cross-validated gain over the comparator",
        ],
        [
            [
                fit.window,
                formatter.format_measure(held_out.measure),
                *_format_figures(window.measure(held_out.measure).value, held_out),
            ]
            for fit, window in zip(pooled.fits, apparent.windows if apparent else [], strict=True)
            for held_out in fit.held_out
        ],
        "Means over the folds, each with its own choice of markers. The gain is on shared specimens.",
    )
    terms = [
        ("Intercept", ""),
        *((_format_term(m), f"{m.folds} of {formatter.plan.pooled_folds}") for m in pooled.selected),
    ]
    notes = [f"{fit.window}: {fit.reason}." for fit in pooled.fits if fit.reason]
    notes += [
        f"{fit.window}: the markers separate cases from controls, so only the penalty keeps the fit finite."
        for fit in pooled.fits
        if fit.separated
    ]
    yield from build_table(
        "Coefficients, in log odds (exploratory)",
        ["Term", *(fit.window for fit in pooled.fits), "Folds that chose it"],
        [
            [
                term,
                *(
                    numbers.format_number(fit.coefficients[i] if fit.coefficients else None)
                    for fit in pooled.fits
                ),
                folds,
            ]
            for i, (term, folds) in enumerate(terms)
        ],
        " ".join(notes),
    )


def _format_term(marker: PooledMarker) -> str:
    if marker.shift is None:
        return marker.name
    return (
        f"ln({marker.name} + {numbers.format_exact(marker.shift)})" if marker.shift else f"ln({marker.name})"
    )


def _format_figures(apparent: float | None, held_out: HeldOut) -> list[str]:
    gain = (
        None
        if held_out.paired is None or held_out.comparator is None
        else held_out.paired - held_out.comparator
    )
    measure = held_out.measure
    return [
        format_value(apparent, measure),
        format_value(held_out.value, measure),
        str(held_out.folds),
        format_value(gain, measure),
    ]
