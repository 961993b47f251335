"""Comparisons of two models under sampling weights."""

from typing import Any

import numpy as np

from analysis.accuracy.inference import Alternative
from analysis.accuracy.influence import Design, compare_statistics
from analysis.checks import Floats, as_outcome
from analysis.weighted.accuracy import WeightedScore, compare_draws, draw_rates
from studyvault.evaluation.cohort import Sample
from studyvault.evaluation.estimates import convert_paired_test
from studyvault.evaluation.readings import Readings
from studyvault.evaluation.results import Contrasted
from studyvault.records.plan import Plan

METHOD = "weighted, with influence-function variances"


def build_weighted_score(sample: Sample, values: Floats | None = None) -> WeightedScore:
    design = Design(len(sample.outcome), sample.weight, sample.subject)
    return WeightedScore(design, as_outcome(sample.outcome), sample.values if values is None else values)


def compare_weighted(
    plan: Plan, measure: Contrasted, a: Readings, b: Readings, alternative: Alternative, sample: Sample
) -> dict[str, Any]:
    """Return the fields of a `Contrast`. `sample` has a column for each side."""
    design, outcome, columns = (
        Design(len(sample.outcome), sample.weight, sample.subject),
        sample.outcome,
        sample.values.T,
    )
    if measure in ("auc", "sensitivity", "specificity"):
        first, second = (
            build_weighted_score(sample, values).estimate_area()
            if measure == "auc"
            else design.estimate_rate((values == 1) == outcome, outcome == (measure == "sensitivity"))
            for values in columns
        )
        return convert_paired_test(compare_statistics(first, second, alternative, plan.level, METHOD))

    rng, specificity = np.random.default_rng(a.derive_seed(b.id)), plan.target_specificity
    is_calls = [side.scores is None for side in (a, b)]
    if any(is_calls):
        specificity = design.estimate_rate(columns[is_calls.index(True)] == 0, ~outcome).value

    def draw_side(values: Floats, has_calls_only: bool) -> tuple[float, Floats]:
        if has_calls_only:
            rate = design.estimate_rate(values == 1, outcome)
            return rate.value, draw_rates(rate.value, rate.effective_size, plan.resamples, rng)
        score = build_weighted_score(sample, values)
        # The calls' specificity is an estimate too, which doubles the variance of the score's cut.
        draws = score.draw_sensitivities(
            specificity, plan.resamples, rng, interpolate=True, inflation=1 + any(is_calls)
        )
        return score.read_sensitivity(specificity, interpolate=True), draws

    test = compare_draws(
        draw_side(columns[0], is_calls[0]), draw_side(columns[1], is_calls[1]), alternative, plan.level
    )
    return convert_paired_test(test, resampled=True) | {"specificity": specificity}
