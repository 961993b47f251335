"""How each figure of the summary is blurred, so that no figure fixes one specimen's outcome.

A team knows its predictions, the training outcomes and, at worst, the number of cases. Each rule gives one
output for an extreme result and for its neighbours, so the output does not say which of them occurred.
"""

from math import ceil, floor
from typing import Literal

from studyvault.evaluation.results import Estimate, HiddenCounts, Judged, ModelResult, Results
from studyvault.records.base import Record

CALL_MEASURES = ("sensitivity", "specificity")
# A count of this many specimens or fewer is treated as exactly this many.
EXTREME_COUNT = 2
# An area within this many specimens of an extreme has no interval, whose width would locate its errors.
NO_INTERVAL_COUNT = 5
# Each step of a coarse sensitivity spans at least this many cases.
MIN_STEP_CASES = 3
SENSITIVITY_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2)


class SummaryFigure(Record):
    """`value` is the estimate if shown, an approximation if coarse, and otherwise a bound on the estimate.

    An absent figure has no reason, which could follow outcomes.
    """

    measure: Judged
    state: Literal["shown", "coarse", "at_least", "at_most", "withheld", "absent"]
    value: float | None = None
    low: float | None = None
    high: float | None = None


def build_figure(model: ModelResult, results: Results, measure: Judged) -> SummaryFigure:
    estimate, counts, figure = get_estimate(model, measure), model.hidden_counts, None
    is_call_measure = measure in CALL_MEASURES
    if counts is not None and not (model.revealing_calls if is_call_measure else model.revealing_scores):
        if estimate is None or estimate.value is None:
            figure = SummaryFigure(measure=measure, state="absent")
        elif is_call_measure:
            figure = _build_rate(measure, estimate, model, counts, results)
        elif measure == "sensitivity_at_specificity":
            figure = _build_sensitivity_at_specificity(estimate.value, model, counts, results)
        else:
            figure = _build_area(measure, estimate, counts, results)
    return figure or SummaryFigure(measure=measure, state="withheld")


def build_rounded_figure(measure: Judged, estimate: Estimate) -> SummaryFigure:
    low, high = _round_interval(estimate)
    return SummaryFigure(
        measure=measure, state="shown", value=round(estimate.value or 0.0, 2), low=low, high=high
    )


def get_estimate(model: ModelResult, measure: Judged) -> Estimate | None:
    if measure == "adjusted_auc":
        return model.binary.adjusted.auc if model.binary and model.binary.adjusted else None
    figures = model.binary or model.survival
    return getattr(figures.primary, measure) if figures else None


def get_primary_sizes(results: Results) -> tuple[int, int]:
    """Return the numbers of primary cases and of primary controls, scored or not."""
    case_count, control_count = (
        next(group.specimens for group in results.groups if group.kind == kind)
        for kind in ("window", "control_group")
    )
    return case_count, control_count


def count_unscored(model: ModelResult) -> int:
    return sum(group.unscored for group in model.unscored)


def count_added_errors(counts: HiddenCounts) -> int:
    """Return how many cases and controls must swap calls for each kind of error to reach `EXTREME_COUNT`."""
    return max(0, EXTREME_COUNT - min(counts.positive_controls, counts.cases - counts.positive_cases))


def _build_rate(
    measure: Judged, estimate: Estimate, model: ModelResult, counts: HiddenCounts, results: Results
) -> SummaryFigure | None:
    """The two rates are blurred together, since a team that knows its calls can derive one from the other."""
    added_errors = count_added_errors(counts)
    fewest_correct = min(counts.positive_cases, counts.controls - counts.positive_controls)
    if fewest_correct - added_errors <= EXTREME_COUNT:
        return None
    # An exact rate gives its denominator, and so how many of a team's failed assays are cases.
    unscored_count = count_unscored(model)
    is_extreme = min(counts.positive_controls, counts.cases - counts.positive_cases) <= EXTREME_COUNT
    if not (is_extreme or unscored_count):
        return build_rounded_figure(measure, estimate)
    case_count, control_count = get_primary_sizes(results)
    correct_count, total = estimate.k or 0, estimate.n or 0
    if measure == "sensitivity":
        bound = (correct_count - added_errors) / case_count
    else:
        bound = 1 - (total - correct_count + added_errors) / max(control_count - unscored_count, 1)
    # The counts do not bound a weighted rate.
    if estimate.k is None or bound > (estimate.value or 0) + 1e-9:
        return None
    return SummaryFigure(measure=measure, state="at_least", value=_round_down(max(bound, 0)))


def _build_sensitivity_at_specificity(
    value: float, model: ModelResult, counts: HiddenCounts, results: Results
) -> SummaryFigure | None:
    """The exact value would give the rank of the control at the cut, so it is always coarse."""
    step = next((step for step in SENSITIVITY_STEPS if step * counts.cases >= MIN_STEP_CASES), None)
    if step is None or counts.score_range is None or counts.controls_above_cut < EXTREME_COUNT:
        return None
    origin = 0.0
    if model.has_calls and model.binary:
        # With no control between the team's cut-off and this cut, every specimen between them is a case.
        added_errors = count_added_errors(counts)
        if abs(counts.positive_controls + added_errors - counts.controls_above_cut) < EXTREME_COUNT:
            return None
        # A step is centred on the calls, so that the two figures together leave more than one rank.
        if not model.revealing_calls:
            origin = ((model.binary.primary.sensitivity.k or 0) - added_errors) / get_primary_sizes(results)[
                0
            ]
    rounded = origin + step * round((value - origin) / step)
    measure: Judged = "sensitivity_at_specificity"
    # An end step may hold a single count, so it joins the step beside it.
    low_edge, high_edge = (
        origin + step * (round((end - origin) / step) + shift) for end, shift in ((0, 1.5), (1, -1.5))
    )
    if rounded > high_edge:
        return SummaryFigure(measure=measure, state="at_least", value=_round_down(high_edge))
    if rounded < low_edge:
        return SummaryFigure(measure=measure, state="at_most", value=_round_up(low_edge))
    return SummaryFigure(measure=measure, state="coarse", value=round(rounded, 2))


def _build_area(
    measure: Judged, estimate: Estimate, counts: HiddenCounts, results: Results
) -> SummaryFigure | None:
    """An AUC, partial AUC or C-index near its best possible value says that the top score is a case."""
    plan, value = results.plan, estimate.value or 0.0
    case_count, control_count = get_primary_sizes(results)
    if counts.score_range is None:
        return None
    low, high = counts.score_range
    width = 1.0
    if measure == "partial_auc":
        width = plan.partial_auc_to - plan.partial_auc_from
        low, high = 0.0, width * max(2 * high - 1, 0)
    # The most that moving one specimen from one end of the ranking to the other can change the area.
    influence = max(width / case_count, 0 if plan.outcome == "survival" else 1 / control_count)
    low_edge = _round_up(low + EXTREME_COUNT * influence)
    high_edge = _round_down(high - EXTREME_COUNT * influence)
    if low_edge >= high_edge:
        return None
    if round(value, 2) > high_edge:
        return SummaryFigure(measure=measure, state="at_least", value=high_edge)
    if round(value, 2) < low_edge:
        return SummaryFigure(measure=measure, state="at_most", value=low_edge)
    if min(round(value, 2) - low, high - round(value, 2)) <= NO_INTERVAL_COUNT * influence:
        return SummaryFigure(measure=measure, state="coarse", value=round(value, 2))
    if influence > 0.01 and estimate.low is not None and estimate.high is not None:
        # In a small group, a narrow interval would still rule out a case with the lowest score.
        ends = {"low": floor(20 * estimate.low) / 20, "high": ceil(20 * estimate.high) / 20}
        estimate = estimate.model_copy(update=ends)
    return build_rounded_figure(measure, estimate)


def _round_down(value: float) -> float:
    return floor(round(100 * value, 6)) / 100


def _round_up(value: float) -> float:
    return ceil(round(100 * value, 6)) / 100


def _round_interval(estimate: Estimate) -> tuple[float | None, float | None]:
    if estimate.low is None or estimate.high is None:
        return None, None
    low, high = round(estimate.low, 2), round(estimate.high, 2)
    if low == high:
        return max(0.0, round(low - 0.01, 2)), min(1.0, round(high + 0.01, 2))
    return low, high
