"""An assay's precision, from blind duplicates and pooled controls."""

from dataclasses import dataclass
from math import expm1, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.accuracy.inference import Interval, get_tail_area
from analysis.bias.replicates import variance_components
from analysis.checks import Floats, as_labels, as_vector


@dataclass(frozen=True)
class Precision:
    """An assay's precision, from the specimens that were measured more than once.

    Attributes
    ----------
    specimens : int
        Number of such specimens.
    measurements : int
        Number of their measurements.
    log : bool
        Whether the values were analysed as logarithms.
    level : float
        Two-sided confidence level.
    sd : float or None
        Within-specimen standard deviation, on the scale of the analysis.
    cv : float or None
        Within-specimen coefficient of variation, as a fraction.
    cv_ci : (float, float) or None
        Chi-square confidence interval of `cv`.
    icc : float or None
        Intraclass correlation: the fraction of the variance that is between specimens.
    icc_ci : (float, float) or None
        One-way F confidence interval of `icc`.
    reason : str or None
        Why a value is None, if one is.
    """

    specimens: int
    measurements: int
    log: bool
    level: float
    sd: float | None = None
    cv: float | None = None
    cv_ci: Interval | None = None
    icc: float | None = None
    icc_ci: Interval | None = None
    reason: str | None = None


def assay_precision(
    values: ArrayLike, specimen: ArrayLike, *, log: bool | None = None, level: float = 0.95
) -> Precision:
    """Estimate one marker's coefficient of variation and intraclass correlation from replicate aliquots.

    Parameters
    ----------
    values : array_like of shape (n,)
        One value per aliquot, with NaN for a failed assay or a value beyond a detection limit.
    specimen : array_like of shape (n,)
        Label of each aliquot's specimen. Specimens with one measurement are ignored.
    log : bool, optional
        Whether to analyse logarithms. By default they are used if all values are positive, since assay error
        grows with the value.
    level : float, default 0.95
        Two-sided confidence level.

    Returns
    -------
    Precision
        The `cv` and `icc` with their intervals.

    References
    ----------
    .. [1] Shrout and Fleiss (1979). Intraclass correlations: uses in assessing rater reliability.
       Psychological Bulletin.

    Examples
    --------
    >>> from analysis import assay_precision
    >>> result = assay_precision([9, 11, 19, 21, 29, 31], ["a", "a", "b", "b", "c", "c"], log=False)
    >>> print(f"CV {result.cv:.3f}, ICC {result.icc:.3f}")
    CV 0.071, ICC 0.980
    """
    values, tail = as_vector(values, "a value", missing=True), get_tail_area(level)
    specimen = as_labels(specimen, "specimen", len(values))
    measured = ~np.isnan(values)
    repeated = measured & (np.bincount(specimen, measured)[specimen] > 1)
    values, log = apply_log_scale(values[repeated], log)
    sizes = np.unique(specimen[repeated], return_counts=True)[1]
    common_fields = len(sizes), len(values), log, level
    try:
        components = variance_components(values, specimen[repeated]) if len(sizes) > 1 else None
    except ValueError as error:
        return Precision(*common_fields, reason=str(error))
    if components is None:
        return Precision(*common_fields, reason="fewer than two specimens were measured twice")

    def to_cv(variance: float) -> float:
        return sqrt(expm1(min(variance, 700))) if log else sqrt(variance) / components.mean

    between, within = len(sizes) - 1, len(values) - len(sizes)
    low, high = (components.residual * within / special.chdtri(within, area) for area in (tail, 1 - tail))
    # The one-way F interval, with the usual effective number of replicates where they differ.
    replicates = (len(values) - np.square(sizes).sum() / len(values)) / between
    ratio = 1 + replicates * components.subject / components.residual
    bounds = ratio / special.fdtri(between, within, np.array([1 - tail, tail]))
    icc_low, icc_high = np.maximum(0, (bounds - 1) / (bounds + replicates - 1)).tolist()
    has_cv = log or components.mean > 0
    return Precision(
        *common_fields,
        sd=sqrt(components.residual),
        cv=to_cv(components.residual) if has_cv else None,
        cv_ci=(to_cv(low), to_cv(high)) if has_cv else None,
        icc=components.icc,
        icc_ci=(icc_low, icc_high),
        reason=None if has_cv else "a CV needs a mean above 0",
    )


def pooled_cv(values: ArrayLike) -> tuple[float | None, str | None]:
    """Compute the coefficient of variation of the aliquots of one pooled control.

    Parameters
    ----------
    values : array_like of shape (n,)
        One value per aliquot. NaN is ignored.

    Returns
    -------
    cv : float or None
        The sample standard deviation divided by the mean.
    reason : str or None
        Why `cv` is None, if it is.

    Examples
    --------
    >>> from analysis import pooled_cv
    >>> pooled_cv([9, 10, 11])
    (0.1, None)
    """
    values = as_vector(values, "a value", missing=True)
    values = values[~np.isnan(values)]
    if len(values) < 2 or values.mean() <= 0 or not np.ptp(values):
        return None, "a CV needs two different values, with a mean above 0"
    return float(values.std(ddof=1) / values.mean()), None


def apply_log_scale(values: Floats, log: bool | None) -> tuple[Floats, bool]:
    positive = bool((values > 0).all())
    if log and not positive:
        raise ValueError("logarithms need every value to be above 0")
    return (np.log(values), True) if positive and log is not False else (values, False)
