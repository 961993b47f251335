"""Sampling weights for controls that were drawn from risk sets."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Floats, as_booleans
from analysis.survival.risk_sets import RiskSets


def compute_risk_set_weights(
    time: ArrayLike, event: ArrayLike, controls_per_case: int, *, entry: ArrayLike | None = None
) -> Floats:
    """Compute Samuelsen's weights for a nested case-control sample, for every member of the cohort.

    Each case's controls are drawn without matching from the others who are at risk at its time. A case has
    weight 1. For a matched design, call this once for each stratum.

    Parameters
    ----------
    time : array_like of shape (n,)
        Follow-up times of the whole cohort.
    event : array_like of bool, shape (n,)
        True for a case.
    controls_per_case : int
        Number of controls that are drawn for each case, at least 1.
    entry : array_like of shape (n,), optional
        Times of entry, each before its `time`. By default everyone is at risk from the start.

    Returns
    -------
    ndarray of shape (n,)
        The inverse of each member's probability of ever being sampled. It is infinite for a member who is
        in no risk set.

    References
    ----------
    .. [1] Samuelsen (1997). A pseudolikelihood approach to analysis of nested case-control studies. Biometrika.

    Examples
    --------
    >>> from analysis import compute_risk_set_weights
    >>> compute_risk_set_weights([1, 2, 3, 4, 5], [1, 0, 1, 0, 0], 1).round(2).tolist()
    [1.0, 4.0, 1.0, 1.6, 1.6]
    """
    if controls_per_case < 1:
        raise ValueError(f"controls_per_case must be at least 1, got {controls_per_case}")
    event = as_booleans(event, "event")
    risk_sets = RiskSets(time, event, entry, np.ones(len(event)))
    share = controls_per_case / np.maximum(risk_sets.at_risk - 1, 1)
    # The bound keeps the logarithm finite where everyone at risk is drawn.
    log_missed = risk_sets.sum_at_exit(event.astype(np.float64)) * np.log1p(-np.minimum(share, 1 - 1e-15))
    probability = -np.expm1(risk_sets.sum_over_follow_up(log_missed))
    with np.errstate(divide="ignore"):
        return np.where(event, 1.0, 1 / np.abs(probability))
