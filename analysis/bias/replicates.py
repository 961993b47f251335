"""Variance components of replicate measurements."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse

from analysis.checks import (
    AnyFloats,
    NotEstimable,
    as_labels,
)


@dataclass(frozen=True)
class VarianceComponents:
    """`day` is None where days cannot be told from subjects or from the residual.

    `cv` is the SD of one subject's measurements (day and residual) over the mean, if that is positive; `icc`
    is the subjects' share.
    """

    #: Variance between subjects.
    subject: float
    #: Variance between days.
    day: float | None
    #: Residual variance.
    residual: float
    #: Estimated mean.
    mean: float
    #: Within-subject coefficient of variation, as a fraction.
    cv: float | None
    #: Intraclass correlation.
    icc: float


def variance_components(
    values: ArrayLike, subjects: ArrayLike, days: ArrayLike | None = None
) -> VarianceComponents:
    """Estimate variance components by REML, with crossed random effects of subject and day.

    Parameters
    ----------
    values : array_like of shape (n,)
        One marker's measurements. NaN is a missing value.
    subjects : array_like of shape (n,)
        Subject labels.
    days : array_like of shape (n,), optional
        Labels of the day or batch of measurement.

    Returns
    -------
    VarianceComponents
        The `subject`, `day` and `residual` variances, with the `mean`, `cv` and `icc`.

    Raises
    ------
    NotEstimable
        If there are fewer than two subjects, no replicates, or only identical replicates.

    References
    ----------
    .. [1] Patterson and Thompson (1971). Recovery of inter-block information when block sizes are unequal.
       Biometrika.
    """
    y = np.asarray(values, np.float64)
    if np.isinf(y).any():
        raise ValueError("a value is infinite")
    present = ~np.isnan(y)
    subject, day = (
        np.unique(as_labels(labels, "subject or day", len(y))[present], return_inverse=True)[1]
        for labels in (subjects, np.zeros(len(y)) if days is None else days)
    )
    y, sizes = y[present], np.bincount(subject)
    if len(sizes) < 2 or sizes.max() < 2:
        raise NotEstimable("variance components need two subjects, and replicates of at least one")
    subject_means = (np.bincount(subject, y) / sizes)[subject]
    if np.allclose(y, subject_means, rtol=0, atol=1e-7 * y.std()) or not np.ptp(y):
        raise NotEstimable("the replicates of every subject are identical")
    n_days, cells = int(day.max()) + 1, len(np.unique(subject * len(y) + day))
    if n_days in (1, len(y)) or n_days == cells == len(sizes):
        n_days = 0
    rows, ones = np.arange(len(y)), np.ones(len(y))
    by_day = sparse.csr_array((ones, (rows, day)))[:, :n_days]
    columns = sparse.hstack([by_day, np.column_stack([ones, (y - y.mean()) / y.std()])], "csr")
    cross = (columns.T @ columns).toarray()
    totals = (sparse.csr_array((ones, (subject, rows))) @ columns).toarray()

    def compute_cholesky(ratios: AnyFloats) -> AnyFloats:
        """Return the Cholesky factor of the mixed-model equations, once the subjects are absorbed."""
        absorbed = cross - totals.T @ (totals * (ratios[0] / (1 + ratios[0] * sizes))[:, None])
        scale = np.r_[np.full(n_days, np.sqrt(ratios[-1])), 1, 1]
        return np.linalg.cholesky(absorbed * np.outer(scale, scale) + np.diag(np.r_[np.ones(n_days), 0, 0]))

    def compute_deviance(point: AnyFloats) -> float:
        ratios = np.sinh(point) ** 2
        logs = 2 * np.log(compute_cholesky(ratios).diagonal())
        return np.log1p(ratios[0] * sizes).sum() + logs[:-1].sum() + (len(y) - 1) * logs[-1]

    # The parameter is transformed by sinh², which is smooth at a variance of zero and grows exponentially.
    start = np.ones(2 if n_days else 1)
    options = {"xatol": 1e-7, "fatol": 1e-9}
    optimum = optimize.minimize(
        compute_deviance, start, method="Nelder-Mead", bounds=[(-12, 12)], options=options
    )
    ratios = np.sinh(optimum.x) ** 2
    ratios[ratios < 1e-10] = 0
    lower = compute_cholesky(ratios)
    residual = float(lower[-1, -1] ** 2 * y.var() / (len(y) - 1))
    mean = float(y.mean() + y.std() * lower[-1, -2] / lower[-2, -2])
    between, day_variance = float(ratios[0] * residual), float(ratios[1] * residual) if n_days else None
    within = residual + (day_variance or 0)
    cv = within**0.5 / mean if mean > 0 else None
    return VarianceComponents(between, day_variance, residual, mean, cv, between / (between + within))
