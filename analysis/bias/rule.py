"""Sorace's benchmark rule: scan, bin, then stepwise discriminant analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.bias.discriminant import Discriminant, stepwise_discriminant
from analysis.bias.wilcoxon import wilcoxon_scan
from analysis.checks import AnyFloats, Bools, Ints, as_outcome_and_features


@dataclass(frozen=True)
class Bin:
    """A run of adjacent features.

    Attributes
    ----------
    first, last : int
        Column indices of the ends, inclusive.
    best : int
        Column index with the smallest p-value.
    """

    first: int
    last: int
    best: int


@dataclass(frozen=True)
class BenchmarkRule:
    """A fitted benchmark rule.

    Attributes
    ----------
    passed : int
        Number of features that passed the screen.
    bins : list of Bin
        The bins of those features.
    discriminant : Discriminant
        The classifier. Its indices refer to the columns of the full matrix.
    medians : ndarray of shape (k,)
        Training medians of the k selected features, which replace missing values.
    """

    passed: int
    bins: list[Bin]
    discriminant: Discriminant
    medians: AnyFloats


def find_bins(indices: ArrayLike, log10_p: AnyFloats) -> list[Bin]:
    """Group feature indices into runs of adjacent indices.

    Parameters
    ----------
    indices : array_like of int
        Column indices, in any order.
    log10_p : ndarray of shape (p,)
        A value for every column. The smallest in a run, or the first of a tie, marks its best feature.

    Returns
    -------
    list of Bin
        The runs, in ascending order.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    """
    sorted_indices = np.unique(np.asarray(indices, np.intp))
    runs = np.split(sorted_indices, np.flatnonzero(np.diff(sorted_indices) > 1) + 1)
    return [Bin(int(run[0]), int(run[-1]), int(run[log10_p[run].argmin()])) for run in runs if len(run)]


def fit_benchmark_rule(
    outcome: ArrayLike,
    features: ArrayLike,
    *,
    allowed: Bools | None = None,
    top: int = 100,
    p_at_most: float | None = None,
    also: Sequence[int] = (),
    binned: bool = True,
) -> BenchmarkRule:
    """Fit the benchmark rule: a Wilcoxon screen, binning, then stepwise discriminant analysis.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    features : array_like of shape (n, p)
        One row per specimen and one column per feature. NaN is a missing value.
    allowed : ndarray of bool, shape (p,), optional
        True for the features that the screen may select. By default, all.
    top : int, default 100
        Number of features with the smallest p-values that pass the screen.
    p_at_most : float, optional
        A p-value threshold for the screen, which replaces `top`.
    also : sequence of int, optional
        Column indices that are candidates whatever their p-values.
    binned : bool, default True
        Whether to keep only the best of adjacent columns. Pass False unless they are points of a spectrum.

    Returns
    -------
    BenchmarkRule
        The bins and the discriminant.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    """
    outcome, features = as_outcome_and_features(outcome, features)
    scan = wilcoxon_scan(outcome, features)
    usable = scan.tested & ~scan.constant
    passed: Ints = np.flatnonzero(usable if allowed is None else usable & allowed)
    if p_at_most is None:
        passed = passed[np.argsort(scan.log10_p[passed], kind="stable")[:top]]
    else:
        passed = passed[scan.p[passed] <= p_at_most]
    bins = (
        find_bins(passed, scan.log10_p)
        if binned
        else [Bin(index, index, index) for index in sorted(passed.tolist())]
    )
    candidates = np.array(
        sorted({feature_bin.best for feature_bin in bins} | {index for index in also if usable[index]}),
        np.intp,
    )
    if not len(candidates):
        return BenchmarkRule(0, [], Discriminant(candidates, np.empty(0), 0.0), np.empty(0))
    values = features[:, candidates]
    medians = np.nanmedian(values, axis=0)
    fit = stepwise_discriminant(outcome, np.where(np.isnan(values), medians, values))
    discriminant = Discriminant(candidates[fit.selected], fit.weights, fit.intercept)
    return BenchmarkRule(len(passed), bins, discriminant, medians[fit.selected])
