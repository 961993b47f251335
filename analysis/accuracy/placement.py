"""Placements: each case's rank among its comparable controls, in any number of resamples."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from analysis.accuracy.cuts import count_allowed_positives
from analysis.checks import Bools, Floats, Ints, NotEstimable

# For each resample and case, the weight of its own controls that are below it, at or below it, and in total.
PlacementCounts = tuple[Ints, Ints, Ints]


def build_stratum_counter(outcome: Bools, score: Floats, stratum: Ints) -> Callable[[Ints], PlacementCounts]:
    """Return a function from weights, of shape (resamples, specimens), to counts within strata."""
    key = stratum * len(score) + np.unique(score, return_inverse=True)[1]
    controls = np.flatnonzero(~outcome)
    controls = controls[key[controls].argsort()]
    ends = [
        values[controls].searchsorted(values[outcome], side)
        for values in (key, stratum)
        for side in ("left", "right")
    ]

    def count_controls(weights: Ints) -> PlacementCounts:
        cumulative_weights = np.zeros((len(weights), len(controls) + 1), np.int64)
        weights.take(controls, axis=1).cumsum(axis=1, out=cumulative_weights[:, 1:])
        below, through, first, last = (cumulative_weights.take(end, axis=1) for end in ends)
        return below - first, through - first, last - first

    return count_controls


def assign_bands(outcome: Bools, score: Floats, covariates: Floats) -> Ints:
    """Return strata of specimens whose scores a linear model, fitted to the controls' ranks, predicts alike.

    Unlike residuals, bands keep ties and do not depend on the score's scale. With n specimens there are up
    to sqrt(n), so that both the variation inside a band and the fraction of controls that it holds tend to 0.
    """
    design = build_design_matrix(outcome, covariates)
    if covariates.shape[1] == 1:
        index = design[:, 1]
    else:
        controls = np.sort(score[~outcome])
        ranks = sum(controls.searchsorted(score[~outcome], side) for side in ("left", "right"))
        coefficients = np.linalg.lstsq(design[~outcome], ranks)[0]
        # Summed a row at a time, so that equal covariates give exactly equal values.
        index = (design * coefficients).sum(axis=1)
    levels, level = np.unique(index, return_inverse=True)
    band_count = max(2, isqrt(len(score)))
    if len(levels) <= band_count:
        return level
    return np.sort(index).searchsorted(index) * band_count // len(score)


def build_design_matrix(outcome: Bools, covariates: Floats) -> Floats:
    """Return an intercept and the scaled covariates. Raises NotEstimable where the controls cannot be fitted."""
    centred = covariates - covariates[~outcome].mean(axis=0)
    spread = np.abs(centred).max(axis=0)
    design = np.column_stack([np.ones(len(outcome)), centred / np.where(spread > 0, spread, 1)])
    x, rank = design[~outcome], np.linalg.matrix_rank(design[~outcome])
    if rank < np.linalg.matrix_rank(design):
        raise NotEstimable("a covariate varies in cases in a way that it does not in controls")
    if len(x) <= rank:
        raise NotEstimable("there are too few controls to fit the covariates")
    return design


def build_residual_counter(
    outcome: Bools, score: Floats, covariates: Floats
) -> Callable[[Ints], PlacementCounts]:
    """Return a function from weights to counts among the residuals of a linear model refitted in each resample."""
    design = build_design_matrix(outcome, covariates)
    x = design[~outcome]
    score = score - np.median(score)
    y = score[~outcome]
    # Residuals that differ only by the rounding of the fit are ties.
    tolerance = 1e-11 * np.abs(y).mean()

    # One product with the weights then gives every resample's normal equations.
    moments = (x[:, :, None] * np.column_stack([x, y])[:, None, :]).reshape(len(x), -1)
    # A resample moves the fit little, and cases that are nearly in order are looked up quickly.
    initial_residuals = score - design @ np.linalg.lstsq(x, y)[0]
    order = initial_residuals[outcome].argsort()
    rows = np.r_[np.flatnonzero(outcome)[order], np.flatnonzero(~outcome)]
    columns, score, m = np.ascontiguousarray(design[rows].T), score[rows], len(order)

    def count_controls(weights: Ints) -> PlacementCounts:
        control_weights = weights.take(rows[m:], axis=1)
        sums = (control_weights.astype(float) @ moments).reshape(len(weights), len(columns), -1)
        fitted = np.linalg.pinv(sums[..., :-1], 1e-12, hermitian=True) @ sums[..., -1:]
        below, through = np.empty((2, len(weights), m), np.int64)
        for i, residuals in enumerate(score - fitted[..., 0] @ columns):
            drawn = residuals[m:].repeat(control_weights[i])
            drawn.sort()
            below[i, order] = drawn.searchsorted(residuals[:m] - tolerance)
            through[i, order] = drawn.searchsorted(residuals[:m] + tolerance, "right")
        return below, through, np.broadcast_to(control_weights.sum(axis=1, keepdims=True), below.shape)

    return count_controls


def compute_case_placements(counts: PlacementCounts, specificity: float) -> tuple[Floats, Bools]:
    """Return each case's placement, and whether it is positive at `specificity` among its own controls."""
    below, through, total = counts
    placements = (below + through) / (2 * np.maximum(total, 1))
    return placements, total - below <= count_allowed_positives(total, specificity)


def average_case_placements(counts: PlacementCounts, case_weights: Ints, specificity: float) -> Floats:
    """Return each resample's AUC and sensitivity, over the cases that still have controls in it."""
    weights = case_weights * (counts[2] > 0)
    totals = weights.sum(axis=1)
    sums: Floats = np.array(
        [(weights * values).sum(axis=1) for values in compute_case_placements(counts, specificity)]
    )
    return sums[:, totals > 0] / totals[totals > 0]
