"""Success criteria: whether a one-sided confidence bound exceeds the minimally acceptable value."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.auc import auc_interval
from analysis.accuracy.failures import Failures, Imputation, assess_failures, impute_calls, impute_scores
from analysis.accuracy.inference import get_draw_count, two_sided_level
from analysis.accuracy.rates import call_accuracy
from analysis.accuracy.scores import worst_case_calls
from analysis.accuracy.sensitivity import sensitivity_interval
from analysis.accuracy.subjects import select_subjects
from analysis.accuracy.verdicts import Success, build_bound, build_success
from analysis.checks import (
    Bools,
    NotEstimable,
    Rng,
    as_booleans,
    as_seed,
    as_subjects,
    as_vector,
)


def score_success(
    outcome: ArrayLike,
    score: ArrayLike,
    measure: Literal["auc", "sensitivity_at_specificity"],
    minimum: float,
    *,
    specificity: float = 0.98,
    level: float = 0.975,
    failure_limit: float = 0.05,
    n_resamples: int = 2000,
    rng: Rng = None,
    subject: ArrayLike | None = None,
) -> Success:
    """Test whether the lower confidence bound of a score's accuracy exceeds a minimum.

    The bound must exceed `minimum` on the scored specimens, and also with each failed assay imputed as
    `assess_failures` requires: at the median score, or in the worst case.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Scores. A higher score indicates a case, and NaN marks a failed assay.
    measure : {"auc", "sensitivity_at_specificity"}
        The measure of accuracy.
    minimum : float
        Minimally acceptable value, in [0, 1].
    specificity : float, default 0.98
        Target specificity, in (0, 1].
    level : float, default 0.975
        One-sided confidence level.
    failure_limit : float, default 0.05
        Failure rate in either class above which the worst case is required.
    n_resamples : int, default 2000
        Minimum number of draws for the sensitivity. It is raised to leave 50 draws beyond the bound.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    Success
        The verdict `met`, and each of the `bounds`.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.
    """
    if measure not in ("auc", "sensitivity_at_specificity"):
        raise ValueError(f"measure must be 'auc' or 'sensitivity_at_specificity', got {measure!r}")
    outcome = as_booleans(outcome, "outcome")
    score = as_vector(score, "score", len(outcome), missing=True)
    subject_codes, interval_level = as_subjects(subject, len(outcome)), two_sided_level(level)
    scored = ~np.isnan(score)
    failures = assess_failures(outcome, ~scored, failure_limit, subject=subject_codes)
    seed = None if measure == "auc" else as_seed(rng)
    draw_count, bounds = get_draw_count(n_resamples, level), []
    for imputation, rows in _list_analyses(scored, failures):
        values = impute_scores(outcome, score, imputation) if imputation else score
        y, x, subjects = outcome[rows], values[rows], select_subjects(subject_codes, rows)
        try:
            if measure == "auc":
                area = auc_interval(y, x, level=interval_level, subject=subjects)
                bounds.append(build_bound(measure, imputation, area.auc, area.ci, minimum, area.reason))
            else:
                at_specificity = sensitivity_interval(
                    y,
                    x,
                    specificity,
                    level=interval_level,
                    n_resamples=draw_count,
                    rng=seed,
                    subject=subjects,
                )
                bounds.append(
                    build_bound(
                        measure,
                        imputation,
                        at_specificity.sensitivity,
                        at_specificity.ci,
                        minimum,
                        at_specificity.reason,
                    )
                )
        except NotEstimable as error:
            bounds.append(build_bound(measure, imputation, None, None, minimum, str(error)))
    return build_success(bounds, level, failures, seed)


def call_success(
    outcome: ArrayLike,
    call: ArrayLike,
    sensitivity: float,
    specificity: float,
    *,
    failed: ArrayLike | None = None,
    level: float = 0.975,
    failure_limit: float = 0.05,
    subject: ArrayLike | None = None,
) -> Success:
    """Test whether the lower confidence bounds of both sensitivity and specificity exceed their minima.

    The Clopper-Pearson bounds must exceed the minima on the scored specimens, and also with each failed assay
    imputed as `assess_failures` requires: as a negative call, or as the incorrect one.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    call : array_like of bool, shape (n,)
        True for a positive call.
    sensitivity, specificity : float
        Minimally acceptable values, in [0, 1].
    failed : array_like of bool, shape (n,), optional
        True where the assay failed. `call` is ignored in those rows.
    level : float, default 0.975
        One-sided confidence level.
    failure_limit : float, default 0.05
        Failure rate in either class above which the worst case is required.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    Success
        The verdict `met`, and each of the `bounds`.

    References
    ----------
    .. [1] Pepe, Feng, Janes, Bossuyt and Potter (2008). Pivotal evaluation of the accuracy of a biomarker
       used for classification or prediction: standards for study design. Journal of the National Cancer
       Institute.

    Examples
    --------
    >>> from analysis import call_success
    >>> outcome = [1] * 10 + [0] * 10  # The bound for 10 of 10 is 0.6915.
    >>> call_success(outcome, outcome, 0.69, 0.69).met, call_success(outcome, outcome, 0.70, 0.69).met
    (True, False)
    """
    outcome = as_booleans(outcome, "outcome")
    failed = np.zeros(len(outcome), bool) if failed is None else as_booleans(failed, "failed", len(outcome))
    subject_codes = as_subjects(subject, len(outcome))
    calls = np.where(failed, np.nan, worst_case_calls(outcome, call, failed))
    failures, bounds = assess_failures(outcome, failed, failure_limit, subject=subject_codes), []
    for imputation, rows in _list_analyses(~failed, failures):
        values = impute_calls(outcome, calls, imputation) if imputation else calls
        accuracy = call_accuracy(
            outcome[rows],
            values[rows],
            level=two_sided_level(level),
            subject=select_subjects(subject_codes, rows),
        )
        for measure, rate, minimum in (
            ("sensitivity", accuracy.sensitivity, sensitivity),
            ("specificity", accuracy.specificity, specificity),
        ):
            bounds.append(build_bound(measure, imputation, rate.estimate, rate.ci, minimum, rate.reason))
    return build_success(bounds, level, failures, None)


def _list_analyses(scored: Bools, failures: Failures) -> list[tuple[Imputation | None, Bools]]:
    """Return the imputation and rows of the main analysis and, if any assay failed, of the imputed one."""
    main = None, scored
    return [main, (failures.imputation, np.ones_like(scored))] if failures.imputation else [main]
