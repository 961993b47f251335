"""Run order within batches. Input has one row per subject, and NaN is a missing position."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.arrays import list_group_rows
from analysis.bias.rank_statistics import compute_rank_scores
from analysis.checks import (
    AnyFloats,
    Ints,
    NotEstimable,
    as_booleans,
    as_labels,
    as_vector,
)

# Smaller blocks leave less drift between a case and its controls, and cost more power.
BLOCK_SIZES = (16, 8, 4)
# Drift moves a feature's z by at most about the outcome's z along the positions within blocks.
ACCEPTED_Z = 1.0
CONFOUNDED_Z = 2.576


@dataclass(frozen=True)
class WithinBatchOrder:
    """The association between the outcome and the run order within batches.

    Attributes
    ----------
    auc : float
        Fraction of the case-control pairs from one batch in which the case is later.
    z : float
        Standardised stratified rank sum.
    p : float
        Two-sided p-value.
    """

    auc: float
    z: float
    p: float


def rank_within_batches(position: ArrayLike, batches: ArrayLike) -> AnyFloats:
    """Rank positions within their batches.

    Parameters
    ----------
    position : array_like of shape (n,)
        Each subject's position in the run order. NaN is preserved.
    batches : array_like of shape (n,)
        Batch labels.

    Returns
    -------
    ndarray of shape (n,)
        Centred mid-ranks divided by the batch size, in (-0.5, 0.5).
    """
    position = as_vector(position, "position", missing=True)
    ranks = np.full(len(position), np.nan)
    for rows in _group_known_rows(position, batches):
        ranks[rows] = compute_rank_scores(position[rows, None])[0] / (2 * len(rows))
    return ranks


def compare_order_within_batches(
    outcome: ArrayLike, position: ArrayLike, batches: ArrayLike
) -> WithinBatchOrder:
    """Test whether cases were measured earlier or later than the controls of their batch.

    This is a two-sided stratified rank-sum test, so the batches' proportions of cases do not affect it. Ties
    take mid-ranks.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    position : array_like of shape (n,)
        Each subject's position in the run order. NaN is a missing position.
    batches : array_like of shape (n,)
        Batch labels.

    Returns
    -------
    WithinBatchOrder
        The `auc`, `z` and `p`.

    Raises
    ------
    NotEstimable
        If no batch has a case and a control at different positions.
    """
    ranks = rank_within_batches(position, batches)
    outcome = as_booleans(outcome, "outcome", len(ranks))
    rank_sum = variance = excess_pairs = pair_count = 0.0
    for rows in _group_known_rows(ranks, batches):
        if pairs := int(outcome[rows].sum()) * int((~outcome[rows]).sum()):
            case_sum = float(ranks[rows][outcome[rows]].sum())
            rank_sum += case_sum
            variance += pairs * float((ranks[rows] ** 2).mean()) / (len(rows) - 1)
            excess_pairs += case_sum * len(rows)
            pair_count += pairs
    if not variance:
        raise NotEstimable("no batch holds a case and a control at different positions")
    z = rank_sum / variance**0.5
    return WithinBatchOrder(0.5 + excess_pairs / pair_count, z, float(2 * special.ndtr(-abs(z))))


def assign_run_blocks(outcome: ArrayLike, position: ArrayLike, batches: ArrayLike) -> Ints:
    """Divide each batch into blocks of consecutive positions, within which drift cannot mimic a class difference.

    The block size is the largest of 16, 8 and 4 at which the outcome is nearly uncorrelated with position. No
    feature is used.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    position : array_like of shape (n,)
        Each subject's position in the run order. Tied positions share a block, and so do a batch's missing
        positions.
    batches : array_like of shape (n,)
        Batch labels.

    Returns
    -------
    ndarray of int, shape (n,)
        Block labels, from 0.

    Raises
    ------
    NotEstimable
        If the outcome is associated with position even within the smallest blocks.
    """
    ranks = rank_within_batches(position, batches)
    batch = as_labels(batches, "batches", len(ranks))
    known_counts = np.bincount(batch, ~np.isnan(ranks))[batch]
    for block_size in BLOCK_SIZES:
        index = np.nan_to_num(np.floor((ranks + 0.5) * np.ceil(known_counts / block_size)), nan=-1)
        blocks = np.unique(np.column_stack([batch, index]), axis=0, return_inverse=True)[1]
        try:
            z = abs(compare_order_within_batches(outcome, position, blocks).z)
        except NotEstimable:
            return blocks
        if z <= ACCEPTED_Z:
            return blocks
    if z > CONFOUNDED_Z:
        raise NotEstimable(f"the outcome follows the run order even within blocks of {block_size} subjects")
    return blocks


def _group_known_rows(position: AnyFloats, batches: ArrayLike) -> list[Ints]:
    groups = list_group_rows(as_labels(batches, "batches", len(position)))
    return [known for rows in groups if len(known := rows[~np.isnan(position[rows])])]
