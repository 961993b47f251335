"""The paired comparison of two covariate-adjusted AUCs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Alternative, Comparison, compute_z_test
from analysis.accuracy.placement import average_case_placements, build_stratum_counter
from analysis.accuracy.stratification import build_stratified_sample
from analysis.accuracy.subjects import compute_degrees_of_freedom, has_too_few_subjects
from analysis.checks import Floats, Ints, Rng, as_outcome, as_seed


@dataclass(frozen=True, kw_only=True)
class AdjustedComparison(Comparison):
    """The difference of two adjusted AUCs. It also has the attributes of `Comparison`.

    Attributes
    ----------
    first, second : float
        The two adjusted AUCs.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    n_resamples : int
        Number of resamples.
    seed : int
        Seed that reproduces the result when passed as `rng`.
    """

    first: float
    second: float
    cases: int
    controls: int
    n_resamples: int
    seed: int


def compare_adjusted_aucs(
    outcome: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> AdjustedComparison:
    """Compare the covariate-adjusted AUCs of two scores on the same specimens.

    The difference is divided by its paired bootstrap standard deviation and referred to Student's t. Exactly
    one of `strata` and `covariates` is required.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    first, second : array_like of shape (n,)
        Finite scores. A higher score indicates a case, and ties count half.
    strata : array_like of shape (n,), optional
        Stratum labels, as in `adjusted_roc`.
    covariates : array_like of shape (n, k) or (n,), optional
        Finite covariates, as in `adjusted_roc`.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Alternative hypothesis. "greater" tests whether the first exceeds the second.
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
    AdjustedComparison
        The first adjusted AUC minus the second, with its interval and p-value.

    Raises
    ------
    NotEstimable
        If no stratum has both classes.

    References
    ----------
    .. [1] Janes and Pepe (2008). Adjusting for covariates in studies of diagnostic, screening, or prognostic
       markers: an old concept in a new setting. American Journal of Epidemiology.
    """
    sample, seed = (
        build_stratified_sample(as_outcome(outcome), [first, second], strata, covariates, subject),
        as_seed(rng),
    )
    outcome = sample.outcome
    counters = [
        build_stratum_counter(outcome, score, stratum)
        for score, stratum in zip(sample.scores, sample.strata, strict=True)
    ]

    def compute_areas(weights: Ints) -> list[Floats]:
        counts = [counter(weights) for counter in counters]
        case_weights = weights[:, outcome] * (counts[0][2] > 0) * (counts[1][2] > 0)
        return [average_case_placements(score_counts, case_weights, 1)[0] for score_counts in counts]

    a, b = (float(areas[0]) for areas in compute_areas(np.ones((1, len(outcome)), np.int64)))
    df, variance = compute_degrees_of_freedom(outcome, sample.subject), None
    if not has_too_few_subjects(outcome, sample.subject):
        differences = np.hstack(
            [np.subtract(*compute_areas(weights)) for weights in sample.draw_weights(seed, n_resamples)]
        )
        # (df + 1) / df corrects the bias of a bootstrap variance. Rounding removes floating-point error.
        variance = float(np.var((differences - differences[0]).round(12), ddof=1)) * (df + 1) / df
    test = compute_z_test(
        round(a - b, 14), variance, alternative, level, "paired bootstrap of placements", df
    )
    cases = int(outcome.sum())
    return AdjustedComparison(
        **vars(test),
        first=a,
        second=b,
        cases=cases,
        controls=len(outcome) - cases,
        n_resamples=n_resamples,
        seed=seed,
    )
