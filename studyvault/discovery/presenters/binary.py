"""The report's blocks for a binary outcome."""

from collections.abc import Iterator
from math import floor

from analysis.discovery.cutoff import CONFIDENCE_LEVEL
from analysis.discovery.validation import Performance
from studyvault.discovery.presenters.charts import build_stem_chart
from studyvault.discovery.recipe import MODELS, SELECTIONS
from studyvault.discovery.report import BatchResult, RunReport
from studyvault.display import Block, Paragraph, Table
from studyvault.display.numbers import (
    MISSING_VALUE,
    format_count,
    format_decimal,
    format_exact,
    format_interval,
    format_number,
    format_percent,
    format_share,
)


def format_figures(report: RunReport) -> dict[str, str]:
    """Return the figures by which runs are compared, by label."""
    estimates, nested = report.estimates, report.estimates.cross_validated
    return {
        "Cases and controls": f"{report.cases:,} and {report.controls:,}",
        "Inputs": f"{report.input_count:,}",
        "Apparent AUC": format_decimal(estimates.apparent.auc),
        "Cross-validated AUC": format_decimal(nested.auc),
        "Cross-validated sensitivity": _format_rate(nested.cases_called, nested.cases),
        "Cross-validated specificity": _format_rate(nested.controls_cleared, nested.controls),
        "Promised specificity": _format_bound(report.specificity_bound),
        "Held-out specimens failed": _format_rate(
            nested.failed, nested.failed + nested.cases + nested.controls
        ),
        ".632+ AUC": format_decimal(estimates.bootstrap.point632_plus if estimates.bootstrap else None),
        "Held-out batches' AUC": format_decimal(_compute_mean_batch_auc(estimates.batches)),
    }


def describe_specificity_bound(bound: float) -> str:
    return (
        f"The cut-off can promise a specificity of at least {_format_bound(bound)} on new controls from the "
        f"same population, with {format_share(CONFIDENCE_LEVEL)} confidence."
    )


def _format_bound(bound: float | None) -> str:
    """Round down, since `bound` is a lower bound."""
    return MISSING_VALUE if bound is None else format_percent(floor(1000 * bound) / 1000)


def _format_rate(count: int, total: int, show_counts: bool = False) -> str:
    return (
        format_percent(count / total) + f"\n{count:,} of {total:,}" * show_counts if total else MISSING_VALUE
    )


def _format_performance(performance: Performance, show_counts: bool = True) -> list[str]:
    rates = (
        (performance.cases_called, performance.cases),
        (performance.controls_cleared, performance.controls),
    )
    return [format_decimal(performance.auc), *(_format_rate(*rate, show_counts) for rate in rates)]


def _compute_mean_batch_auc(batches: list[BatchResult]) -> float | None:
    aucs = [batch.performance.auc for batch in batches if batch.performance.auc is not None]
    return sum(aucs) / len(aucs) if aucs else None


def describe_accuracy(report: RunReport) -> Iterator[Block]:
    estimates, repeats = report.estimates, report.recipe.repeats
    nested = estimates.cross_validated
    auc, *rates = _format_performance(nested, show_counts=repeats == 1)
    fold_range = format_interval(min(nested.aucs, default=None), max(nested.aucs, default=None))
    rows = [
        [
            f"Nested cross-validation\n{repeats} × {estimates.folds} folds",
            f"{auc}\nfolds {fold_range}",
            *rates,
        ],
        ["Apparent\non the training specimens", *_format_performance(estimates.apparent)],
    ]
    if bootstrap := estimates.bootstrap:
        auc = f"{format_decimal(bootstrap.point632_plus)}\nout of bag {format_decimal(bootstrap.out_of_bag)}"
        rows.insert(
            1, [f".632+\n{format_count(bootstrap.resamples, 'resample')}", auc, MISSING_VALUE, MISSING_VALUE]
        )
    if (batch_auc := _compute_mean_batch_auc(estimates.batches)) is not None:
        rows.insert(
            1,
            [
                "Held-out batches\nmean of those with both classes",
                format_decimal(batch_auc),
                MISSING_VALUE,
                MISSING_VALUE,
            ],
        )
    yield Table(
        caption="Estimates, all exploratory",
        columns=["Estimate", "AUC", "Sensitivity", "Specificity"],
        rows=rows,
        note="The apparent figures are too good, since the model was fitted to those specimens. The others "
        "repeat the selection, the tuning and the choice of cut-off without the subjects that they score.",
    )
    if report.specificity_bound is not None:
        yield Paragraph(
            text=f"{describe_specificity_bound(report.specificity_bound)} "
            f"Its target was {format_share(report.recipe.target_specificity)}."
        )
    if nested.failed or estimates.apparent.failed:
        yield Paragraph(
            text=f"The frozen model fails {estimates.apparent.failed:,} of the {report.cases + report.controls:,} "
            "training specimens, which lack too many of its inputs. By the same rule, cross-validation fails "
            f"{_format_rate(nested.failed, nested.failed + nested.cases + nested.controls)} of the held-out specimens. "
            "The figures above are on the scored specimens.",
            tone="warning",
        )
    for caption, has_both_classes in (("Held-out batches", True), ("Held-out batches of one class", False)):
        if batches := [
            batch for batch in estimates.batches if bool(batch.cases and batch.controls) == has_both_classes
        ]:
            yield Table(
                caption=caption,
                columns=["Batch", "Cases", "Controls", "AUC", "Sensitivity", "Specificity"],
                rows=[
                    [
                        batch.name,
                        f"{batch.cases:,}",
                        f"{batch.controls:,}",
                        *_format_performance(batch.performance),
                    ]
                    for batch in batches
                ],
                note=" ".join(
                    ["One class gives no AUC."] * (not has_both_classes)
                    + [
                        f"Without {batch.name} there is no model: {batch.reason}."
                        for batch in batches
                        if batch.reason
                    ]
                ),
            )


def describe_model(report: RunReport) -> Iterator[Block]:
    recipe, tuning = report.recipe, report.tuning
    if rule := report.peb:
        (feature,) = report.inputs
        yield Paragraph(
            text=f"Parametric empirical Bayes on {feature.name}{', negated' * (feature.weight < 0)}, which "
            f"{format_percent(feature.chosen, 0)} of the folds chose. In controls, on the model's scale, its mean is "
            f"{format_number(rule.mean)}, and its variance is {format_number(rule.between_variance)} between subjects "
            f"and {format_number(rule.within_variance)} within them. A score above {format_exact(report.cutoff)} calls "
            f"a case: the cut-off for {format_share(recipe.target_specificity)} specificity per screen among the "
            "training controls. This rule has no .632+ or held-out batch estimate."
        )
        return
    setting_label = "Penalty" if recipe.model == "logistic" else "Components"
    labels = [
        "AUC" if setting is None else f"{setting_label} {format_exact(setting)}"
        for setting in tuning.settings
    ]
    setting_text = "" if tuning.setting is None else f" {setting_label}: {format_exact(tuning.setting)}."
    yield Paragraph(
        text=f"{MODELS[recipe.model]} with {format_count(report.input_count, 'input')}. "
        f"Ranking: {SELECTIONS[recipe.selection]}.{setting_text} A score above {format_exact(report.cutoff)} calls a "
        f"case: the cut-off for {format_share(recipe.target_specificity)} specificity among held-out controls."
    )
    yield Table(
        caption="Inputs" if len(report.inputs) == report.input_count else "The weightiest inputs",
        columns=[
            "Input",
            "Share of splits" if recipe.model == "forest" else "Weight for one SD",
            "Own AUC",
            "Folds that chose it",
        ],
        rows=[
            [
                summary.name,
                format_number(summary.weight, 3),
                format_decimal(summary.auc),
                format_percent(summary.chosen, 0),
            ]
            for summary in report.inputs
        ],
        note="An input's own AUC is apparent, and is below 0.5 where cases have less of it.",
    )
    yield Table(
        caption="The inner loop's AUC",
        columns=["Features", *labels],
        rows=[
            [f"{size:,}", *map(format_decimal, row)]
            for size, row in zip(tuning.sizes, tuning.auc, strict=True)
        ],
        note="The highest chose the model, so it is no estimate of its accuracy.",
    )


def describe_features(report: RunReport) -> Iterator[Block]:
    profiles = report.profiles
    if profiles is None:
        return
    yield Paragraph(
        text=f"PLS-DA on all the training specimens has {format_count(profiles.components, 'component')}. "
        f"In 95% of shuffles of the outcomes, no selectivity ratio is above "
        f"{format_number(profiles.permutation_cutoff, 3)}. Features above it here: {profiles.above_permutation_cutoff:,}. "
        "A ratio is drawn downwards where cases have less."
    )
    cutoffs = {"Permutation cut-off": profiles.permutation_cutoff, "F-test cut-off": profiles.f_cutoff}
    lines = {name: [-cutoff, cutoff] for name, cutoff in cutoffs.items() if cutoff is not None}
    yield build_stem_chart("Selectivity ratio", profiles.selectivity, "signed ratio", profiles.by_mz, lines)
    yield build_stem_chart(
        "Variable importance in projection", profiles.vip, "VIP", profiles.by_mz, {"VIP of 1": [1]}
    )
    yield build_stem_chart("PLS-DA coefficients", profiles.coefficients, "coefficient", profiles.by_mz, {})
    yield build_stem_chart("Wilcoxon scan", profiles.minus_log10_p, "−log10 p", profiles.by_mz, {})
