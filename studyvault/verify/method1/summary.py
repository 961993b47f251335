"""The summary that release 0.1.0 built, which showed extreme figures and those over the failure limit."""

from collections.abc import Sequence

from studyvault.evaluation.results import Judged, ModelResult, Results
from studyvault.evaluation.summary import Summary, SummaryRow, build_summary
from studyvault.evaluation.summary_figures import (
    CALL_MEASURES,
    SummaryFigure,
    build_rounded_figure,
    get_estimate,
    get_primary_sizes,
)

LARGE_GROUP_SIZE = 200


def blind_safe_summary(results: Sequence[Results]) -> Summary:
    return build_summary(results, _build_row)


def _build_row(model: ModelResult, results: Results, measures: Sequence[Judged]) -> SummaryRow:
    is_comparator = model.role == "comparator"
    return SummaryRow(
        name=model.name if is_comparator else model.team or "",
        comparator=is_comparator,
        confirmatory=model.confirmatory,
        figures=[_build_figure(model, results, measure) for measure in measures],
    )


def _build_figure(model: ModelResult, results: Results, measure: Judged) -> SummaryFigure:
    estimate = get_estimate(model, measure)
    if model.revealing_calls if measure in CALL_MEASURES else model.revealing_scores:
        return SummaryFigure(measure=measure, state="withheld")
    if estimate is None or estimate.value is None:
        return SummaryFigure(measure=measure, state="absent")
    case_count, control_count = get_primary_sizes(results)
    sizes = {
        "sensitivity": case_count,
        "sensitivity_at_specificity": case_count,
        "specificity": control_count,
    }
    if model.revealing_denominators and sizes.get(measure, LARGE_GROUP_SIZE) < LARGE_GROUP_SIZE:
        return SummaryFigure(measure=measure, state="coarse", value=round(estimate.value * 20) / 20)
    return build_rounded_figure(measure, estimate)
