"""A scan report as sections of text, tables and charts. It computes no statistics, so pages can import it."""

import math
from collections.abc import Iterator

from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import (
    MISSING_VALUE,
    format_count,
    format_decimal,
    format_number,
    format_p_value,
    format_percent,
)
from studyvault.scans import charts
from studyvault.scans.report import Calls, FeatureScan, Finding, Rule, ScanReport
from studyvault.scans.shares import SERIOUS_DIFFERENCE
from studyvault.scans.summary import ScanSummary


def describe(report: ScanReport) -> list[Section]:
    """Return the report's sections, omitting those with no content."""
    builders = {
        "Findings": _describe_findings,
        "Checks": _describe_checks,
        "Features": _describe_features,
        "Batches": _describe_batches,
        "Replicates": _describe_replicates,
        "Benchmark rules": _describe_rules,
        "Method": _describe_method,
    }
    return [
        Section(title=title, blocks=blocks)
        for title, build_blocks in builders.items()
        if (blocks := list(build_blocks(report)))
    ]


def describe_finding(finding: Finding, *, brief: bool = False) -> Paragraph:
    """With `brief`, only the observation, without its strength or the recommended action."""
    text = finding.seen if brief else finding.message
    return Paragraph(text=text, tone="serious" if finding.serious else "warning")


def describe_rule(rule: Rule, name: str, *, caption: str) -> Block:
    """Return a table of the rule's weights, or a note if it has no model."""
    if not rule.features:
        return Paragraph(text=f"{name}: no model, since no feature met the level for entry.", tone="note")
    weights = zip(rule.features, rule.weights, strict=True)
    return Table(
        caption=caption,
        columns=["Feature", "Weight"],
        rows=[[feature, format_number(weight, 6)] for feature, weight in weights],
        note=f"A case is called when the weighted sum is at or above {format_number(-rule.intercept, 6)}.",
    )


def _describe_findings(report: ScanReport) -> Iterator[Block]:
    summary = ScanSummary.from_report(report)
    yield summary.describe_headline()
    yield from map(describe_finding, report.findings)
    yield from summary.describe_unchecked()


def _describe_checks(report: ScanReport) -> Iterator[Block]:
    if report.checks:
        yield Table(
            caption="Every check, whether or not it found anything",
            columns=["Check", "Result", "p", "Holm p"],
            rows=[
                [
                    f"{check.title}\n{check.method}".strip(),
                    check.result,
                    format_p_value(check.p),
                    format_p_value(check.holm_p),
                ]
                for check in report.checks
            ],
        )
    yield from map(charts.build_order_chart, report.pictures.orders)


def _describe_features(report: ScanReport) -> Iterator[Block]:
    if (scan := report.scan) is None:
        return
    settings, pictures = report.settings, report.pictures
    text = (
        f"Of {format_count(scan.features, 'feature')}, {scan.significant:,} have p ≤ "
        f"{settings.threshold:g}, where chance gives {format_number(scan.expected, 2)}. {scan.discoveries:,} pass "
        f"a false discovery rate of 5%, and {scan.familywise:,} a family-wise error rate of 5%."
    )
    if is_stratified := bool(scan.strata or report.batches):
        text += " These counts include any effect of batch or run order, so they are not evidence of biology."
    for label, feature_count in (
        ("Left out by the quality mask", scan.masked),
        ("Constant, so given p 1", scan.constant),
        ("Not tested, for having no value in one class", scan.untested),
    ):
        text += f" {label}: {format_count(feature_count, 'feature')}." if feature_count else ""
    yield Paragraph(text=text)
    if is_stratified:
        yield from _describe_supported_features(scan)
    if pictures.profile:
        yield charts.build_profile_chart(pictures.profile, math.log10(settings.threshold))
    yield _build_top_feature_table(scan, settings.permutations, is_stratified)
    yield from map(charts.build_mean_spectra_chart, pictures.spectra)
    yield from (
        charts.build_scatter_chart(points)
        for points in (*pictures.pairs, pictures.components)
        if points and points.x
    )


def _build_top_feature_table(scan: FeatureScan, permutation_count: int, is_stratified: bool) -> Table:
    has_stratified_p = scan.within_batches is not None
    stratified_title = "Within run blocks" if scan.strata == "run_blocks" else "Within batches"
    p_titles = [
        "p",
        "q",
        "Max-T p",
        *[stratified_title] * has_stratified_p,
        "p after scaling",
        "Least shuffled p",
    ]
    rows = []
    for top in scan.top:
        stratified_p = [top.within_batch_p] * has_stratified_p
        p_values = [top.p, top.q, top.adjusted_p, *stratified_p, top.scaled_p, top.least_shuffled_p]
        rows.append(
            [top.feature, format_decimal(top.auc), f"{top.missing:,}", *map(format_p_value, p_values)]
        )
    return Table(
        caption="The strongest features" + ", before allowing for batch or run order" * is_stratified,
        columns=["Feature", "AUC", "Missing", *p_titles],
        rows=rows,
        note="An AUC below 0.5 means lower in cases. The last two columns are Sorace's checks: p after scaling "
        f"the feature to run from 0 to 1, and the least p in {permutation_count:,} shuffles of the outcomes.",
    )


def _describe_supported_features(scan: FeatureScan) -> Iterator[Block]:
    strata = (
        "run blocks (consecutive measurements of one batch)" if scan.strata == "run_blocks" else "batches"
    )
    if scan.within_batches is None:
        text = f"Within {strata} this is not estimable: confounded. No feature is supported as a marker."
        yield Paragraph(text=text, tone="warning")
        return
    text = (
        f"Compared only within {strata}, as a claim about biology needs, {scan.within_batches:,} pass a "
        "family-wise error rate of 5%. This scan supports no other feature as a marker."
    )
    yield Paragraph(text=text, tone="warning" if scan.within_batches < scan.familywise else "plain")
    if scan.supported:
        rows = [[feature, format_p_value(p)] for feature, p in scan.supported]
        yield Table(caption="The strongest of those that pass", columns=["Feature", "Max-T p"], rows=rows)


def _describe_batches(report: ScanReport) -> Iterator[Block]:
    if (batches := report.batches) is None:
        return
    yield Table(
        caption="Subjects in each batch",
        columns=["Batch", "Cases", "Controls"],
        rows=[[name, f"{cases:,}", f"{controls:,}"] for name, cases, controls in batches.counts],
        note=f"The first {len(batches.counts)} of {batches.total:,} batches."
        * (batches.total > len(batches.counts)),
    )
    if report.pictures.components:
        yield charts.build_scatter_chart(report.pictures.components, by_batch=True)
    if batches.histograms:
        yield charts.build_p_histogram_chart(batches.histograms)
    if (agreement := batches.agreement) is None:
        yield Paragraph(text=f"Agreement across batches is not estimable: {batches.note}.", tone="note")
    else:
        yield Paragraph(
            text=f"Features that move the same way in every mixed batch, with no p above "
            f"{format_number(agreement.level, 2)}: {agreement.observed:,}. Shuffling within batches gives "
            f"{format_decimal(agreement.expected, 1)} on average. "
            f"The global test of agreement has p {format_p_value(agreement.p)}, from "
            f"{agreement.permutations:,} shuffles."
        )
        rows = [[feature, format_p_value(p)] for feature, p in agreement.top]
        yield Table(caption="The features that agree best", columns=["Feature", "Largest p"], rows=rows)
    if (points := report.pictures.by_batch) and points.x:
        yield charts.build_feature_by_batch_chart(points)


def _describe_replicates(report: ScanReport) -> Iterator[Block]:
    if report.replicates:
        yield Table(
            caption="Variance components of the strongest features, by REML",
            columns=["Feature", "Subject", "Day", "Residual", "CV", "ICC"],
            rows=[
                [
                    components.feature,
                    *map(format_number, (components.subject, components.day, components.residual)),
                    format_percent(components.cv),
                    format_decimal(components.icc),
                ]
                for components in report.replicates
            ],
            note="Day is the run or batch, and is absent where it cannot be told from subject or residual. "
            "CV is the variation within a subject, and is absent unless the mean is positive.",
        )


def _describe_rules(report: ScanReport) -> Iterator[Block]:
    if (training := report.training) is None:
        return
    yield Paragraph(
        text=f"Fitted on {format_count(training.cases, 'case')} and "
        f"{format_count(training.controls, 'control')}, among whom "
        f"{training.significant:,} features have p ≤ {report.settings.threshold:g}. A model has "
        "shown little unless it beats these rules outside the training part."
    )
    yield Table(
        caption="Routine statistics as a benchmark",
        columns=["Rule", "Part", "Cases called", "Controls cleared", "Not scored", "AUC"],
        rows=[
            [result.rule.name, part, *_format_calls(calls)]
            for result in training.rules
            for part, calls in (("Training", result.training), ("The rest", result.rest))
        ],
    )
    for rule in (result.rule for result in training.rules):
        size = (
            f"{format_count(len(rule.features), 'feature')} kept from {format_count(len(rule.bins), 'bin')}"
        )
        yield describe_rule(rule, rule.name, caption=f"{rule.name}: {size}")
        if rule.features and any(first != last for first, last, _ in rule.bins):
            yield Table(
                caption=f"{rule.name}: the bins",
                columns=["From", "To", "Least p at"],
                rows=[list(feature_bin) for feature_bin in rule.bins],
                note=f"{rule.name}: {format_count(rule.passed, 'feature')} passed the screen.",
            )


def _format_calls(calls: Calls | None) -> list[str]:
    if calls is None:
        return [MISSING_VALUE] * 4
    cases, controls = (
        f"{calls.cases_called:,} of {calls.cases:,}",
        f"{calls.controls_cleared:,} of {calls.controls:,}",
    )
    return [cases, controls, f"{calls.failed:,}", format_decimal(calls.auc)]


def _describe_method(report: ScanReport) -> Iterator[Block]:
    text = (
        "Every test counts subjects, whose replicates are averaged. A finding is serious on full "
        "confounding, or at Holm p < 0.01 across the checks. "
    )
    if report.status and any(check.id.startswith("effect:") for check in report.checks):
        text += (
            "A batch effect or drift also needs the classes' shares to differ, by "
            f"{100 * SERIOUS_DIFFERENCE} percentage points or at p < 0.01. "
        )
    if report.scan:
        text += (
            f"Features get a two-sided Wilcoxon test, and step-down max-T from "
            f"{report.settings.permutations:,} shuffles. "
        )
    yield Paragraph(text=f"{text}The seed is {report.settings.seed}.")
    yield from (Paragraph(text=note, tone="note") for note in report.notes)
