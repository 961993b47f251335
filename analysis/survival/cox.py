"""One Cox model per feature, with Efron's ties."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr

from analysis.arrays import iterate_column_blocks
from analysis.checks import Bools, Floats, Ints, as_matrix, as_subjects, freeze_array
from analysis.multiplicity import adjust_benjamini_hochberg
from analysis.survival.followup import FollowUp, as_survival, average_subject_rows, build_follow_up
from analysis.threads import map_threads
lazy from analysis.survival.kernels import compute_efron_derivatives

SEPARATED = "every event has the most extreme value of those at risk, so the hazard ratio is unbounded"
UNTESTED = "there is no event at which the values of those at risk differ"
_CACHE_BLOCK_CELLS = 1 << 16
# Newton's method stops after the first step of at most this many standard errors.
_STEP_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class CoxScreen:
    """Univariate Cox models of p features.

    A feature that is not `tested` has a z of 0 and p-values of 1.

    Attributes
    ----------
    beta, se : masked array of shape (p,)
        Log hazard ratio per unit, and its standard error. They are masked, so `tolist` gives None, where a
        feature is `separated` or not `tested`.
    z, wald_p : ndarray of shape (p,)
        Wald statistic and its p-value. For a `separated` feature, those of the score test.
    score_z, score_p : ndarray of shape (p,)
        Signed score statistic and its p-value.
    p : ndarray of shape (p,)
        Likelihood-ratio p-value. On skewed features the score and Wald tests reject far too often.
    log10_p : ndarray of shape (p,)
        Base-10 logarithm of `p`, which stays finite where `p` underflows.
    q : ndarray of shape (p,)
        Benjamini-Hochberg adjustment of `p`.
    separated : ndarray of bool, shape (p,)
        True where every event has the most extreme value in its risk set, so that `beta` is infinite.
    tested : ndarray of bool, shape (p,)
        True where the feature varies within the risk set of some event.
    missing : ndarray of int, shape (p,)
        Numbers of missing values.
    subjects : int
        Number of subjects.
    events : int
        Number of subjects with an event.
    """

    beta: np.ma.MaskedArray
    se: np.ma.MaskedArray
    z: Floats
    wald_p: Floats
    score_z: Floats
    score_p: Floats
    p: Floats
    log10_p: Floats
    q: Floats
    separated: Bools
    tested: Bools
    missing: Ints
    subjects: int
    events: int

    def reason(self, feature: int) -> str | None:
        """Explain why a feature has no `beta`.

        Parameters
        ----------
        feature : int
            Column index.

        Returns
        -------
        str or None
            The reason, or None if the feature has a `beta`.
        """
        return SEPARATED if self.separated[feature] else None if self.tested[feature] else UNTESTED


def cox_screen(
    time: ArrayLike, event: ArrayLike, features: ArrayLike, *, subject: ArrayLike | None = None
) -> CoxScreen:
    """Fit one Cox proportional hazards model per feature, with Efron's method for tied times.

    A positive `beta` means that higher values have earlier events. A missing value is excluded from its own
    feature only.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times, finite and non-negative.
    event : array_like of bool, shape (n,)
        True where follow-up ended in the event, and false where it was censored.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    subject : array_like of shape (n,), optional
        Subject labels. A subject's rows are averaged, and must have one time and event.

    Returns
    -------
    CoxScreen
        Each feature's `beta`, `se` and p-values, and whether it is `separated`.

    References
    ----------
    .. [1] Cox (1972). Regression models and life-tables. Journal of the Royal Statistical Society B.
    .. [2] Efron (1977). The efficiency of Cox's likelihood function for censored data. Journal of the
       American Statistical Association.

    Examples
    --------
    >>> from analysis import cox_screen
    >>> screen = cox_screen(time=[1, 1, 1, 2, 2, 3], event=[1, 1, 1, 1, 0, 1], features=[2, 1, 3, 0, 2, 1])
    >>> print(f"beta = {screen.beta[0]:.4f}, SE = {screen.se[0]:.4f}, separated: {screen.separated[0]}")
    beta = 0.2552, SE = 0.5516, separated: False
    """
    time, event = as_survival(time, event)
    features = as_matrix(features, "a feature", len(time), missing=True)
    time, event, features = average_subject_rows(time, event, features, as_subjects(subject, len(time)))
    follow_up = build_follow_up(time, event)
    blocks = iterate_column_blocks(
        max(1, len(time)), features.shape[1], max(_CACHE_BLOCK_CELLS, 16 * len(time))
    )
    fits = map_threads(lambda block: _fit_block(follow_up, features[:, block]), blocks)
    beta, se, score_z, chi2, missing = map(freeze_array, np.concatenate(fits, axis=1))
    separated, is_undefined = np.isinf(beta), np.isinf(se)
    z = np.divide(beta, se, out=score_z.copy(), where=~is_undefined)
    log_p = np.minimum(0, log_ndtr(-np.sqrt(chi2)) + np.log(2))
    return CoxScreen(
        beta=np.ma.masked_array(beta, is_undefined),
        se=np.ma.masked_array(se, is_undefined),
        z=freeze_array(z),
        wald_p=freeze_array(2 * ndtr(-np.abs(z))),
        score_z=score_z,
        score_p=freeze_array(2 * ndtr(-np.abs(score_z))),
        p=freeze_array(np.exp(log_p)),
        log10_p=freeze_array(log_p / np.log(10)),
        q=freeze_array(adjust_benjamini_hochberg(np.exp(log_p))),
        separated=freeze_array(separated),
        tested=freeze_array(separated | ~is_undefined),
        missing=freeze_array(missing.astype(np.int64)),
        subjects=len(time),
        events=int(event.sum()),
    )


def _fit_block(follow_up: FollowUp, features: Floats) -> Floats:
    """Return rows of beta, its SE, the score z, the likelihood-ratio chi-square and the missing count."""
    x = features[follow_up.order]
    if not np.isnan(x).any():
        return np.vstack([_fit_columns(follow_up, x), np.zeros(x.shape[1])])
    is_missing = np.isnan(features)
    patterns: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(is_missing, axis=0).T):
        patterns.setdefault(pattern.tobytes(), []).append(column)
    fits = np.empty((4, x.shape[1]))
    for columns in patterns.values():
        present = follow_up.select_rows(~is_missing[:, columns[0]])
        fits[:, columns] = _fit_columns(present, features[present.order[:, None], columns])
    return np.vstack([fits, is_missing.sum(axis=0)])


def _fit_columns(follow_up: FollowUp, x: Floats) -> Floats:
    width = x.shape[1]
    beta, se, score_z, chi2 = fits = np.zeros((4, width))
    se[:] = np.inf
    if not follow_up.event.any():
        return fits
    # A power of two brings any unit near 1 without rounding, so equal values stay equal.
    scale = np.ldexp(1.0, -np.frexp(np.maximum(x.max(axis=0), -x.min(axis=0)))[1].clip(-1000, None))
    observed, expected, information, null = _compute_derivatives(follow_up, x, scale, beta)
    tested = information > 0
    slope = expected - observed
    np.divide(slope, np.sqrt(information), out=score_z, where=tested)
    # Each column is negated if necessary, so that its beta is positive.
    scale[slope < 0] *= -1
    active = np.flatnonzero(tested)
    estimate = np.abs(slope[active]) / information[active]
    low, high = np.zeros(len(active)), np.full(len(active), np.inf)
    x = x if tested.all() else x[:, active]
    for _ in range(2000):
        if not len(active):
            return fits
        observed, expected, information, likelihood = _compute_derivatives(
            follow_up, x, scale[active], estimate
        )
        slope, information = expected - observed, np.maximum(information, 1e-290)
        separated, step = observed == 0, slope / information
        has_converged = (
            separated
            | (np.abs(step) <= _STEP_TOLERANCE / np.sqrt(information))
            | (high - low <= 1e-14 * estimate)
        )
        beta[active] = np.where(separated, np.inf, estimate + step) * scale[active]
        se[active] = np.where(separated, np.inf, np.abs(scale[active]) / np.sqrt(information))
        if separated.any():
            limiting_beta = np.full(separated.sum(), np.finfo(float).max / 4)
            limits = _compute_derivatives(follow_up, x[:, separated], scale[active[separated]], limiting_beta)
            likelihood[separated] = limits[3]
        chi2[active] = np.maximum(0, 2 * (likelihood - null[active]))
        # The slope is decreasing, so its sign brackets the root. A step outside the bracket becomes a bisection.
        low, high = np.where(slope > 0, estimate, low), np.where(slope > 0, high, estimate)
        proposal = np.minimum(estimate + step, 4 * estimate + 1)
        estimate = np.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)
        if has_converged.any():
            active, estimate, low, high = (values[~has_converged] for values in (active, estimate, low, high))
            x = x.compress(~has_converged, axis=1)
    raise ArithmeticError("a Cox model did not converge")


def _compute_derivatives(follow_up: FollowUp, x: Floats, scale: Floats, beta: Floats) -> Floats:
    work = np.zeros((12, len(beta)))
    compute_efron_derivatives(follow_up.edges, follow_up.event, np.ascontiguousarray(x), scale, beta, work)
    return work[:4]
