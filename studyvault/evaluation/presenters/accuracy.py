"""Zhu's Table 4 and Figure 2, the success criteria, and the groups beside the primary ones."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph, numbers
from studyvault.evaluation.presenters import charts
from studyvault.evaluation.presenters.formatting import (
    IMPUTATION_LABELS,
    ResultsFormatter,
    build_table,
    format_counts,
    format_estimate,
    format_reasons,
    format_status,
    format_value,
)
from studyvault.evaluation.results import AtSpecificity, Criterion, ModelResult


def describe_primary(formatter: ResultsFormatter) -> Iterator[Block]:
    results = formatter.results
    yield Paragraph(text=_format_introduction(formatter))
    yield from (Paragraph(text=note, tone="warning") for note in results.notes)
    scored = [(model, model.binary) for model in results.models if model.binary]
    yield from formatter.build_accuracy_table(
        f"Accuracy, with {numbers.format_share(formatter.plan.level)} confidence intervals",
        [formatter.model_heading, "Status"] if formatter.in_study else [formatter.model_heading],
        [
            ([formatter.format_name(m), formatter.format_standing(m)][: 1 + formatter.in_study], b.primary)
            for m, b in scored
        ],
    )
    yield from _describe_adjusted(formatter)
    mixed = any(model.confirmatory for model in results.models)
    labels = [
        formatter.format_name(m) + " (exploratory)" * (mixed and not m.confirmatory) for m in results.models
    ]
    curves = [
        (label, m.binary.roc)
        for label, m in zip(labels, results.models, strict=True)
        if m.binary and m.binary.roc
    ]
    if curves:
        styles = {
            label: formatter.styles[formatter.format_name(m)]
            for label, m in zip(labels, results.models, strict=True)
        }
        yield charts.build_roc_chart("ROC curves" if mixed else "ROC curves (exploratory)", curves, styles)
    estimates = [(model, b.primary.sensitivity_at_specificity) for model, b in scored]
    target = numbers.format_share(formatter.plan.target_specificity)
    columns = [
        formatter.model_heading,
        "Calls positive",
        f"Positive at {target} specificity",
        "Specificity achieved",
    ]
    has_too_few_controls = any(estimate.false_positives_allowed == 0 for _, estimate in estimates)
    yield from build_table(
        "Cut-offs",
        columns + ["Interpolated sensitivity"] * formatter.plan.interpolate,
        [
            [
                formatter.format_name(model),
                _format_call_rule(model),
                _format_cut(estimate),
                numbers.format_percent(estimate.achieved_specificity),
            ]
            + [numbers.format_percent(estimate.interpolated)] * formatter.plan.interpolate
            for model, estimate in estimates
        ],
        f"With too few controls to allow one false positive at {target}, the cut is the last control."
        if has_too_few_controls
        else "",
    )


def describe_criteria(formatter: ResultsFormatter) -> Iterator[Block]:
    judged = [(m, m.figures) for m in formatter.results.models if m.figures.criteria]
    rows = [
        [
            formatter.format_name(model),
            format_status(model.confirmatory),
            formatter.format_measure(criterion.measure),
            format_value(criterion.minimum, criterion.measure),
            numbers.format_percent(criterion.level or formatter.plan.success_level, 2),
            format_value(criterion.estimate.low, criterion.measure),
            _format_imputed_bound(criterion),
            "Met" if criterion.met else "Not met",
        ]
        for model, figures in judged
        for criterion in figures.criteria
    ]
    is_divided = any(
        c.level not in (None, formatter.plan.success_level) for _, figures in judged for c in figures.criteria
    )
    for success, verdict in ((True, "Met by"), (False, "Not met by")):
        names = [
            formatter.format_name(m) + " (exploratory)" * (not m.confirmatory)
            for m, b in judged
            if b.success is success
        ]
        if names:
            yield Paragraph(text=f"{verdict} {'; '.join(names)}.")
    yield from build_table(
        "One-sided lower bounds",
        [
            formatter.model_heading,
            "Status",
            "Measure",
            "Least acceptable",
            "Level",
            "Lower bound",
            "With failed assays",
            "Verdict",
        ],
        rows,
        f"The plan's level is {numbers.format_share(formatter.plan.success_level)}. "
        + "Its error rate is shared among the models by Holm's procedure, and between any two steps. "
        * is_divided
        + "A criterion that cannot be computed is not met. "
        + format_reasons(
            (formatter.format_name(m), c.estimate) for m, figures in judged for c in figures.criteria
        ),
    )


def describe_groups(formatter: ResultsFormatter) -> Iterator[Block]:
    yield from formatter.build_accuracy_table(
        f"Each {formatter.plan.split_by} apart (exploratory)",
        [formatter.model_heading, formatter.plan.split_by.capitalize()],
        [([name, part.label], part) for name, b in formatter.binary_models for part in b.cohorts],
    )
    cases = "Cases of every subtype" if formatter.plan.primary_subtype_column else "Later time windows"
    yield from formatter.build_accuracy_table(
        f"{cases}, against the primary controls (exploratory)",
        [formatter.model_heading, "Diagnosed"],
        [([name, window.label], window) for name, b in formatter.binary_models for window in b.windows[1:]],
    )
    rates = [(name, rate) for name, binary in formatter.binary_models for rate in binary.groups]
    yield from build_table(
        "Specificity in the other control groups (exploratory)",
        [
            formatter.model_heading,
            "Control group",
            "Rule",
            "Specificity",
            "Less that in the primary controls",
            "p",
        ],
        [
            [
                name,
                rate.group,
                formatter.format_rule(rate.rule),
                format_estimate(rate.negative),
                format_estimate(rate.difference),
                numbers.format_p_value(rate.p),
            ]
            for name, rate in rates
            if rate.difference
        ],
        format_reasons((name, rate.difference) for name, rate in rates if rate.difference),
    )
    yield from build_table(
        "Other outcomes, counted as neither case nor control (exploratory)",
        [formatter.model_heading, "Outcome", "Rule", "Called negative"],
        [
            [name, r.group, formatter.format_rule(r.rule), format_estimate(r.negative)]
            for name, r in rates
            if r.other_outcome
        ],
        format_reasons((name, rate.negative) for name, rate in rates if rate.other_outcome),
    )
    yield from formatter.build_accuracy_table(
        "Subgroups of the primary cases and controls (exploratory)",
        [formatter.model_heading, "Subgroup"],
        [([name, group.label], group) for name, b in formatter.binary_models for group in b.subgroups],
        "Sensitivity at a specificity uses the cut that the subgroup's own controls give. Calls use the locked cut-off.",
    )


def _describe_adjusted(formatter: ResultsFormatter) -> Iterator[Block]:
    adjusted = [
        (name, binary.adjusted, binary.primary) for name, binary in formatter.binary_models if binary.adjusted
    ]
    role = "which decides the verdicts" if formatter.plan.primary_auc == "adjusted" else "exploratory"
    # Matched sets are too small for a cut, which is no gap worth a note.
    has_cut = bool(formatter.plan.adjust_for)
    yield from build_table(
        f"Accuracy {formatter.adjustment} ({role})",
        [formatter.model_heading, "Cases / controls", "Adjusted AUC", "Pooled AUC"]
        + [formatter.format_measure("sensitivity_at_specificity")] * has_cut,
        [
            [
                name,
                format_counts(a.cases, a.controls),
                format_estimate(a.auc, "auc"),
                format_estimate(pooled.auc, "auc"),
            ]
            + [format_estimate(a.sensitivity_at_specificity)] * has_cut
            for name, a, pooled in adjusted
        ],
        format_reasons(
            (name, estimate)
            for name, a, _ in adjusted
            for estimate in (a.auc, a.sensitivity_at_specificity)[: 1 + has_cut]
        ),
    )


def _format_imputed_bound(criterion: Criterion) -> str:
    bounds = {"worst_case": criterion.worst_case, "median": criterion.at_median}
    texts = (
        f"{format_value(estimate.low, criterion.measure)}\n{IMPUTATION_LABELS[kind]}"
        for kind, estimate in bounds.items()
        if estimate
    )
    return next(texts, numbers.MISSING_VALUE if criterion.estimate.value is None else "not needed")


def _format_introduction(formatter: ResultsFormatter) -> str:
    results = formatter.results
    window, group = (
        next(g for g in results.groups if g.kind == kind) for kind in ("window", "control_group")
    )
    cases, controls = (
        numbers.format_count(window.specimens, "case"),
        numbers.format_count(group.specimens, "control"),
    )
    if formatter.plan.primary_subtype_column:
        cases += f" ({window.label})"
    if any(g.kind == "no_window" for g in results.groups):
        cases += f" diagnosed within {formatter.plan.time_windows[0]} days of the draw"
    if group.label == formatter.plan.primary_control_group:
        controls += f" of the group “{group.label}”"
    text = f"The primary analysis sets {cases} against {controls}"
    text += ", in the validation part." if results.part == "validation" else "."
    if results.repeated_subjects:
        text += (
            f" These are specimens, from {window.subjects:,} and {group.subjects:,} subjects."
            " Intervals and tests allow for the repeats."
        )
    return text + formatter.caveat


def _format_call_rule(model: ModelResult) -> str:
    if model.cutoff is not None:
        return f"score {model.operator} {numbers.format_exact(model.cutoff)}"
    return "as submitted" if model.has_calls else "no calls"


def _format_cut(estimate: AtSpecificity) -> str:
    if estimate.cut is None:
        return numbers.MISSING_VALUE if estimate.value is None else "past a detection limit"
    return f"score {estimate.operator} {numbers.format_exact(estimate.cut)}"
