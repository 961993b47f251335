"""Paired comparisons of sensitivity at one specificity."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.inference import Alternative
from analysis.accuracy.score_pairs import CallsAndScore, ScorePair, SensitivityComparison
from analysis.checks import Rng, as_booleans, as_outcome, as_seed, as_vector


@dataclass(frozen=True, kw_only=True)
class MatchedSpecificity(SensitivityComparison):
    """Calls against a score at the calls' specificity.

    It also has the attributes of `SensitivityComparison`: `first` and `specificity` are the calls', and
    `second` is the score's sensitivity at that specificity. Where controls tie at the cut, `second` is
    interpolated along the tie; otherwise the score would be held to a higher specificity than the calls.

    Attributes
    ----------
    cut : float or None
        The score's threshold. None if the calls are positive for every control.
    operator : str
        The comparison with the cut that gives a positive call: always ">".
    achieved_specificity : float
        Specificity of the score at `cut`, before interpolation.
    """

    cut: float | None
    operator: str
    achieved_specificity: float


def compare_sensitivities(
    outcome: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    specificity: float = 0.98,
    *,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> SensitivityComparison:
    """Compare two scores' sensitivities at one specificity on the same specimens.

    Both sensitivities are interpolated along a tie, so that both are at exactly `specificity`. The difference
    is divided by its paired bootstrap standard deviation and referred to Student's t. The p-value and
    interval are then widened to those that follow from each score's own interval (MOVER [1]_), which allows
    for a cut above the highest control. The test has little power in small samples, so a large p-value is no
    evidence of equivalence.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    first, second : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    specificity : float, default 0.98
        Target specificity, in (0, 1].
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
    SensitivityComparison
        The first sensitivity minus the second, with its interval and p-value.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Zou and Donner (2008). Construction of confidence limits about effect measures: a general approach.
       Statistics in Medicine.
    """
    outcome = as_outcome(outcome)
    scores = np.array([as_vector(score, "score", len(outcome)) for score in (first, second)])
    pair = ScorePair(outcome, scores, specificity)
    return pair.compare(alternative, level, n_resamples, as_seed(rng), subject)


def sensitivity_at_matched_specificity(
    outcome: ArrayLike,
    call: ArrayLike,
    score: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> MatchedSpecificity:
    """Compare the sensitivity of calls with that of a score at the specificity that the calls achieved.

    The score's cut is matched again in every resample, and is interpolated along a tie. The test is that of
    `compare_sensitivities`, and the interval has a continuity correction of half a case.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    call : array_like of bool, shape (n,)
        True for a positive call.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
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
    MatchedSpecificity
        The calls' sensitivity minus the score's, with its interval and p-value.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Zhu et al. (2011). A framework for evaluating biomarkers for early detection: validation of
       biomarker panels for ovarian cancer. Cancer Prevention Research.
    """
    outcome = as_outcome(outcome)
    call = as_booleans(call, "call", len(outcome))
    score = as_vector(score, "score", len(outcome))
    pair = CallsAndScore(outcome, np.array([call, score]), float(np.mean(~call[~outcome])))
    result = pair.compare(alternative, level, n_resamples, as_seed(rng), subject)
    if result.ci:
        # A continuity correction: the two often differ in only a case or two.
        half_case = 0.5 / result.cases
        result = replace(result, ci=(max(-1.0, result.ci[0] - half_case), min(1.0, result.ci[1] + half_case)))
    cut = float(np.append(np.sort(score[~outcome])[::-1], -np.inf)[np.count_nonzero(call[~outcome])])
    return MatchedSpecificity(
        **vars(result),
        cut=cut if np.isfinite(cut) else None,
        operator=">",
        achieved_specificity=float(np.mean(score[~outcome] <= cut)),
    )
