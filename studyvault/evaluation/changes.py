"""What a reader would conclude differently from two scorings of one request."""

from collections.abc import Iterator

from studyvault.display import numbers
from studyvault.evaluation.presenters.formatting import ResultsFormatter, format_status, format_value
from studyvault.evaluation.results import Estimate, Results

SUCCESS_LABELS = {True: "met", False: "not met", None: "not judged"}


def get_changes(stored: Results, current: Results) -> list[str]:
    """One sentence for each verdict or primary figure that is displayed differently, with verdicts first."""
    return [
        *get_verdict_changes(stored, current),
        *_describe_changes(dict(_list_figures(stored)), dict(_list_figures(current))),
    ]


def get_verdict_changes(stored: Results, current: Results) -> list[str]:
    return _describe_changes(dict(_list_verdicts(stored)), dict(_list_verdicts(current)))


def _describe_changes(before: dict[tuple[str, str], str], after: dict[tuple[str, str], str]) -> list[str]:
    return [
        f"{key[1]} changes from {before.get(key, 'absent')} to {after.get(key, 'absent')}."
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def _list_verdicts(results: Results) -> Iterator[tuple[tuple[str, str], str]]:
    """Keys are a model's ID, since names may repeat, and the subject of a sentence."""
    formatter = ResultsFormatter(results, in_study=True)
    for model in results.models:
        yield (
            (model.id, f"{formatter.format_name(model)}: success"),
            f"“{SUCCESS_LABELS[model.figures.success]}”",
        )
        yield (
            (model.id, f"{formatter.format_name(model)}: the status"),
            f"“{format_status(model.confirmatory).lower()}”",
        )
    for comparison in results.comparisons:
        if comparison.hypothesis:
            subject = (
                f"{formatter.format_name(results.model(comparison.a))}: the finding against the comparator"
            )
            text = f"“{results.get_finding(comparison)}” ({format_status(comparison.confirmatory).lower()})"
            yield (comparison.a, subject), text


def _list_figures(results: Results) -> Iterator[tuple[tuple[str, str], str]]:
    formatter, plan = ResultsFormatter(results, in_study=True), results.plan
    for model in results.models:
        estimates: dict[str, Estimate] = {}
        if model.survival:
            estimates |= {kind: model.survival.primary.measure(kind) for kind in plan.concordances}
        if model.binary:
            estimates |= {measure: model.binary.primary.measure(measure) for measure in plan.measures}
            if model.binary.adjusted:
                estimates["adjusted_auc"] = model.binary.adjusted.auc
        for measure, estimate in estimates.items():
            if estimate.value is not None:
                subject = f"{formatter.format_name(model)}: {formatter.format_measure(measure)}"
                yield (model.id, subject), _format_estimate(estimate, measure)


def _format_estimate(estimate: Estimate, measure: str) -> str:
    text = format_value(estimate.value, measure)
    if estimate.low is None:
        return text
    return f"{text} ({numbers.format_interval(estimate.low, estimate.high, lambda end: format_value(end, measure))})"
