"""Design balance: tests of the outcome against design variables. Input has one row per subject."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
lazy from scipy import stats

from analysis.arrays import BLOCK_CELLS
from analysis.bias.rank_statistics import compute_sequential_p
from analysis.bias.wilcoxon import wilcoxon_scan
from analysis.checks import (
    AnyFloats,
    Bools,
    Ints,
    Rng,
    as_booleans,
    as_outcome,
    as_outcome_and_features,
)


@dataclass(frozen=True)
class LevelBalance:
    """The association between the outcome and a categorical variable with k levels.

    Attributes
    ----------
    levels : list of str
        The levels, sorted.
    cases, controls : ndarray of int, shape (k,)
        Counts by level.
    log10_p : float
        Base-10 logarithm of the p-value.
    confounded : bool
        Whether no level has both classes, with at least two subjects per level on average.
    method : str
        Name of the method.
    """

    levels: list[str]
    cases: Ints
    controls: Ints
    log10_p: float
    confounded: bool
    method: str


@dataclass(frozen=True)
class OrderBalance:
    """The association between the outcome and an ordering.

    Attributes
    ----------
    auc : float
        Probability that a case comes after a control.
    runs : int
        Number of runs of one class.
    expected_runs : float
        Expected number of runs in a random order.
    log10_p : float
        Base-10 logarithm of the p-value.
    confounded : bool
        Whether one class entirely precedes the other.
    """

    auc: float
    runs: int
    expected_runs: float
    log10_p: float
    confounded: bool


def assess_level_balance(
    outcome: ArrayLike, labels: ArrayLike, n_permutations: int = 100_000, *, rng: Rng = None
) -> LevelBalance:
    """Test whether the outcome is associated with a categorical variable, such as batch or site.

    Two levels take Fisher's exact test. More take the chi-square test, by permutation [1]_ if an expected
    count is under 5.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    labels : array_like of shape (n,)
        Each subject's level.
    n_permutations : int, default 100000
        Maximum number of permutations.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    LevelBalance
        The counts by level, `log10_p` and `confounded`.

    References
    ----------
    .. [1] Besag and Clifford (1991). Sequential Monte Carlo p-values. Biometrika.
    """
    levels, level = np.unique(np.asarray(labels, str), return_inverse=True)
    outcome = as_outcome(as_booleans(outcome, "outcome", len(level)))
    sizes, cases = np.bincount(level), np.bincount(level[outcome], minlength=len(levels))
    share = outcome.mean()

    def compute_chi_square(counts: np.ndarray) -> AnyFloats:
        return ((counts - sizes * share) ** 2 / sizes).sum(axis=-1) / (share * (1 - share))

    if len(levels) <= 2:
        method = "Fisher's exact test"
        p = stats.fisher_exact([cases, sizes - cases]).pvalue if len(levels) == 2 else 1.0
    elif sizes.min() * min(share, 1 - share) >= 5:
        method, p = "chi-square test", stats.chi2.sf(compute_chi_square(cases), len(levels) - 1)
    else:
        method, generator = "chi-square by permutation", np.random.default_rng(rng)
        p = compute_sequential_p(
            float(compute_chi_square(cases)),
            lambda count: compute_chi_square(
                generator.multivariate_hypergeometric(sizes, int(cases.sum()), count)
            ),
            n_permutations,
            max(1, BLOCK_CELLS // len(levels)),
        )
    # Labels that are nearly all different, such as tube numbers, are unmixed whatever the design.
    confounded = not (cases * (sizes - cases)).any() and 2 * len(levels) <= len(outcome)
    log10_p = float(np.log10(np.clip(p, np.finfo(float).tiny, 1)))
    return LevelBalance(levels.tolist(), cases, sizes - cases, log10_p, confounded, method)


def assess_order_balance(outcome: ArrayLike, position: ArrayLike, *, rng: Rng = None) -> OrderBalance:
    """Test whether the outcome is associated with an ordering, such as the run order.

    The p-value is twice the smaller of a rank-sum test for a trend and an exact runs test [1]_ for
    clustering.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    position : array_like of shape (n,)
        Each subject's position. Ties are broken at random in the runs test.
    rng : int or numpy.random.Generator, optional
        Seed or generator of the random draws.

    Returns
    -------
    OrderBalance
        The `auc`, the number of `runs`, `log10_p` and `confounded`.

    References
    ----------
    .. [1] Wald and Wolfowitz (1940). On a test whether two samples are from the same population. Annals of
       Mathematical Statistics.
    """
    outcome, positions = as_outcome_and_features(outcome, position)
    trend = wilcoxon_scan(outcome, positions)
    # Tied positions say nothing of order, and must not inherit the order of the rows.
    ordered = outcome[np.lexsort((np.random.default_rng(rng).random(len(outcome)), positions[:, 0]))]
    runs = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    m, n = int(outcome.sum()), int((~outcome).sum())
    upper_halves, lower_halves = (np.arange(2, runs + 1) + 1) // 2, np.arange(2, runs + 1) // 2
    log_counts = [
        compute_log_binomial(m - 1, a - 1) + compute_log_binomial(n - 1, b - 1)
        for a, b in ((upper_halves, lower_halves), (lower_halves, upper_halves))
    ]
    runs_log10_p = (special.logsumexp(log_counts) - compute_log_binomial(m + n, m)) / np.log(10)
    log10_p = min(0.0, float(min(trend.log10_p[0], runs_log10_p) + np.log10(2)))
    auc = float(trend.auc[0])
    return OrderBalance(auc, int(runs), 1 + 2 * m * n / (m + n), log10_p, auc in (0, 1))


def compute_missingness_log10_p(outcome: Bools, in_cases: Ints, in_controls: Ints) -> AnyFloats:
    """Test, for each feature, whether missingness is associated with the outcome.

    Parameters
    ----------
    outcome : ndarray of bool, shape (n,)
        True for a case.
    in_cases, in_controls : ndarray of int, shape (p,)
        Each feature's numbers of missing values in the two classes.

    Returns
    -------
    ndarray of shape (p,)
        Base-10 logarithm of twice the smaller hypergeometric tail.
    """
    m, n = int(outcome.sum()), int((~outcome).sum())
    pairs, inverse = np.unique(np.column_stack([in_cases, in_controls]), axis=0, return_inverse=True)
    cases, total = pairs[:, 0], pairs.sum(axis=1)
    tail = np.minimum(
        stats.hypergeom.cdf(cases, m + n, m, total),
        stats.hypergeom.sf(cases - 1, m + n, m, total),
    )
    return np.log10(np.clip(2 * tail, np.finfo(float).tiny, 1))[inverse]


def compute_log_binomial(n: int, k: Ints | int) -> AnyFloats:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(np.maximum(n - k + 1, 0))
