"""The superseded statistics. Each draws the same random numbers as it did, so that no stored verdict moves."""

from dataclasses import replace
from typing import Any

import numpy as np

from analysis.accuracy import score_pairs
from analysis.accuracy.auc_intervals import compute_envelope_interval
from analysis.accuracy.cuts import count_allowed_positives, find_weighted_cuts
from analysis.accuracy.inference import (
    TOO_FEW_SUBJECTS,
    Alternative,
    Comparison,
    Interval,
    compute_clopper_pearson,
    compute_envelope,
    compute_percentile_interval,
    get_critical_value,
)
from analysis.accuracy.placement import (
    average_case_placements,
    build_residual_counter,
    build_stratum_counter,
    compute_case_placements,
)
from analysis.accuracy.ranks import sort_class_scores
from analysis.accuracy.resampling import assign_resampling_units, draw_weights
from analysis.accuracy.sensitivity import SensitivityEstimate, compute_point_estimate
from analysis.accuracy.subjects import (
    compute_degrees_of_freedom,
    compute_effective_size,
    compute_effective_sizes_above,
    has_too_few_subjects,
    select_subjects,
)
from analysis.checks import Bools, Floats, Ints, NotEstimable, as_outcome, as_subjects
from studyvault.evaluation.estimates import build_estimate
from studyvault.evaluation.estimators import Estimators
from studyvault.evaluation.results import AtSpecificity
from studyvault.records.plan import Plan


def estimate_sensitivity(
    outcome: Bools,
    score: Floats,
    specificity: float,
    *,
    level: float,
    n_resamples: int,
    rng: int,
    subject: Ints | None,
) -> SensitivityEstimate:
    """The cut came from a bootstrap of the controls, and so never lay above the highest one."""
    outcome, subject = as_outcome(outcome), as_subjects(subject, len(outcome))
    cases, controls = sort_class_scores(outcome, score)
    point, generator = compute_point_estimate(cases, controls, specificity), np.random.default_rng(rng)
    ci: Interval | None = None
    if not has_too_few_subjects(outcome, subject):
        size: Floats | float = len(cases)
        if subject is None:
            shares = generator.beta(point.controls - point.allowed, point.allowed + 1, n_resamples)
            cuts = controls.take((shares * point.controls).astype(np.int64), mode="clip")
        else:
            unit, sizes = assign_resampling_units(outcome, subject)
            cuts = np.concatenate(
                [
                    find_weighted_cuts(
                        score[~outcome], weights, count_allowed_positives(weights.sum(axis=1), specificity)
                    )
                    for weights in draw_weights(generator, unit[~outcome], sizes, n_resamples)
                ]
            )
        missed = cases.searchsorted(np.sort(cuts), "right")
        if subject is not None:
            allowance = (
                get_critical_value(level)
                / get_critical_value(level, compute_degrees_of_freedom(outcome, subject))
            ) ** 2
            size = allowance * compute_effective_sizes_above(
                subject[outcome][score[outcome].argsort()], missed
            )
        share = 1 - missed / len(cases)
        draws = generator.beta(share * size + 0.5, (1 - share) * size + 0.5)
        ci = compute_envelope(
            compute_percentile_interval(draws, level),
            (point.sensitivity if point.allowed else 0.0, point.sensitivity),
        )
    reason = None if ci else TOO_FEW_SUBJECTS
    return SensitivityEstimate(
        **vars(point), ci=ci, level=level, n_resamples=n_resamples, seed=rng, method="", reason=reason
    )


class _BootstrapOnly(score_pairs.ScorePair):
    def widen_test(self, test: Comparison, *args: Any) -> Comparison:
        return test


class _UninterpolatedPair(_BootstrapOnly):
    """A tie at the cut left one side at a higher specificity than the other."""

    def count_true_positives(
        self, cases: Floats, controls: Floats, case_weights: Ints, weights: Ints
    ) -> list[Floats]:
        allowed = count_allowed_positives(weights.sum(axis=1), self.specificity)
        return [
            (
                case_weights * (case_scores > find_weighted_cuts(control_scores, weights, allowed)[:, None])
            ).sum(axis=1)
            for case_scores, control_scores in zip(cases, controls, strict=True)
        ]

    def compute_cut_floors(self) -> Floats:
        return np.nextafter(super().compute_cut_floors(), np.inf)


class _CallsAndScore(_BootstrapOnly, score_pairs.CallsAndScore):
    pass


def compare_sensitivities(
    outcome: Bools,
    first: Floats,
    second: Floats,
    specificity: float,
    *,
    alternative: Alternative,
    level: float,
    n_resamples: int,
    rng: int,
    subject: Ints,
) -> score_pairs.SensitivityComparison:
    pair = _UninterpolatedPair(as_outcome(outcome), np.array([first, second]), specificity)
    return pair.compare(alternative, level, n_resamples, rng, subject)


def compare_calls_with_score(
    outcome: Bools,
    call: Floats,
    score: Floats,
    *,
    alternative: Alternative,
    level: float,
    n_resamples: int,
    rng: int,
    subject: Ints,
) -> score_pairs.SensitivityComparison:
    pair = _CallsAndScore(as_outcome(outcome), np.array([call, score]), float(np.mean(call[~outcome] == 0)))
    result = pair.compare(alternative, level, n_resamples, rng, subject)
    if result.ci is None:
        return result
    half_case = 0.5 / result.cases
    return replace(result, ci=(max(-1.0, result.ci[0] - half_case), min(1.0, result.ci[1] + half_case)))


def estimate_adjusted(
    outcome: Bools,
    score: Floats,
    subject: Ints | None,
    plan: Plan,
    seed: int,
    strata: Ints | None = None,
    covariates: Floats | None = None,
) -> dict[str, Any]:
    """Fields of an `Accuracy`. The AUC under a linear model came from residuals, which break ties."""
    outcome, level, specificity = as_outcome(outcome), plan.level, plan.target_specificity
    stratum = np.zeros(len(outcome), np.int64) if strata is None else strata
    rows = np.lexsort((*([] if covariates is None else covariates.T), score, stratum))
    rows = rows[np.isin(stratum[rows], np.intersect1d(stratum[outcome], stratum[~outcome]))]
    if not len(rows):
        raise NotEstimable("no stratum has both a case and a control")
    outcome, score, stratum = outcome[rows], score[rows], stratum[rows]
    subject = as_subjects(select_subjects(subject, rows), len(rows))
    compute_placements = (
        build_stratum_counter(outcome, score, stratum)
        if covariates is None
        else build_residual_counter(outcome, score, covariates[rows])
    )
    observed = compute_placements(np.ones((1, len(rows)), np.int64))
    placements, called = (values[0] for values in compute_case_placements(observed, specificity))
    area, sensitivity = float(placements.mean()), float(called.mean())
    auc_ci = sensitivity_ci = None
    if not has_too_few_subjects(outcome, subject):
        blocks = draw_weights(
            np.random.default_rng(seed), *assign_resampling_units(outcome, subject, stratum), plan.resamples
        )
        areas, shares = np.hstack(
            [
                average_case_placements(compute_placements(weights), weights[:, outcome], specificity)
                for weights in blocks
            ]
        )
        case_subject = select_subjects(subject, outcome)
        sizes = (
            compute_effective_size(placements, case_subject),
            compute_effective_size(score[~outcome], select_subjects(subject, ~outcome)),
        )
        half_width = get_critical_value(level, compute_degrees_of_freedom(outcome, subject)) * float(
            areas.std()
        )
        auc_ci = compute_envelope(
            compute_percentile_interval(areas, level),
            compute_envelope_interval(area, half_width, sizes, level),
        )
        size = compute_effective_size(called, case_subject)
        sensitivity_ci = compute_envelope(
            compute_percentile_interval(shares, level),
            compute_clopper_pearson(sensitivity * size, size, level),
        )
    reason = None if auc_ci else TOO_FEW_SUBJECTS
    at_specificity = build_estimate(sensitivity, sensitivity_ci, reason, resampled=True)
    if count_allowed_positives(observed[2], specificity).min() == 0:
        at_specificity = build_estimate(
            None,
            None,
            reason or "a case has too few controls of its own to set a cut at this specificity",
            resampled=True,
        )
    return {
        "cases": len(placements),
        "controls": len(rows) - len(placements),
        "auc": build_estimate(area, auc_ci, reason, resampled=True),
        "sensitivity_at_specificity": AtSpecificity(**dict(at_specificity)),
    }


ESTIMATORS = Estimators(
    estimate_sensitivity, compare_sensitivities, compare_calls_with_score, pools_validation_markers=False
)
