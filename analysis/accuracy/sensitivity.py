"""Sensitivity at a fixed specificity, such as SE98."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.cuts import draw_cut_ranks, get_false_positive_rate
from analysis.accuracy.inference import (
    TOO_FEW_SUBJECTS,
    Interval,
    compute_envelope,
    compute_percentile_interval,
    get_critical_value,
)
from analysis.accuracy.ranks import sort_class_scores
from analysis.accuracy.resampling import check_resample_count
from analysis.accuracy.subjects import (
    compute_degrees_of_freedom,
    compute_effective_sizes_above,
    has_too_few_subjects,
    select_subjects,
)
from analysis.checks import (
    Bools,
    Floats,
    Ints,
    Rng,
    as_outcome,
    as_proportion,
    as_seed,
    as_subjects,
    as_vector,
)


@dataclass(frozen=True)
class SensitivityAtSpecificity:
    """The sensitivity at the cut that achieves a target specificity.

    Attributes
    ----------
    sensitivity : float
        Fraction of cases strictly above `cut`.
    cut : float
        The threshold, which is a control's score.
    operator : str
        The comparison with the cut that gives a positive call: always ">".
    specificity : float
        Target specificity.
    achieved_specificity : float
        Fraction of controls at or below `cut`. It is at least `specificity`.
    interpolated : float
        Sensitivity at exactly `specificity` on the linearly interpolated ROC curve, as pROC reports it.
    called : int
        Number of cases above `cut`.
    allowed : int
        Maximum number of controls above `cut`.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    note : str or None
        A warning if there are too few controls to allow one false positive.
    """

    sensitivity: float
    cut: float
    operator: str
    specificity: float
    achieved_specificity: float
    interpolated: float
    called: int
    allowed: int
    cases: int
    controls: int
    note: str | None


@dataclass(frozen=True)
class SensitivityEstimate(SensitivityAtSpecificity):
    """A `SensitivityAtSpecificity`, whose attributes it has, with a confidence interval.

    Attributes
    ----------
    ci : (float, float) or None
        Confidence interval of `sensitivity`.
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

    ci: Interval | None
    level: float
    n_resamples: int
    seed: int
    method: str
    reason: str | None


def sensitivity_at_specificity(
    outcome: ArrayLike, score: ArrayLike, specificity: float = 0.98
) -> SensitivityAtSpecificity:
    """Compute the sensitivity at a fixed specificity, such as SE98.

    With n controls, let k = floor(n(1 - `specificity`)) in exact arithmetic. The cut is the (n - k)th
    smallest control. A score strictly above the cut is positive, so a case that ties with it is negative.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    specificity : float, default 0.98
        Target specificity, in (0, 1].

    Returns
    -------
    SensitivityAtSpecificity
        The `sensitivity`, the `cut` and the `achieved_specificity`.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Pepe (2003). The Statistical Evaluation of Medical Tests for Classification and Prediction. Oxford
       University Press.

    Examples
    --------
    >>> from analysis import sensitivity_at_specificity
    >>> controls, cases = [1, 2, 3, 4, 7], [4, 6, 8, 9]
    >>> result = sensitivity_at_specificity([0] * 5 + [1] * 4, controls + cases, specificity=0.8)
    >>> result.sensitivity, result.cut, result.achieved_specificity
    (0.75, 4.0, 0.8)
    """
    outcome = as_outcome(outcome)
    return compute_point_estimate(
        *sort_class_scores(outcome, as_vector(score, "score", len(outcome))), specificity
    )


def compute_point_estimate(cases: Floats, controls: Floats, specificity: float) -> SensitivityAtSpecificity:
    """Compute `sensitivity_at_specificity` from each class's scores, which must be ascending."""
    m, n = len(cases), len(controls)
    share = get_false_positive_rate(specificity)
    allowed = int(n * share)
    cut = float(controls[n - allowed - 1])
    cases_below, missed = (int(cases.searchsorted(cut, side)) for side in ("left", "right"))
    controls_below, negative = (int(controls.searchsorted(cut, side)) for side in ("left", "right"))
    tie_fraction = (float(n * share) - (n - negative)) / (negative - controls_below)
    return SensitivityAtSpecificity(
        sensitivity=(m - missed) / m,
        cut=cut,
        operator=">",
        specificity=float(specificity),
        achieved_specificity=negative / n,
        interpolated=(m - missed + tie_fraction * (missed - cases_below)) / m,
        called=m - missed,
        allowed=allowed,
        cases=m,
        controls=n,
        note=None
        if allowed
        else "too few controls to allow one false positive: the cut is the highest control",
    )


def sensitivity_interval(
    outcome: ArrayLike,
    score: ArrayLike,
    specificity: float = 0.98,
    *,
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> SensitivityEstimate:
    """Compute `sensitivity_at_specificity` with an interval that allows for the estimation of the cut.

    The number of controls above the true cut is Binomial(n, 1 - `specificity`). Each draw takes that number,
    plus 0 or 1 at random, as the rank of the cut among the controls. With x of m cases strictly above the
    cut, sensitivity is drawn from Beta(x + 1/2, m - x + 1/2). At rank 0 the cut lies above every control and
    sensitivity is 0, so too few controls give a lower limit of 0.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    specificity : float, default 0.98
        Target specificity, in (0, 1].
    level : float, default 0.95
        Two-sided confidence level.
    n_resamples : int, default 2000
        Number of draws, at least 100.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    subject : array_like of shape (n,), optional
        Subject labels. n, x and m are then effective counts, with the adjustment of Korn and Graubard [1]_.

    Returns
    -------
    SensitivityEstimate
        The `sensitivity` and its `ci`.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Korn and Graubard (1998). Confidence intervals for proportions with small expected number of
       positive counts estimated from survey data. Survey Methodology.
    """
    outcome = as_outcome(outcome)
    score = as_vector(score, "score", len(outcome))
    subject, seed = as_subjects(subject, len(outcome)), as_seed(rng)
    check_resample_count(n_resamples)
    point = compute_point_estimate(*sort_class_scores(outcome, score), specificity)
    ci = None
    if not has_too_few_subjects(outcome, subject):
        generator = np.random.default_rng(seed)
        ranks = draw_cut_ranks(
            score[~outcome], select_subjects(subject, ~outcome), specificity, n_resamples, generator
        )
        draws = draw_sensitivities(outcome, score, subject, ranks, level, generator)
        ci = compute_envelope(
            compute_percentile_interval(draws, level), (point.sensitivity, point.sensitivity)
        )
    return SensitivityEstimate(
        **vars(point),
        ci=ci,
        level=as_proportion(level, "level"),
        n_resamples=n_resamples,
        seed=seed,
        method=f"binomial rank of the cut, with Beta draws{'' if subject is None else ', on effective counts'}",
        reason=None if ci else TOO_FEW_SUBJECTS,
    )


def draw_sensitivities(
    outcome: Bools,
    score: Floats,
    subject: Ints | None,
    ranks: Ints,
    level: float,
    generator: np.random.Generator,
    *,
    interpolate: bool = False,
) -> Floats:
    """Return one draw of the sensitivity at each of the cut's `ranks`: see `sensitivity_interval`.

    With `interpolate`, a cut that falls inside a tie calls a proportional share of the tied cases.
    """
    cases, controls = sort_class_scores(outcome, score)
    cut_indices = len(controls) - ranks
    cuts = controls.take(cut_indices, mode="clip")
    missed = cases.searchsorted(cuts, "right")
    # Beyond the last control, the cut is below every case.
    missed[cut_indices < 0] = 0
    share = 1 - missed / len(cases)
    if interpolate:
        first, last = (controls.searchsorted(cuts, side) for side in ("left", "right"))
        tied_cases = np.maximum(0, missed - cases.searchsorted(cuts))
        share += tied_cases * ((last - cut_indices - 0.5) / (last - first)).clip(0, 1) / len(cases)
    size: Floats | float = len(cases)
    if subject is not None:
        # Korn and Graubard's allowance for a design effect that is estimated from few subjects.
        size_factor = (
            get_critical_value(level)
            / get_critical_value(level, compute_degrees_of_freedom(outcome, subject))
        ) ** 2
        size = size_factor * compute_effective_sizes_above(subject[outcome][score[outcome].argsort()], missed)
    return np.where(ranks > 0, generator.beta(share * size + 0.5, (1 - share) * size + 0.5), 0.0)
