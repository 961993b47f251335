"""The report of a run, and the comparison of several runs."""

from collections.abc import Iterator, Mapping

from studyvault.discovery.presenters import binary, survival
from studyvault.discovery.presenters.measurements import (
    describe_failed_specimens,
    describe_spectra,
    describe_variance_components,
)
from studyvault.discovery.recipe import Recipe
from studyvault.discovery.report import AnyReport, SurvivalReport
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import MISSING_VALUE, format_count, format_exact
from studyvault.records.plan_fields import applies_to_outcome


def describe_run(report: AnyReport) -> list[Section]:
    if isinstance(report, SurvivalReport):
        accuracy = survival.describe_accuracy(report)
        model = survival.describe_model(report)
        features = survival.describe_features(report)
    else:
        accuracy = binary.describe_accuracy(report)
        model = binary.describe_model(report)
        features = binary.describe_features(report)
    blocks_by_title: dict[str, list[Block]] = {
        "Accuracy": [*(Paragraph(text=warning, tone="warning") for warning in report.warnings), *accuracy],
        "Model": list(model),
        "Features": list(features),
        "Training data": list(_describe_training_data(report)),
        "Recipe": [_build_recipe_table({"Value": report}, only_differences=False)],
    }
    return [Section(title=title, blocks=blocks) for title, blocks in blocks_by_title.items() if blocks]


def compare_runs(
    reports: Mapping[str, AnyReport], leading_rows: Mapping[str, list[str]] | None = None
) -> list[Section]:
    """Compare `reports`, which are keyed by name and have one outcome type. `leading_rows` precede the figures."""
    figures = {
        name: survival.format_figures(report)
        if isinstance(report, SurvivalReport)
        else binary.format_figures(report)
        for name, report in reports.items()
    }
    rows = [[row, *cells] for row, cells in (leading_rows or {}).items()]
    rows += [
        [row, *(run_figures[row] for run_figures in figures.values())]
        for row in next(iter(figures.values()), [])
    ]
    note = "The best of several runs looks better than it is, since these figures then chose it."
    table = Table(caption="Results", columns=["", *reports], rows=rows, note=note)
    return [
        Section(
            title="Runs side by side", blocks=[table, _build_recipe_table(reports, only_differences=True)]
        )
    ]


def _describe_training_data(report: AnyReport) -> Iterator[Block]:
    outcomes = (
        format_count(report.events, "event")
        if isinstance(report, SurvivalReport)
        else f"{format_count(report.cases, 'case')} and {format_count(report.controls, 'control')}"
    )
    yield Paragraph(
        text=f"{outcomes}, from "
        f"{format_count(report.subjects, 'subject')}. Of {format_count(report.measured, 'feature')}, "
        f"{report.offered:,} pass the ranges and the mask, vary and are mostly measured. "
        f"Missing values given the median: {report.imputed:,}."
    )
    if report.matched_sets:
        yield Paragraph(
            text=f"Folds and resamples keep each matched set together. Matched sets: {report.matched_sets:,}."
        )
    if report.spectra:
        yield from describe_spectra(report.spectra)
    yield from describe_failed_specimens(report.failed)
    yield from describe_variance_components(report.replicates)


def _build_recipe_table(reports: Mapping[str, AnyReport], *, only_differences: bool) -> Table:
    rows = [
        [field.title, *(_format_recipe_field(report.recipe, name) for report in reports.values())]
        for name, field in Recipe.model_fields.items()
        if field.title and any(applies_to_outcome(field, report.outcome) for report in reports.values())
    ]
    rows.append(["Seed", *(str(report.seed) for report in reports.values())])
    if only_differences:
        rows = [row for row in rows if len(set(row[1:])) > 1]
    caption = "Where the recipes differ" if only_differences else "Every choice"
    return Table(caption=caption, columns=["Choice", *reports], rows=rows)


def _format_recipe_field(recipe: Recipe, name: str) -> str:
    text = _format_value(getattr(recipe, name))
    return Recipe.get_option_labels(name).get(text, text)


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value)) or MISSING_VALUE
    if isinstance(value, bool):
        return "yes" if value else "no"
    return MISSING_VALUE if value is None else format_exact(value) if isinstance(value, float) else str(value)
