"""One simulated study for each family of methods. A trial yields what each interval and test made of it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import analysis
from analysis.accuracy.inference import Comparison, Interval
from benchmarks.coverage_model import CUTOFF, PREVALENCE, Cell

# The kind of figure, its method, whether it covered or rejected (None if it gave no answer), and its width.
Finding = tuple[str, str, bool | None, float]
Trial = Iterator[Finding]
Rng = np.random.Generator

# Far fewer than the product's 2,000, for time. That adds noise, which can only raise a test's size.
RESAMPLE_COUNT = 100


def check_coverage(method: str, ci: Interval | None, truth: float) -> Finding:
    if ci is None:
        return "coverage", method, None, 0
    return "coverage", method, ci[0] <= truth <= ci[1], ci[1] - ci[0]


def check_rejection(kind: str, method: str, test: Any) -> Finding:
    return kind, method, None if test.p is None else test.p <= 0.05, 0


def check_comparisons(
    method: str, alike: Comparison, unlike: Comparison, difference: float | None = None
) -> Trial:
    yield check_rejection("size", method, alike)
    yield check_rejection("power", method, unlike)
    if difference is not None:
        yield check_coverage(f"{method}: difference", unlike.ci, difference)


_previous: dict[Cell, Any] = {}


def simulate_auc(cell: Cell, rng: Rng) -> Trial:
    scores = cell.draw(rng, 4)
    fit = analysis.delong(cell.outcome, scores.T)
    first, gap = fit.estimate(0), cell.truth.auc - cell.weaker.auc
    yield check_coverage("AUC", first.ci, cell.truth.auc)
    yield from check_comparisons("Paired DeLong", fit.compare(0, 1), fit.compare(0, 3), gap)
    for kind, columns in (("size", [0, 1, 2]), ("power", [0, 1, 3])):
        yield check_rejection(kind, "Three AUCs", fit.all_equal(columns))
    # The run before is an independent study of the same marker.
    other = _previous.get(cell) or analysis.auc_interval(cell.outcome, cell.draw(rng)[0])
    _previous[cell] = first
    unpaired = (analysis.unpaired_delong(other, item) for item in (first, fit.estimate(3)))
    yield from check_comparisons("Unpaired DeLong", next(unpaired), next(unpaired), gap)


def simulate_se98(cell: Cell, rng: Rng) -> Trial:
    yield check_coverage(
        "SE98", analysis.sensitivity_interval(cell.outcome, cell.draw(rng)[0], rng=rng).ci, cell.truth.se98
    )


def simulate_partial_auc(cell: Cell, rng: Rng) -> Trial:
    yield check_coverage(
        "Partial AUC", analysis.partial_auc(cell.outcome, cell.draw(rng)[0]).ci, cell.truth.partial
    )


def simulate_bootstrap(cell: Cell, rng: Rng) -> Trial:
    result = analysis.bootstrap_accuracy(cell.outcome, cell.draw(rng)[0], n_resamples=199, rng=rng)
    yield check_coverage("Bootstrap AUC", result.auc_ci, cell.truth.auc)


def simulate_paired(cell: Cell, rng: Rng) -> Trial:
    a, *others = cell.draw(rng, 3)
    alike, unlike = (
        analysis.compare_sensitivities(cell.outcome, a, b, n_resamples=RESAMPLE_COUNT, rng=rng)
        for b in others
    )
    yield from check_comparisons("Two SE98s", alike, unlike, cell.truth.se98 - cell.weaker.se98)


def simulate_matched(cell: Cell, rng: Rng) -> Trial:
    a, *others = cell.draw(rng, 3)
    alike, unlike = (
        analysis.sensitivity_at_matched_specificity(
            cell.outcome, a > CUTOFF, b, n_resamples=RESAMPLE_COUNT, rng=rng
        )
        for b in others
    )
    yield from check_comparisons(
        "Calls against a score", alike, unlike, cell.truth.sensitivity - cell.weaker.sensitivity
    )


def simulate_calls(cell: Cell, rng: Rng) -> Trial:
    y, (a, *others) = cell.outcome, cell.draw(rng, 3) > CUTOFF
    sensitivity, specificity = cell.truth.sensitivity, cell.truth.specificity
    rates, values = analysis.call_accuracy(y, a), analysis.predictive_values(y, a, PREVALENCE)
    true, false = PREVALENCE * sensitivity, (1 - PREVALENCE) * (1 - specificity)
    yield check_coverage("Sensitivity", rates.sensitivity.ci, sensitivity)
    yield check_coverage("Specificity", rates.specificity.ci, specificity)
    yield check_coverage("PPV", values.ppv_ci, true / (true + false))
    yield check_coverage("NPV", values.npv_ci, (1 - PREVALENCE) * specificity / (1 - true - false))
    benefit = analysis.decision_curve(y, PREVALENCE, [0.02], call=a).points[0]
    yield check_coverage("Net benefit", benefit.ci, true - false * 0.02 / 0.98)
    alike, unlike = (analysis.mcnemar(y, a, b).sensitivity for b in others)
    yield from check_comparisons("McNemar", alike, unlike, sensitivity - cell.weaker.sensitivity)
    # A second control group, half the size of the first.
    groups = (analysis.rate(rng.random(cell.controls // 2) < specificity - gap) for gap in (0, 0.05))
    alike, unlike = (_compare_rates(rates.specificity, group) for group in groups)
    yield from check_comparisons("Two control groups", alike, unlike, 0.05)


_compare_rates = cache(analysis.compare_rates)


def simulate_calibration(cell: Cell, rng: Rng) -> Trial:
    result = analysis.calibration(cell.outcome, cell.risk(cell.draw(rng)[0]), PREVALENCE, groups=1)
    yield check_coverage("Calibration intercept", result.intercept.ci, 0)
    yield check_coverage("Calibration slope", result.slope.ci, 1)
    yield check_coverage("Brier score", result.brier.ci, cell.truth.brier)


def simulate_strata(cell: Cell, rng: Rng) -> Trial:
    stratum = np.arange(len(cell.outcome)) % 3
    result = analysis.adjusted_roc(
        cell.outcome, cell.draw(rng)[0] + stratum, strata=stratum, n_resamples=119, rng=rng
    )
    yield check_coverage("AUC within strata", result.auc_ci, cell.truth.auc)
    yield check_coverage("SE98 within strata", result.sensitivity_ci, cell.truth.se98)


def simulate_linear(cell: Cell, rng: Rng) -> Trial:
    age = rng.standard_normal(len(cell.outcome))
    result = analysis.adjusted_roc(
        cell.outcome, cell.draw(rng)[0] + age, covariates=age, n_resamples=119, rng=rng
    )
    yield check_coverage("AUC within bands", result.auc_ci, cell.truth.auc)
    yield check_coverage("SE98 on residuals", result.sensitivity_ci, cell.truth.se98)


def simulate_serial(cell: Cell, rng: Rng) -> Trial:
    """The cell's sizes count subjects, each with one to five samples."""
    subject = np.repeat(np.arange(len(cell.outcome)), np.arange(len(cell.outcome)) % 5 + 1)
    m = int(cell.outcome[subject].sum())
    samples = Cell(m, len(subject) - m, cell.auc, cell.sd, cell.ties)
    y, scores = samples.outcome, samples.draw(rng, 3, subject)
    fit, (a, *others) = analysis.delong(y, scores.T, subject=subject), scores > CUTOFF
    at = analysis.sensitivity_interval(y, scores[0], n_resamples=119, rng=rng, subject=subject)
    rates = analysis.call_accuracy(y, a, subject=subject)
    yield check_coverage("Serial AUC", fit.estimate().ci, cell.truth.auc)
    yield check_coverage("Serial SE98", at.ci, cell.truth.se98)
    yield check_coverage("Serial sensitivity", rates.sensitivity.ci, cell.truth.sensitivity)
    yield from check_comparisons("Serial paired AUCs", fit.compare(0, 1), fit.compare(0, 2))
    alike, unlike = (analysis.mcnemar(y, a, b, subject=subject).sensitivity for b in others)
    yield from check_comparisons("Serial McNemar", alike, unlike)
