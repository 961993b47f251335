"""Preparation of scores for ranking: direction, detection limits and failed assays."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from analysis.checks import Bools, Floats, as_booleans, as_vector, format_rows

Direction = Literal["higher", "lower"]


def orient(score: ArrayLike, direction: Direction) -> Floats:
    """Orient a score so that a higher value indicates a case.

    Parameters
    ----------
    score : array_like of shape (n,)
        Scores. NaN is preserved.
    direction : {"higher", "lower"}
        Which values of `score` indicate a case.

    Returns
    -------
    ndarray of shape (n,)
        The score, negated for "lower". A cut estimated from it is then negated too.
    """
    if direction not in ("higher", "lower"):
        raise ValueError(f"direction must be 'higher' or 'lower', got {direction!r}")
    return as_vector(score, "score", missing=True) * (1 if direction == "higher" else -1)


def rank_detection_limits(
    value: ArrayLike,
    below: ArrayLike | None = None,
    above: ArrayLike | None = None,
    *,
    tie_to_widest: bool = False,
) -> Floats:
    """Convert values with detection limits to scores that can be ranked.

    Values reported as `<x` tie below all measured values, and values reported as `>x` tie above them.
    Measured values are unchanged, so one cell moves an AUC by at most one specimen's weight.

    Parameters
    ----------
    value : array_like of shape (n,)
        Measurements, with the limit x in the rows that `below` or `above` marks. NaN is preserved.
    below, above : array_like of bool, shape (n,), optional
        True where the value is below the lower, or above the upper, detection limit.
    tie_to_widest : bool, default False
        Whether also to tie the measured values beyond the widest limit. This is a sensitivity analysis for
        limits that differ between runs.

    Returns
    -------
    ndarray of shape (n,)
        Scores. Tied rows take the nearest floating-point number beyond the others, so cuts keep their units.

    Examples
    --------
    >>> from analysis import auc, rank_detection_limits
    >>> score = rank_detection_limits([1, 1, 4, 4], below=[True] * 4)  # <1, <1, <4, <4
    >>> auc([0, 0, 1, 1], score)
    0.5
    """
    value = as_vector(value, "value", missing=True)
    flags = [
        np.zeros(len(value), bool) if flag is None else as_booleans(flag, name, len(value))
        for flag, name in ((below, "below"), (above, "above"))
    ]
    if (lacks_limit := (flags[0] | flags[1]) & np.isnan(value)).any():
        raise ValueError(f"the detection limit is missing in {format_rows(lacks_limit)}")
    measured = ~(flags[0] | flags[1] | np.isnan(value))
    low, floor = _find_censored_rows(value, flags[0], measured, tie_to_widest)
    high, ceiling = _find_censored_rows(-value, flags[1], measured, tie_to_widest)
    if (overlaps := low & high).any():
        raise ValueError(f"the lower and upper detection limits overlap in {format_rows(overlaps)}")
    if floor >= -ceiling:
        raise ValueError("a lower detection limit is above an upper one")
    return np.where(low, floor, np.where(high, -ceiling, value))


def _find_censored_rows(
    value: Floats, flagged: Bools, measured: Bools, tie_to_widest: bool
) -> tuple[Bools, float]:
    limits = value[flagged]
    if not len(limits):
        return flagged, -np.inf
    tied = flagged
    if tie_to_widest and limits.min() < limits.max():
        tied = flagged | (measured & (value < limits.max()))
    return tied, float(np.nextafter(value[measured & ~tied].min(initial=limits.max()), -np.inf))


def worst_case(outcome: ArrayLike, score: ArrayLike, failed: ArrayLike | None = None) -> Floats:
    """Impute failed assays against their outcome: failed cases rank lowest, and failed controls highest.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    score : array_like of shape (n,)
        Oriented scores, in which a higher value indicates a case.
    failed : array_like of bool, shape (n,), optional
        True where the assay failed. By default, where `score` is NaN.

    Returns
    -------
    ndarray of shape (n,)
        Finite scores. The imputed values serve as ranks only, so a cut that equals one is not a measurement.
    """
    outcome = as_booleans(outcome, "outcome")
    score = as_vector(score, "score", len(outcome), missing=True)
    failed = np.isnan(score) if failed is None else as_booleans(failed, "failed", len(outcome))
    scored = as_vector(np.where(failed, 0, score), "score")
    extreme = 2 * np.abs(scored).max(initial=0) + 1
    return np.where(failed, np.where(outcome, -extreme, extreme), score)


def worst_case_calls(outcome: ArrayLike, call: ArrayLike, failed: ArrayLike) -> Bools:
    """Impute the incorrect call for every failed assay.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for a case. 0 and 1 are accepted.
    call : array_like of bool, shape (n,)
        True for a positive call. Its values in failed rows are ignored.
    failed : array_like of bool, shape (n,)
        True where the assay failed.

    Returns
    -------
    ndarray of bool, shape (n,)
        The calls, with failed cases negative and failed controls positive.
    """
    outcome = as_booleans(outcome, "outcome")
    failed = as_booleans(failed, "failed", len(outcome))
    if np.shape(call) != outcome.shape:
        raise ValueError(f"call must have {len(outcome)} rows")
    return as_booleans(np.where(failed, ~outcome, call), "call")
