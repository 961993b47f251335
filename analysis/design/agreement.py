"""The agreement between two labs' measurements of one marker."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
lazy from scipy import stats

from analysis.accuracy.inference import Interval, get_tail_area
from analysis.checks import Floats, as_vector
from analysis.design.precision import apply_log_scale


@dataclass(frozen=True)
class Agreement:
    """The agreement between two labs' measurements of one marker.

    Attributes
    ----------
    specimens : int
        Number of specimens that both labs measured.
    log : bool
        Whether the values were analysed as logarithms.
    level : float
        Two-sided confidence level.
    bias : float or None
        Geometric mean ratio of the first lab to the second if `log`, and otherwise the mean difference.
    bias_ci : (float, float) or None
        Confidence interval of `bias`.
    limits : (float, float) or None
        Limits of agreement, on the scale of `bias`.
    concordance : float or None
        Lin's concordance correlation, which a shift or a change of unit lowers.
    concordance_ci : (float, float) or None
        Jackknife confidence interval of `concordance`.
    spearman : float or None
        Spearman's correlation, which depends on ranks alone.
    reason : str or None
        Why a value is None, if one is.
    """

    specimens: int
    log: bool
    level: float
    bias: float | None = None
    bias_ci: Interval | None = None
    limits: Interval | None = None
    concordance: float | None = None
    concordance_ci: Interval | None = None
    spearman: float | None = None
    reason: str | None = None


def lab_agreement(
    first: ArrayLike, second: ArrayLike, *, log: bool | None = None, level: float = 0.95
) -> Agreement:
    """Assess the agreement between two labs' measurements of one marker.

    Parameters
    ----------
    first, second : array_like of shape (n,)
        Each lab's value for each specimen's primary aliquot, or NaN. At least four specimens must have both.
    log : bool, optional
        Whether to analyse logarithms. By default they are used if all values are positive.
    level : float, default 0.95
        Two-sided confidence level.

    Returns
    -------
    Agreement
        The `bias` and `limits` of agreement [1]_, and the `concordance` correlation [2]_.

    References
    ----------
    .. [1] Bland and Altman (1986). Statistical methods for assessing agreement between two methods of
       clinical measurement. Lancet.
    .. [2] Lin (1989). A concordance correlation coefficient to evaluate reproducibility. Biometrics.
    """
    first, tail = as_vector(first, "a value", missing=True), get_tail_area(level)
    both = np.array([first, as_vector(second, "a value", len(first), missing=True)])
    (a, b), log = apply_log_scale(both[:, ~np.isnan(both).any(axis=0)], log)
    count = len(a)
    if count < 4:
        return Agreement(count, log, level, reason="fewer than four specimens were measured by both labs")
    inverse_transform = np.exp if log else float
    t, bias, difference_sd = -special.stdtrit(count - 1, tail), (a - b).mean(), (a - b).std(ddof=1)

    def build_interval(margin: float) -> Interval | None:
        varies = difference_sd > 1e-12 * max(np.abs(a).max(), np.abs(b).max())
        return (
            (float(inverse_transform(bias - margin)), float(inverse_transform(bias + margin)))
            if varies
            else None
        )

    bias_ci, limits = (
        build_interval(t * difference_sd / sqrt(count)),
        build_interval(-special.ndtri(tail) * difference_sd),
    )
    common_fields = count, log, level, float(inverse_transform(bias)), bias_ci, limits
    if not (np.ptp(a) and np.ptp(b)):
        return Agreement(*common_fields, reason="one lab's values are all the same")
    concordance, se = _compute_lin_concordance(a, b)
    ci = None
    if se is not None:
        low, high = np.tanh(np.arctanh(concordance) + np.array([-t, t]) * se).tolist()
        ci = low, high
    reason = None if ci and limits else "the labs' values follow each other too exactly for an interval"
    return Agreement(*common_fields, concordance, ci, float(stats.spearmanr(a, b).statistic), reason)


def _compute_lin_concordance(a: Floats, b: Floats) -> tuple[float, float | None]:
    """Lin's coefficient, and the jackknife standard error of its Fisher transform."""
    a, b, count = a - a.mean(), b - a.mean(), len(a)
    terms = np.array([a, b, a * b, a * a + b * b])

    def compute_coefficient(means: Floats) -> Floats:
        return 2 * (means[2] - means[0] * means[1]) / (means[3] - 2 * means[0] * means[1])

    with np.errstate(divide="ignore", invalid="ignore"):
        jackknife_values = compute_coefficient((terms.sum(axis=1, keepdims=True) - terms) / (count - 1))
    regular = (np.abs(jackknife_values) < 1 - 1e-12).all()
    se = float(np.arctanh(jackknife_values).std() * sqrt(count - 1)) if regular else None
    return float(np.clip(compute_coefficient(terms.mean(axis=1)), -1, 1)), se or None
