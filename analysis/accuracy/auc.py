"""The area under the ROC curve: its estimate, its interval, and the comparison of independent AUCs."""

from math import inf

from numpy.typing import ArrayLike

from analysis.accuracy.auc_intervals import AucEstimate, IntervalMethod, widen_comparison
from analysis.accuracy.delong import delong
from analysis.accuracy.inference import Alternative, Comparison, compute_z_test
from analysis.accuracy.ranks import count_doubled_wins, sort_class_scores
from analysis.checks import as_outcome, as_vector


def auc(outcome: ArrayLike, score: ArrayLike) -> float:
    """Compute the area under the empirical ROC curve.

    This is the Mann-Whitney probability that a case scores above a control, with ties counting half. It is
    computed from integer counts. A value below 0.5 is returned as it is.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.

    Returns
    -------
    float
        The AUC, in [0, 1].

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] Hanley and McNeil (1982). The meaning and use of the area under a receiver operating characteristic
       (ROC) curve. Radiology.

    Examples
    --------
    >>> from analysis import auc
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    >>> auc([0, 0, 1, 1], [1, 2, 2, 3])  # The tied pair counts half.
    0.875
    """
    outcome = as_outcome(outcome)
    cases, controls = sort_class_scores(outcome, as_vector(score, "score", len(outcome)))
    return int(count_doubled_wins(cases, controls).sum()) / (2 * len(cases) * len(controls))


def auc_interval(
    outcome: ArrayLike,
    score: ArrayLike,
    *,
    level: float = 0.95,
    method: IntervalMethod = "envelope",
    subject: ArrayLike | None = None,
) -> AucEstimate:
    """Estimate one score's AUC with its standard error and confidence interval.

    The variance is DeLong's [1]_, or with `subject` Obuchowski's [2]_. Ties count half.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Finite scores. A higher score indicates a case.
    level : float, default 0.95
        Two-sided confidence level.
    method : {"envelope", "wald"}, default "envelope"
        "envelope" is the envelope of the logit DeLong interval and Newcombe's score interval [3]_, which
        keeps its coverage near an AUC of 1. "wald" is the AUC plus or minus z standard errors.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    AucEstimate
        The `auc`, `se` and `ci`, with the counts that they are based on.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated receiver
       operating characteristic curves: a nonparametric approach. Biometrics.
    .. [2] Obuchowski (1997). Nonparametric analysis of clustered ROC curve data. Biometrics.
    .. [3] Newcombe (2006). Confidence intervals for an effect size measure based on the Mann-Whitney
       statistic. Part 2: asymptotic methods and evaluation. Statistics in Medicine.

    Examples
    --------
    >>> from analysis import auc_interval
    >>> result = auc_interval([0] * 5 + [1] * 5, [1, 2, 3, 4, 7, 5, 6, 8, 9, 10])
    >>> print(f"{result.auc:.2f} ({result.ci[0]:.2f} to {result.ci[1]:.2f})")
    0.92 (0.49 to 0.99)
    """
    return delong(outcome, as_vector(score, "score"), subject=subject).estimate(level=level, method=method)


def unpaired_delong(
    first: AucEstimate,
    second: AucEstimate,
    *,
    alternative: Alternative = "two-sided",
    level: float | None = None,
) -> Comparison:
    """Compare two AUCs from samples that share no subject, by Welch's t-test on DeLong variances.

    Parameters
    ----------
    first, second : AucEstimate
        Results of `auc_interval`, at the same confidence level.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Alternative hypothesis. "greater" tests whether the first exceeds the second.
    level : float, optional
        Confidence level. It must equal that of `first` and `second`, which is the default.

    Returns
    -------
    Comparison
        The first AUC minus the second, with its interval and p-value.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated receiver
       operating characteristic curves: a nonparametric approach. Biometrics.
    .. [2] Welch (1947). The generalization of "Student's" problem when several different population variances
       are involved. Biometrika.
    """
    level = first.level if level is None else level
    estimates = first, second
    if any(estimate.level != level for estimate in estimates):
        raise ValueError(
            f"first.level and second.level must equal {level}, got {first.level} and {second.level}"
        )
    variance, df = None, inf
    if all(min(estimate.case_subjects, estimate.control_subjects) >= 2 for estimate in estimates):
        variance = sum((estimate.se or 0.0) ** 2 for estimate in estimates)
        if variance:
            df = variance**2 / sum(
                (estimate.se or 0.0) ** 4 / estimate.degrees_of_freedom for estimate in estimates
            )
    return widen_comparison(
        compute_z_test(first.auc - second.auc, variance, alternative, level, "unpaired DeLong", df),
        *estimates,
        0,
    )
