"""Rank scores, permuted outcomes and variances, which the permutation tests share."""

from collections.abc import Callable, Sequence

import numpy as np

from analysis.arrays import iterate_column_blocks
from analysis.checks import AnyFloats, Bools, Ints
lazy from analysis.bias.kernels import fill_centred_ranks

# Sums of doubled ranks stay under 2²⁴ up to this many rows, so single precision adds them exactly.
MAX_FLOAT32_ROWS = 5_000
MAX_EXCEEDANCES = 50


def compute_rank_scores(block: AnyFloats, strata: Sequence[Ints] | None = None) -> AnyFloats:
    """Return twice the centred mid-ranks within each stratum, one row per feature. A missing value scores 0."""
    precision = np.float32 if len(block) <= MAX_FLOAT32_ROWS else np.float64
    if strata is not None and len(strata) > 1:
        scores = np.zeros(block.shape[::-1], precision)
        for rows in strata:
            scores[:, rows] = compute_rank_scores(block[rows])
        return scores
    values = np.array(block.T, np.float64, order="C")
    values[np.isnan(values)] = np.inf  # NaN would take numpy off its vectorised sort.
    scores = np.zeros(values.shape, precision)
    fill_centred_ranks(values, values.argsort(), scores)
    return scores


def permute_outcomes(outcome: Bools, strata: Sequence[Ints], count: int, rng: np.random.Generator) -> Bools:
    """Return `count` permutations of `outcome` within strata, one per column."""
    labels = np.zeros((len(outcome), count), bool)
    for rows in strata:
        stratum_outcome = outcome[rows].astype(np.intp)  # numpy shuffles items of this size fastest.
        for part in iterate_column_blocks(len(rows), count):
            labels[rows, part] = rng.permuted(np.tile(stratum_outcome, (part.stop - part.start, 1)), axis=1).T
    return labels


def compute_sum_variance(scores: AnyFloats, present: Bools, labels: AnyFloats) -> AnyFloats:
    """Return the variance of the cases' sum of centred scores in one stratum, one row per feature.

    There is one column per shuffle if values are missing, since the number of measured cases then varies.
    """
    count = present.sum(axis=1, keepdims=True).astype(labels.dtype)
    cases = labels[:, :1].sum() if present.all() else present.astype(labels.dtype) @ labels
    squares = np.einsum("ij,ij->i", scores, scores, dtype=np.float64)[:, None]
    return cases * (count - cases) * (squares / np.maximum(count * (count - 1), 1))


def compute_inverse_sqrt(variance: AnyFloats) -> AnyFloats:
    """Return 1 / sqrt(`variance`), or 0 where it is not positive."""
    return 1 / np.sqrt(np.where(variance > 0, variance, np.inf))


def compute_sequential_p(
    observed: float, draw: Callable[[int], AnyFloats], max_draws: int, block_size: int
) -> float:
    """Return Besag and Clifford's Monte Carlo p-value, which stops after `MAX_EXCEEDANCES` exceedances."""
    draw_count = exceedances = 0
    while draw_count < max_draws:
        count = min(max_draws - draw_count, block_size, max(2 * MAX_EXCEEDANCES, draw_count))
        hits = np.flatnonzero(draw(count) >= observed - 1e-9 * abs(observed))
        if exceedances + len(hits) >= MAX_EXCEEDANCES:
            return float(MAX_EXCEEDANCES / (draw_count + hits[MAX_EXCEEDANCES - exceedances - 1] + 1))
        draw_count, exceedances = draw_count + count, exceedances + len(hits)
    return (1 + exceedances) / (1 + max_draws)
