"""DeLong's covariance of several AUCs on the same specimens, and the tests that use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import chdtrc, fdtrc

from analysis.accuracy.auc_intervals import (
    AucEstimate,
    IntervalMethod,
    compute_envelope_interval,
    widen_comparison,
)
from analysis.accuracy.inference import (
    TOO_FEW_SUBJECTS,
    Alternative,
    Comparison,
    compute_z_test,
    get_critical_value,
)
from analysis.accuracy.ranks import compute_placements
from analysis.accuracy.subjects import Influence, compute_degrees_of_freedom, select_subjects
from analysis.checks import Floats, as_matrix, as_outcome, as_subjects, freeze_array

# A variance below this fraction of the terms that were subtracted to give it is rounding error.
_CANCELLATION_TOLERANCE = 1e-13
# log10 of the significance levels between which an interval is inverted.
_LOG_ALPHA_RANGE = -7, -1e-4


@dataclass(frozen=True)
class EqualityTest:
    """The test that several AUCs are all equal.

    Attributes
    ----------
    chi2 : float or None
        Chi-square statistic on the contrasts.
    df : int or None
        Rank of the contrasts' covariance.
    p : float or None
        p-value from Hotelling's distribution.
    chi2_p : float or None
        DeLong's large-sample p-value, which rejects too often with few cases.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    chi2: float | None
    df: int | None
    p: float | None
    chi2_p: float | None
    method: str
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class DeLong:
    """The AUCs of k scores on the same specimens, and their covariance.

    Attributes
    ----------
    auc : ndarray of shape (k,)
        Each score's AUC.
    covariance : ndarray of shape (k, k) or None
        Covariance of the AUCs. None if a class has fewer than two subjects.
    cases : int
        Number of case specimens.
    controls : int
        Number of control specimens.
    case_subjects, control_subjects : int
        Numbers of subjects with a case specimen, and with a control specimen.
    effective_sizes : tuple of (float, float)
        For each score, the equivalent numbers of independent cases and controls.
    degrees_of_freedom : float
        Effective number of subjects in the smaller class, less one.
    variance_df : tuple of float
        For each score, Satterthwaite's degrees of freedom, which Newcombe's limits use. It is low where a few
        outlying subjects contribute most of the variance, and infinite unless `uneven`.
    uneven : bool
        Whether subjects have unequal numbers of specimens. Intervals and tests then use Student's t in place
        of the normal distribution.
    method : str
        Name of the method.
    reason : str or None
        Why a value is None, if one is.
    """

    auc: Floats
    covariance: Floats | None
    cases: int
    controls: int
    case_subjects: int
    control_subjects: int
    effective_sizes: tuple[tuple[float, float], ...]
    degrees_of_freedom: float
    variance_df: tuple[float, ...]
    uneven: bool
    method: str
    reason: str | None

    @property
    def _df(self) -> float:
        return self.degrees_of_freedom if self.uneven else inf

    def estimate(
        self, i: int = 0, *, level: float = 0.95, method: IntervalMethod = "envelope"
    ) -> AucEstimate:
        """Return one score's AUC with its interval.

        Parameters
        ----------
        i : int, default 0
            Column index of the score.
        level : float, default 0.95
            Two-sided confidence level.
        method : {"envelope", "wald"}, default "envelope"
            Interval method, as in `auc_interval`.

        Returns
        -------
        AucEstimate
            The `auc`, `se` and `ci`.
        """
        if method not in ("envelope", "wald"):
            raise ValueError(f"method must be 'envelope' or 'wald', got {method!r}")
        area, z = float(self.auc[i]), get_critical_value(level, self._df)
        se, ci, reason = None, None, self.reason
        if self.covariance is not None:
            se = sqrt(max(0.0, self.covariance[i, i])) or None
            reason = None if se else f"the {self.method} variance is zero"
            if method == "envelope":
                df = min(self._df, self.variance_df[i])
                ci = compute_envelope_interval(area, z * (se or 0), self.effective_sizes[i], level, df)
            elif se:
                ci = max(0.0, area - z * se), min(1.0, area + z * se)
        name = f"Wald, {self.method}" if method == "wald" else f"envelope of logit {self.method} and Newcombe"
        counts = self.cases, self.controls, self.case_subjects, self.control_subjects
        return AucEstimate(area, se, ci, level, *counts, self.degrees_of_freedom, name, reason)

    def compare(
        self, i: int, j: int, *, alternative: Alternative = "two-sided", level: float = 0.95
    ) -> Comparison:
        """Test the difference of two AUCs by the paired DeLong test.

        Parameters
        ----------
        i, j : int
            Column indices of the first and the second score.
        alternative : {"two-sided", "greater", "less"}, default "two-sided"
            Alternative hypothesis. "greater" tests whether the first exceeds the second.
        level : float, default 0.95
            Two-sided confidence level.

        Returns
        -------
        Comparison
            AUC `i` minus AUC `j`. If its variance is zero, `p` is 1 for no difference and otherwise None.
        """
        variance, correlation = None, 0.0
        if self.covariance is not None:
            a, b, covariance = (float(self.covariance[index]) for index in ((i, i), (j, j), (i, j)))
            variance = a + b - 2 * covariance
            variance = variance if variance > _CANCELLATION_TOLERANCE * (a + b) else 0.0
            correlation = covariance / sqrt(a * b) if min(a, b) > 0 else 0.0
        difference = float(self.auc[i] - self.auc[j])
        test = compute_z_test(difference, variance, alternative, level, f"paired {self.method}", self._df)
        return widen_comparison(
            test, self.estimate(i, level=level), self.estimate(j, level=level), correlation
        )

    def invert_interval(self, i: int, j: int, *, alternative: Alternative = "two-sided") -> float | None:
        """Return the p-value that agrees with the interval of `compare`, and is at least DeLong's.

        DeLong's p assumes a symmetric difference. Where one score misses a small group of cases entirely,
        it rejects up to a quarter of equal pairs, and this p-value does not.

        Parameters
        ----------
        i, j : int
            Column indices of the two scores.
        alternative : {"two-sided", "greater", "less"}, default "two-sided"
            As in `compare`.

        Returns
        -------
        float or None
            The smallest significance level at which the interval excludes 0. None where DeLong's p is.
        """
        test = self.compare(i, j, alternative=alternative)
        if test.ci is None or test.p is None or not test.difference:
            return test.p
        is_positive = test.difference > 0

        def compute_margin(log_alpha: float) -> float:
            ci = self.compare(i, j, level=1 - 10**log_alpha).ci
            assert ci is not None
            return ci[0] if is_positive else -ci[1]

        lowest, highest = _LOG_ALPHA_RANGE
        if compute_margin(lowest) > 0 or compute_margin(highest) <= 0:
            return test.p
        alpha = 10 ** brentq(compute_margin, lowest, highest, xtol=1e-11)
        return max(test.p, alpha if alternative == "two-sided" else alpha / 2)

    def all_equal(self, scores: Sequence[int] | None = None) -> EqualityTest:
        """Test whether several AUCs are all equal, by the chi-square statistic on their contrasts.

        Parameters
        ----------
        scores : sequence of int, optional
            Column indices of at least two scores. By default, all. Scores with identical ranks count once in
            the degrees of freedom.

        Returns
        -------
        EqualityTest
            The statistic and its p-values.
        """
        selector = np.eye(len(self.auc))[slice(None) if scores is None else list(scores)]
        if len(selector) < 2:
            raise ValueError(f"all_equal needs at least 2 scores, got {len(selector)}")
        method = f"{self.method} chi-square on contrasts, referred to Hotelling's distribution"
        if self.covariance is None:
            return EqualityTest(None, None, None, None, method, self.reason)
        contrasts = np.diff(selector, axis=0)
        variances, axes = np.linalg.eigh(contrasts @ self.covariance @ contrasts.T)
        differences = axes.T @ contrasts @ self.auc
        varies = variances > _CANCELLATION_TOLERANCE * np.trace(self.covariance)
        reason = "the variance of a difference is zero"
        if (np.abs(differences[~varies]) > 1e-10).any():
            return EqualityTest(None, None, None, None, method, reason)
        if not varies.any():
            return EqualityTest(None, None, 1.0, 1.0, method, reason)
        chi2, df = float((differences[varies] ** 2 / variances[varies]).sum()), int(varies.sum())
        chi2_p, denominator_df = float(chdtrc(df, chi2)), self.degrees_of_freedom - df + 1
        if denominator_df <= 0:
            return EqualityTest(chi2, df, None, chi2_p, method, "too few subjects for so many scores")
        p = float(fdtrc(df, denominator_df, chi2 * denominator_df / (df * self.degrees_of_freedom)))
        return EqualityTest(chi2, df, p, chi2_p, method)


def delong(outcome: ArrayLike, scores: ArrayLike, *, subject: ArrayLike | None = None) -> DeLong:
    """Estimate the AUCs of several scores on the same specimens, and their covariance.

    The covariance is DeLong's [1]_, or with `subject` Obuchowski's [2]_. Ties count half.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    scores : array_like of shape (n, k) or (n,)
        Finite values, one column per score. A higher score indicates a case.
    subject : array_like of shape (n,), optional
        Subject labels. Rows with one label are treated as correlated. By default rows are independent.

    Returns
    -------
    DeLong
        The `auc` vector and `covariance` matrix, with the methods `estimate`, `compare` and `all_equal`.

    Raises
    ------
    NotEstimable
        If there are no cases or no controls.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated receiver
       operating characteristic curves: a nonparametric approach. Biometrics.
    .. [2] Obuchowski (1997). Nonparametric analysis of clustered ROC curve data. Biometrics.

    Examples
    --------
    >>> import numpy as np
    >>> from analysis import delong
    >>> new, old = [1, 2, 3, 4, 7, 5, 6, 8, 9, 10], [2, 6, 3, 8, 5, 1, 7, 9, 4, 10]
    >>> result = delong([0] * 5 + [1] * 5, np.column_stack([new, old]))
    >>> result.auc
    array([0.92, 0.64])
    >>> test = result.compare(0, 1)
    >>> print(f"z = {test.z:.3f}, p = {test.p:.3f}")
    z = 1.386, p = 0.166
    """
    outcome = as_outcome(outcome)
    subject = as_subjects(subject, len(outcome))
    areas, case_placements, control_placements = compute_placements(
        outcome, as_matrix(scores, "score", len(outcome))
    )
    m, n = case_placements.shape[1], control_placements.shape[1]
    influence = Influence(
        case_placements,
        control_placements,
        select_subjects(subject, outcome),
        select_subjects(subject, ~outcome),
    )
    covariance, uneven = influence.compute_covariance(), not influence.is_even()
    return DeLong(
        auc=freeze_array(areas),
        covariance=None if covariance is None else freeze_array(covariance),
        cases=m,
        controls=n,
        case_subjects=influence.subject_counts[0],
        control_subjects=influence.subject_counts[1],
        effective_sizes=tuple(map(influence.compute_effective_sizes, range(len(case_placements)))),
        degrees_of_freedom=compute_degrees_of_freedom(outcome, subject),
        variance_df=tuple(influence.compute_variance_df(i) if uneven else inf for i in range(len(areas))),
        uneven=uneven,
        method="DeLong" if subject is None else "Obuchowski",
        reason=TOO_FEW_SUBJECTS if covariance is None else None,
    )
