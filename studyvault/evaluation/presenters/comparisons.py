"""Models against the comparator, between steps (Zhu's Table 5) and against each other."""

from collections.abc import Iterator

from studyvault.display import Block, Paragraph, numbers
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
from studyvault.evaluation.results import Comparison, Contrast, Results

FINDING_LABELS = {"better": "Better", "worse": "Worse", "inconclusive": "No difference shown"}


def describe_comparisons(formatter: ResultsFormatter) -> Iterator[Block]:
    results, plan = formatter.results, formatter.plan
    if not results.comparisons:
        return
    yield Paragraph(
        text="Each comparison uses only the specimens that both sides scored, so its figures can differ from "
        "those above. A large p is no evidence of equivalence: the interval shows what remains possible."
    )
    hypotheses = [c for c in results.comparisons if c.hypothesis]
    has_failures = any(c.with_failures for c in hypotheses)
    sided = "two-sided" if plan.alternative == "two-sided" else "one-sided, for a gain"
    yield from build_table(
        "Primary hypotheses, against the comparator",
        [
            formatter.model_heading,
            "Status",
            "Measure",
            "Difference",
            "p",
            *["With failed assays"] * has_failures,
            *["Holm p"] * (plan.multiplicity == "holm"),
            "Finding",
        ],
        [
            [
                formatter.format_name(results.model(c.a)),
                _format_status(c),
                _format_measure(formatter, c.contrasts[0]),
            ]
            + [
                format_estimate(c.contrasts[0].difference, c.contrasts[0].measure),
                numbers.format_p_value(c.contrasts[0].p),
            ]
            + [_format_imputed_contrast(c)] * has_failures
            + [numbers.format_p_value(c.adjusted_p)] * (plan.multiplicity == "holm")
            + [_format_finding(results, c)]
            for c in hypotheses
        ],
        f"Findings are at a significance level of {results.alpha:g}"
        + f", this step's share of {plan.alpha:g}" * (results.alpha < plan.alpha)
        + f". p is {sided}. Intervals are not adjusted."
        + " For AUCs, the p behind a finding also allows for skew, as the interval does."
        * any(c.contrasts[0].interval_p is not None for c in hypotheses)
        + " A difference must also hold with the favoured side's failed assays put back." * has_failures,
    )
    rest = "exploratory, apart from the primary hypotheses" if any(c.confirmatory for c in hypotheses) else ""
    yield from _describe_contrasts(
        formatter,
        "comparator",
        f"Against the comparator ({rest or 'exploratory'})",
        [formatter.model_heading, "Comparator"],
        sided,
    )
    yield from _describe_contrasts(
        formatter,
        "further_comparator",
        "Against the further comparators (exploratory)",
        [formatter.model_heading, "Comparator"],
        sided,
    )
    yield from _describe_contrasts(
        formatter, "steps", "Step 2 against Step 1 (exploratory)", ["Step 2", "Step 1"], sided
    )
    yield from _describe_contrasts(
        formatter, "teams", "Against each other (exploratory)", ["First", "Second"], "two-sided"
    )
    if test := results.omnibus:
        finding = test.reason or (
            f"chi-square {numbers.format_decimal(test.chi_square, 2)} on "
            f"{numbers.format_count(test.df or 0, 'degree')} of freedom, p {numbers.format_p_value(test.p)} "
            f"by Hotelling's distribution ({numbers.format_p_value(test.large_sample_p)} by the chi-square's)"
        )
        yield Paragraph(
            text=f"Test that all {len(test.models)} AUCs are equal, on {numbers.format_count(test.cases, 'case')} "
            f"and {numbers.format_count(test.controls, 'control')} (exploratory): {finding.rstrip('.')}."
        )


def describe_heterogeneity(formatter: ResultsFormatter) -> Iterator[Block]:
    tests = [
        (formatter.format_name(m), test) for m in formatter.results.models for test in m.figures.heterogeneity
    ]
    yield from build_table(
        "Tests that the subgroups of a column are alike (exploratory)",
        [formatter.model_heading, "Column", "Measure", "Subgroups", "p"],
        [
            [
                name,
                test.column,
                formatter.format_measure(test.measure),
                str(test.df + 1),
                numbers.format_p_value(test.p),
            ]
            for name, test in tests
            if test.df
        ],
        "Cochran's Q, on the subgroups that have an interval. p is not adjusted for the number of tests.",
    )


def _describe_contrasts(
    formatter: ResultsFormatter, kind: str, caption: str, sides: list[str], sided: str
) -> Iterator[Block]:
    comparisons = [c for c in formatter.results.comparisons if c.kind == kind]
    holm = kind == "teams" and formatter.plan.multiplicity == "holm" and len(comparisons) > 1
    rows = [
        [
            _format_sides(formatter, comparison) if index == 0 else "",
            _format_measure(formatter, contrast),
            format_counts(contrast.cases, contrast.controls),
            format_value(contrast.a, contrast.measure),
            format_value(contrast.b, contrast.measure),
            format_estimate(contrast.difference, contrast.measure),
            numbers.format_p_value(contrast.p),
            *[numbers.format_p_value(comparison.adjusted_p) if index == 0 else ""] * holm,
        ]
        for comparison in comparisons
        for index, contrast in enumerate(comparison.contrasts)
    ]
    first = {
        "comparator": "Compared",
        "steps": "Team",
    }.get(kind, "Pair")
    reason_text = format_reasons(
        (_format_sides(formatter, c), contrast.difference) for c in comparisons for contrast in c.contrasts
    )
    columns = [first, "Measure", formatter.count_heading, *sides, "Difference", "p", *["Holm p"] * holm]
    rates = "" if formatter.is_survival else "Differences of rates are in percentage points. "
    if any(contrast.measure == "brier" for c in comparisons for contrast in c.contrasts):
        rates = "A lower Brier score is better. Its test and those of net benefit are two-sided. Otherwise, "
    yield from build_table(caption, columns, rows, f"{rates}p is {sided}. {reason_text}".strip())


def _format_sides(formatter: ResultsFormatter, comparison: Comparison) -> str:
    a, b = formatter.results.model(comparison.a), formatter.results.model(comparison.b)
    if comparison.kind == "steps":
        return a.team if a.primary and a.team else formatter.format_name(a)
    if comparison.kind in ("teams", "further_comparator"):
        return f"{formatter.format_name(a)} against {formatter.format_name(b)}"
    later = a.binary and len(a.binary.windows) > 1 and a.role == "pooled"
    return f"{formatter.format_name(a)}, {comparison.window.lower()}" if later else formatter.format_name(a)


def _format_measure(formatter: ResultsFormatter, contrast: Contrast) -> str:
    if contrast.threshold:
        return f"Net benefit at {numbers.format_share(contrast.threshold)}"
    if contrast.measure != "matched_sensitivity":
        return formatter.format_measure(contrast.measure)
    at = "" if contrast.specificity is None else f" ({numbers.format_percent(contrast.specificity)})"
    return f"Sensitivity at the calls' specificity{at}"


def _format_status(comparison: Comparison) -> str:
    return "\n".join(filter(None, [format_status(comparison.confirmatory), comparison.exploratory_reason]))


def _format_imputed_contrast(comparison: Comparison) -> str:
    if comparison.with_failures is None or comparison.imputation is None:
        return "not needed"
    contrast = comparison.with_failures
    difference = format_value(contrast.difference.value, contrast.measure)
    return f"{difference}, p {numbers.format_p_value(contrast.p)}\n{IMPUTATION_LABELS[comparison.imputation]}"


def _format_finding(results: Results, comparison: Comparison) -> str:
    if comparison.adjusted_p is None or comparison.contrasts[0].difference.value is None:
        return "No test is possible"
    return FINDING_LABELS[results.get_finding(comparison)]
