"""Failed assays: the imputation under which a favourable verdict must also hold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analysis.accuracy.rates import compare_rates, rate
from analysis.accuracy.scores import worst_case, worst_case_calls
from analysis.accuracy.subjects import select_subjects
from analysis.checks import Bools, Floats, as_booleans, as_proportion, as_subjects

Imputation = Literal["median", "worst_case"]
DEPENDENCE_ALPHA = 0.05
# Three or four failures, all in cases, are enough to bias a verdict but cannot reach 0.05.
ONE_CLASS_ALPHA = 0.25


@dataclass(frozen=True)
class Failures:
    """The failed assays of each class, and the imputation that they require.

    Attributes
    ----------
    cases, controls : int
        Numbers of failed specimens.
    over_limit : bool
        Whether the failure rate of either class exceeds the limit.
    p : float or None
        Fisher's p-value for a difference in failure rate between the classes.
    imputation : {"median", "worst_case"} or None
        The required imputation. None if no assay failed.
    """

    cases: int
    controls: int
    over_limit: bool
    p: float | None
    imputation: Imputation | None


def assess_failures(
    outcome: ArrayLike, failed: ArrayLike, limit: float = 0.05, *, subject: ArrayLike | None = None
) -> Failures:
    """Count failed assays by class, and choose the imputation that a favourable verdict must pass.

    The worst case is required if the failure rate of either class exceeds `limit`, or if failure depends on
    the outcome (Fisher's p < 0.05, or < 0.25 if only one class has failures). Otherwise failures take the
    median. The limit applies to each class separately:
    at eight controls per case, 40% of the cases are under 5% of all specimens.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    failed : array_like of bool, shape (n,)
        True where the assay failed.
    limit : float, default 0.05
        Highest acceptable failure rate in a class.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    Failures
        The counts and the required `imputation`.
    """
    outcome = as_booleans(outcome, "outcome")
    failed = as_booleans(failed, "failed", len(outcome))
    as_proportion(limit, "failure_limit", closed=True)
    if not failed.any():
        return Failures(0, 0, False, None, None)
    subjects = as_subjects(subject, len(outcome))
    cases, controls = (
        rate(failed[rows], subject=select_subjects(subjects, rows)) for rows in (outcome, ~outcome)
    )
    over_limit = any((failure_rate.estimate or 0) > limit for failure_rate in (cases, controls))
    p = compare_rates(cases, controls).p
    alpha = DEPENDENCE_ALPHA if cases.count and controls.count else ONE_CLASS_ALPHA
    needs_worst_case = over_limit or (p is not None and p < alpha)
    return Failures(
        cases.count, controls.count, over_limit, p, "worst_case" if needs_worst_case else "median"
    )


def impute_scores(outcome: Bools, score: Floats, imputation: Imputation) -> Floats:
    """Replace each NaN in `score` by the median of the others, or by the worst value for its outcome."""
    failed = np.isnan(score)
    if imputation == "worst_case" or failed.all():
        return worst_case(outcome, score)
    # A score that occurs, so that the result depends on ranks alone.
    return np.where(failed, np.quantile(score[~failed], 0.5, method="lower"), score)


def impute_calls(outcome: Bools, call: Floats, imputation: Imputation) -> Bools:
    """Convert `call` from 0, 1 and NaN to booleans. NaN becomes a negative call, or the incorrect one."""
    return worst_case_calls(outcome, call, np.isnan(call)) if imputation == "worst_case" else call == 1
