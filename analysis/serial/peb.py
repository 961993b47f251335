"""The parametric empirical Bayes (PEB) rule, which compares a draw with its subject's own earlier draws."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import minimize_scalar

from analysis.checks import Floats, Ints, NotEstimable, as_labels, as_vector
from analysis.serial.history import find_previous_draws, sum_earlier_values

# Natural logarithms of the ratio of the two variances. The likelihood can have more than one maximum.
_LOG_RATIO_GRID = np.arange(-30.0, 31.0)


@dataclass(frozen=True)
class Peb:
    """A random-intercept model of a marker in controls.

    Attributes
    ----------
    mean : float
        The population's mean.
    between_variance : float
        The variance of the subjects' own means. It may be 0.
    within_variance : float
        The variance of one subject's draws about their own mean. It is above 0.
    """

    mean: float
    between_variance: float
    within_variance: float

    def __post_init__(self) -> None:
        if not np.isfinite(self.mean):
            raise ValueError(f"mean must be finite, got {self.mean}")
        if not 0 <= self.between_variance < np.inf:
            raise ValueError(f"between_variance must be finite and at least 0, got {self.between_variance}")
        if not 0 < self.within_variance < np.inf:
            raise ValueError(f"within_variance must be finite and above 0, got {self.within_variance}")

    def score_draws(self, value: ArrayLike, subject: ArrayLike, time: ArrayLike) -> Floats:
        """Return each draw's z-score, given the subject's earlier draws.

        Parameters
        ----------
        value : array_like of shape (n,)
            Values on the scale of the fit. A NaN is left out of later draws' histories.
        subject : array_like of shape (n,)
            Subject labels.
        time : array_like of shape (n,)
            Orders the draws of a subject. Its spacing has no effect.

        Returns
        -------
        ndarray of shape (n,)
            The scores, with NaN where `value` is NaN.
        """
        previous = find_previous_draws(subject, time)
        return compute_peb_scores(
            as_vector(value, "value", len(previous), missing=True),
            previous,
            self.mean,
            self.between_variance,
            self.within_variance,
        )


def compute_peb_scores(
    value: Floats, previous: Ints, mean: Floats | float, between: Floats | float, within: Floats | float
) -> Floats:
    """The kernel of `Peb.score_draws`. `previous` is the result of `find_previous_draws`."""
    totals, counts = sum_earlier_values(value, previous)
    # The shrinkage factor B = b / (b + w / n), divided by n so that it is defined for n = 0.
    weight = between / (counts * between + within)
    return (value - mean - weight * (totals - counts * mean)) / np.sqrt(within + weight * within)


def fit_peb(value: ArrayLike, subject: ArrayLike) -> Peb:
    """Fit the parametric empirical Bayes rule to controls, by restricted maximum likelihood.

    Parameters
    ----------
    value : array_like of shape (n,)
        The controls' finite values. They are used as given, so take logarithms first.
    subject : array_like of shape (n,)
        Subject labels. Subjects may have different numbers of draws.

    Returns
    -------
    Peb
        The `mean`, `between_variance` and `within_variance`, and the method `score_draws`.

    Raises
    ------
    NotEstimable
        If there are fewer than two subjects, or no subject's values vary.

    References
    ----------
    .. [1] McIntosh and Urban (2003). A parametric empirical Bayes method for cancer screening using
       longitudinal observations of a biomarker. Biostatistics.

    Examples
    --------
    >>> from analysis import fit_peb
    >>> rule = fit_peb([1, 3, 5, 7, 9, 11], ["a", "a", "b", "b", "c", "c"])
    >>> print(f"{rule.mean:.3f} {rule.between_variance:.3f} {rule.within_variance:.3f}")
    6.000 15.000 2.000
    """
    value = as_vector(value, "value")
    subject = as_labels(subject, "subject", len(value))
    sizes = np.bincount(subject)
    if len(sizes) < 2:
        raise NotEstimable("there are fewer than two subjects")
    if len(np.unique(np.column_stack([subject, value]), axis=0)) == len(sizes):
        raise NotEstimable("no subject has two draws with different values")
    means = np.bincount(subject, value) / sizes
    within_squares = np.square(value - means[subject]).sum()

    def fit_at_ratio(log_ratio: float) -> tuple[float, float, float]:
        """Return the profile deviance, the mean and the within-subject variance."""
        ratio = np.exp(log_ratio)
        weights = sizes / (1 + sizes * ratio)
        mean = weights @ means / weights.sum()
        within = (within_squares + weights @ np.square(means - mean)) / (len(value) - 1)
        deviance = (len(value) - 1) * np.log(within) + np.log1p(sizes * ratio).sum() + np.log(weights.sum())
        return float(deviance), float(mean), float(within)

    def compute_deviance(log_ratio: float) -> float:
        return fit_at_ratio(log_ratio)[0]

    start = min(_LOG_RATIO_GRID, key=compute_deviance)
    optimum = minimize_scalar(compute_deviance, bounds=(start - 1, start + 1), options={"xatol": 1e-10}).x
    log_ratio = -np.inf if compute_deviance(-np.inf) <= compute_deviance(optimum) + 1e-9 else optimum
    _, mean, within = fit_at_ratio(log_ratio)
    return Peb(mean, float(np.exp(log_ratio) * within), within)
