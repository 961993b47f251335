"""The covariate-adjusted ROC curve, for controls that were matched to the cases."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.auc_intervals import compute_envelope_interval
from analysis.accuracy.cuts import count_allowed_positives
from analysis.accuracy.inference import (
    TOO_FEW_SUBJECTS,
    Interval,
    compute_clopper_pearson,
    compute_envelope,
    compute_percentile_interval,
    get_critical_value,
)
from analysis.accuracy.placement import (
    PlacementCounts,
    average_case_placements,
    build_residual_counter,
    build_stratum_counter,
    compute_case_placements,
)
from analysis.accuracy.sensitivity import sensitivity_at_specificity
from analysis.accuracy.stratification import StratifiedSample, build_stratified_sample, count_effective_pairs
from analysis.accuracy.subjects import (
    compute_degrees_of_freedom,
    compute_effective_size,
    has_too_few_subjects,
    select_subjects,
)
from analysis.checks import Floats, Rng, as_outcome, as_seed, freeze_array

# Residuals would order the cases that tie at the cut by their covariates alone, so their fraction is limited.
_MAX_TIED_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class AdjustedRoc:
    """A covariate-adjusted ROC curve with its summary measures.

    Attributes
    ----------
    auc : float
        Mean placement of the cases among their own controls.
    auc_ci : (float, float) or None
        Confidence interval of `auc`.
    sensitivity : float or None
        Adjusted sensitivity at `specificity`.
    sensitivity_ci : (float, float) or None
        Confidence interval of `sensitivity`.
    specificity : float
        Target specificity.
    curve_sensitivity, curve_specificity : ndarray of shape (k,)
        Points of the curve, to be joined by straight lines.
    cases, controls : int
        Numbers of specimens in the strata that have both classes.
    cases_left_out : int
        Number of cases whose stratum has no control.
    level : float
        Two-sided confidence level.
    n_resamples : int
        Number of resamples.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    auc: float
    auc_ci: Interval | None
    sensitivity: float | None
    sensitivity_ci: Interval | None
    specificity: float
    curve_sensitivity: Floats
    curve_specificity: Floats
    cases: int
    controls: int
    cases_left_out: int
    level: float
    n_resamples: int
    seed: int
    method: str
    reason: str | None


def adjusted_roc(
    outcome: ArrayLike,
    score: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    specificity: float = 0.98,
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> AdjustedRoc:
    """Estimate the covariate-adjusted ROC curve, in which each case is ranked among comparable controls.

    Exactly one of `strata` and `covariates` is required. Ties count half in the AUC. The percentile bootstrap
    intervals are widened to the logit, Newcombe and Clopper-Pearson intervals.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    strata : array_like of shape (n,), optional
        Stratum labels. A case is ranked among the controls of its stratum. For matched sets, pass the sets as
        `subject` too, so that whole sets are resampled.
    covariates : array_like of shape (n, k) or (n,), optional
        Finite covariates. A case is ranked within narrow bands of a linear model fitted in controls. A band
        has too few controls for a high specificity, so sensitivity is computed on the model's residuals.
    specificity : float, default 0.98
        Target specificity, in (0, 1].
    level : float, default 0.95
        Two-sided confidence level.
    n_resamples : int, default 2000
        Number of bootstrap resamples, at least 100.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    AdjustedRoc
        The adjusted `auc` and `sensitivity` with their intervals, and the curve.

    Raises
    ------
    NotEstimable
        If no stratum has both classes, or the linear model cannot be fitted in controls.

    References
    ----------
    .. [1] Janes and Pepe (2008). Adjusting for covariates in studies of diagnostic, screening, or prognostic
       markers: an old concept in a new setting. American Journal of Epidemiology.

    Examples
    --------
    >>> from analysis import adjusted_roc, auc
    >>> outcome, score = [0, 0, 1, 1] * 2, [1, 2, 3, 4, 11, 12, 13, 14]
    >>> auc(outcome, score), adjusted_roc(outcome, score, strata=["a"] * 4 + ["b"] * 4, rng=1).auc
    (0.75, 1.0)
    """
    outcome, seed = as_outcome(outcome), as_seed(rng)
    case_count = int(outcome.sum())
    sample = build_stratified_sample(outcome, [score], strata, covariates, subject)
    outcome, score, stratum, subject = sample.outcome, sample.scores[0], sample.strata[0], sample.subject
    counters = [build_stratum_counter(outcome, score, stratum)]
    if sample.covariates is not None:
        counters.append(build_residual_counter(outcome, score, sample.covariates))
    observed = [counter(np.ones((1, len(outcome)), np.int64)) for counter in counters]
    placements, is_positive = (
        compute_case_placements(observed[0], specificity)[0][0],
        compute_case_placements(observed[-1], specificity)[1][0],
    )
    area, sensitivity = float(placements.mean()), float(is_positive.mean())
    auc_ci = sensitivity_ci = None
    if not has_too_few_subjects(outcome, subject):
        means = [
            [
                average_case_placements(counter(weights), weights[:, outcome], specificity)
                for counter in counters
            ]
            for weights in sample.draw_weights(seed, n_resamples)
        ]
        areas, sensitivities = (
            np.hstack([values[0][0] for values in means]),
            np.hstack([values[-1][1] for values in means]),
        )
        auc_ci = _estimate_auc_interval(sample, placements, areas, level)
        size = compute_effective_size(is_positive, select_subjects(subject, outcome))
        sensitivity_ci = compute_envelope(
            compute_percentile_interval(sensitivities, level),
            compute_clopper_pearson(sensitivity * size, size, level),
        )
    missing_reason = _explain_missing_sensitivity(sample, observed[-1], specificity)
    below, through, total = (values[0] for values in observed[0])
    curve_specificity, curve_sensitivity = _compute_curve(below / total, through / total)
    return AdjustedRoc(
        auc=area,
        auc_ci=auc_ci,
        sensitivity=None if missing_reason else sensitivity,
        sensitivity_ci=None if missing_reason else sensitivity_ci,
        specificity=float(specificity),
        curve_sensitivity=freeze_array(curve_sensitivity),
        curve_specificity=freeze_array(curve_specificity),
        cases=len(placements),
        controls=len(outcome) - len(placements),
        cases_left_out=case_count - len(placements),
        level=level,
        n_resamples=n_resamples,
        seed=seed,
        method=f"placement within {'strata' if covariates is None else 'bands of a linear model'}; bootstrap",
        reason=missing_reason if auc_ci else TOO_FEW_SUBJECTS,
    )


def _estimate_auc_interval(
    sample: StratifiedSample, placements: Floats, areas: Floats, level: float
) -> Interval:
    outcome, subject, area = sample.outcome, sample.subject, float(placements.mean())
    sizes = (
        compute_effective_size(placements, select_subjects(subject, outcome)),
        compute_effective_size(sample.scores[0][~outcome], select_subjects(subject, ~outcome)),
    )
    margin = get_critical_value(level, compute_degrees_of_freedom(outcome, subject)) * float(areas.std())
    m, n = (np.unique(sample.strata[0][rows], return_counts=True)[1] for rows in (outcome, ~outcome))
    trials = count_effective_pairs(m, n)
    return compute_envelope(
        compute_percentile_interval(areas, level),
        compute_envelope_interval(area, margin, sizes, level),
        compute_clopper_pearson(area * trials, trials, level),
    )


def _explain_missing_sensitivity(
    sample: StratifiedSample, observed: PlacementCounts, specificity: float
) -> str | None:
    # Exceeding all of a few matched controls does not establish a high specificity.
    if count_allowed_positives(observed[2], specificity).min() == 0:
        return "a case has too few controls of its own to set a cut at this specificity"
    if sample.covariates is not None:
        outcome, score = sample.outcome, sample.scores[0]
        cut = sensitivity_at_specificity(outcome, score, specificity).cut
        if np.mean(score[outcome] == cut) > _MAX_TIED_SHARE:
            return "cases tie with controls at the cut, and residuals would break the ties"
    return None


def _compute_curve(below: Floats, through: Floats) -> tuple[Floats, Floats]:
    """Return the specificities and sensitivities of the curve.

    A case that ties with controls raises the curve linearly from `below` to `through`. Any other adds a step.
    """
    knots = np.unique(np.r_[0, below, through, 1])
    start, stop, tied = knots.searchsorted(below), knots.searchsorted(through), through > below
    steps = np.bincount(start[~tied], minlength=len(knots))
    slopes = 1 / (through - below)[tied]
    slope = (
        np.bincount(start[tied], slopes, len(knots)) - np.bincount(stop[tied], slopes, len(knots))
    ).cumsum()
    rises = np.column_stack([np.append(slope[:-1] * np.diff(knots), 0), steps])[::-1].clip(0).ravel().cumsum()
    return knots[::-1].repeat(2), rises / rises[-1]
