"""The report's blocks for a survival outcome."""

from collections.abc import Iterator
from math import exp

from analysis.survival.validation import HeldOutC
from studyvault.discovery.presenters.charts import build_stem_chart
from studyvault.discovery.recipe import COMPOUND_SCORE_LABEL
from studyvault.discovery.report import SurvivalReport
from studyvault.display import Block, Paragraph, Table
from studyvault.display.numbers import (
    MISSING_VALUE,
    format_count,
    format_decimal,
    format_exact,
    format_interval,
    format_number,
    format_p_value,
    format_percent,
)
from studyvault.evaluation.risk_groups import format_group_labels

MAX_EXPONENT = 700


def format_figures(report: SurvivalReport) -> dict[str, str]:
    """Return the figures by which runs are compared, by label."""
    return {
        "Subjects and events": f"{report.subjects:,} and {report.events:,}",
        "Inputs": f"{report.input_count:,}" if report.input_count else "no model",
        "Apparent C": format_decimal(report.apparent),
        "Cross-validated C": format_decimal(report.k_fold.c),
        "Half split's C": format_decimal(report.split.c),
        ".632+ C": format_decimal(report.point632_plus),
        "Out-of-bag C": format_decimal(report.out_of_bag.c if report.out_of_bag else None),
    }


def describe_accuracy(report: SurvivalReport) -> Iterator[Block]:
    def format_empty_screens(held_out: HeldOutC) -> str:
        return f"{held_out.no_model:,} of {held_out.splits:,}"

    if not report.input_count:
        yield Paragraph(
            text=f"No model: no feature passed the screen, which keeps {_describe_screen(report)}.",
            tone="warning",
        )
    folds = report.k_fold
    fold_range = format_interval(min(folds.values, default=None), max(folds.values, default=None))
    rows = [
        [
            f"Cross-validation\n{folds.splits} folds",
            f"{format_decimal(folds.c)}\nfolds {fold_range}",
            format_empty_screens(folds),
        ],
        [
            "Split\none half fitted, the other scored",
            format_decimal(report.split.c),
            format_empty_screens(report.split),
        ],
        ["Apparent\non the training specimens", format_decimal(report.apparent), MISSING_VALUE],
    ]
    if out_of_bag := report.out_of_bag:
        estimate = f"{format_decimal(report.point632_plus)}\nout of bag {format_decimal(out_of_bag.c)}"
        rows.insert(
            0,
            [
                f".632+\n{format_count(out_of_bag.splits, 'resample')}",
                estimate,
                format_empty_screens(out_of_bag),
            ],
        )
    yield Table(
        caption="Estimates, all exploratory",
        columns=["Estimate", "Harrell's C", "Empty screens"],
        rows=rows,
        note="The apparent figure is too good, since the model was fitted to those specimens. The others repeat "
        "the screen and the weighting without the subjects that they score. An empty screen counts as 0.5.",
    )
    if folds.failed:
        yield Paragraph(
            text=f"Cross-validation fails {folds.failed:,} of the {report.subjects:,} subjects, which lack too "
            "many of their model's inputs. The frozen model follows the same rule. The figures above are on "
            "the scored subjects.",
            tone="warning",
        )


def describe_model(report: SurvivalReport) -> Iterator[Block]:
    if report.input_count:
        yield Paragraph(
            text=f"{COMPOUND_SCORE_LABEL} of {format_count(report.input_count, 'input')}. "
            f"The Cox screen keeps {_describe_screen(report)}. A higher score means an earlier event. "
            f"Apparent hazard ratio for one unit: {_format_hazard_ratio(report.beta)}."
        )
    caption = "Inputs" if len(report.inputs) == report.input_count else "The inputs of least p"
    yield Table(
        caption=caption if report.input_count else "The features that came nearest",
        columns=["Input", "Hazard ratio for one SD", "z", "p", "q", "Resamples that kept it"],
        rows=[
            [
                summary.name,
                _format_hazard_ratio(summary.beta),
                format_decimal(summary.z, 2),
                format_p_value(summary.p),
                format_p_value(summary.q),
                format_percent(summary.chosen, 0),
            ]
            for summary in report.inputs
        ],
        note="Each is from the input's own Cox model. One that separates perfectly has no hazard ratio.",
    )
    if report.risk_bounds:
        labels = format_group_labels(report.risk_bounds, "higher")
        yield Table(
            caption="Risk groups, frozen on the training scores",
            columns=["Group", "Subjects", "Events"],
            rows=[
                [label, f"{group.subjects:,}", f"{group.events:,}"]
                for label, group in zip(labels, report.groups, strict=True)
            ],
            note="These counts are apparent. The groups will differ less on new specimens.",
        )


def describe_features(report: SurvivalReport) -> Iterator[Block]:
    if report.minus_log10_p:
        yield build_stem_chart("Cox screen", report.minus_log10_p, "−log10 p", report.by_mz, {})


def _describe_screen(report: SurvivalReport) -> str:
    recipe = report.recipe
    return (
        f"the {recipe.top:,} of least p" if recipe.top else f"those with q at most {format_exact(recipe.fdr)}"
    )


def _format_hazard_ratio(beta: float | None) -> str:
    return MISSING_VALUE if beta is None or abs(beta) > MAX_EXPONENT else format_number(exp(beta), 3)
