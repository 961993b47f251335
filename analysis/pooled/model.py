"""One marker subset chosen on all cases, then one logistic model per time window (Zhu et al. 2011)."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.checks import Bools, Floats, check_finite
from analysis.pooled.logistic import fit_firth_logistic, is_separated, select_forward


@dataclass(frozen=True)
class WindowModel:
    """Scores are log odds, with NaN for a specimen outside the window or without every chosen marker.

    `held_out` comes from the selection and fit of the other folds. Compare it only within a fold.
    """

    coefficients: Floats | None
    separated: bool
    apparent: Floats
    held_out: Floats
    reason: str | None


@dataclass(frozen=True)
class PooledModel:
    selected: list[int]
    selected_in_folds: list[list[int]]
    folds: NDArray[np.intp]
    windows: list[WindowModel]


def log_transform_markers(values: Floats) -> tuple[Floats, Floats]:
    """Return each column as ln(x + shift), and the shifts.

    The shift is 0, or half the least positive value where a column has zeros. A column with a negative value
    is no concentration: it is kept as it is, and its shift is NaN.
    """
    min_positive = np.where(values > 0, values, np.inf).min(axis=0, initial=np.inf)
    shift = np.where((values == 0).any(axis=0), min_positive / 2, 0.0)
    is_untransformed = (values < 0).any(axis=0) | np.isinf(min_positive)
    logs = values.copy()
    logs[:, ~is_untransformed] = np.log(values[:, ~is_untransformed] + shift[~is_untransformed])
    return logs, np.where(is_untransformed, np.nan, shift)


def fit_pooled_logistic(
    outcome: ArrayLike,
    features: ArrayLike,
    *,
    windows: Sequence[Bools] | None = None,
    subjects: Sequence[object] | None = None,
    max_markers: int = 5,
    n_folds: int = 5,
    seed: int = 0,
) -> PooledModel:
    """Choose markers on all rows, fit each window, and repeat both inside stratified folds of subjects.

    `features` has one row per specimen and NaN for a missing value. Each of `windows` marks its cases, which
    are fitted against all controls. Folds follow a hash of the seed and the subject, so they are the same in
    every version of numpy.
    """
    y, x = np.asarray(outcome, dtype=bool), np.asarray(features, dtype=float)
    if x.ndim != 2 or y.shape != x.shape[:1]:
        raise ValueError(f"features must have shape ({len(y)}, p), got {x.shape}")
    check_finite(x, "features", missing=True)
    if y.all() or not y.any():
        raise ValueError("a model needs both cases and controls")
    window_rows = [~y | window for window in ([y] if windows is None else windows)]
    folds = _assign_folds(y, window_rows, range(len(y)) if subjects is None else subjects, n_folds, seed)

    held_out = np.full((len(window_rows), len(y)), np.nan)
    in_folds = []
    for fold in range(n_folds):
        train = folds != fold
        selected = _select_markers(y[train], x[train], max_markers)
        in_folds.append(selected)
        for scores, in_window in zip(held_out, window_rows, strict=True):
            # A fold that cannot be fitted has no scores. One that selects no marker has a constant score.
            with suppress(ValueError):
                beta = fit_firth_logistic(*_select_complete_rows(y, x[:, selected], in_window & train))
                scores[in_window & ~train] = beta[0] + x[in_window & ~train][:, selected] @ beta[1:]

    selected = _select_markers(y, x, max_markers)
    fits = [
        _fit_window(y, x[:, selected], in_window, scores)
        for in_window, scores in zip(window_rows, held_out, strict=True)
    ]
    return PooledModel(selected, in_folds, folds, fits)


def _select_markers(outcome: Bools, features: Floats, max_markers: int) -> list[int]:
    """Select markers. Candidates must be compared on the same rows, so here a missing value takes the median."""
    if outcome.all() or not outcome.any():
        return []
    missing = np.isnan(features)
    medians = np.nanmedian(np.where(missing.all(axis=0), 0, features), axis=0)
    return select_forward(outcome, np.where(missing, medians, features), max_markers)


def _select_complete_rows(outcome: Bools, features: Floats, rows: Bools) -> tuple[Bools, Floats]:
    rows = rows & ~np.isnan(features).any(axis=1)
    if outcome[rows].all() or not outcome[rows].any():
        raise ValueError("a model needs both cases and controls with every chosen marker")
    return outcome[rows], features[rows]


def _fit_window(outcome: Bools, features: Floats, in_window: Bools, held_out: Floats) -> WindowModel:
    no_scores = np.full(len(outcome), np.nan)
    if not features.shape[1]:
        return WindowModel(None, False, no_scores, held_out, "no marker lowers the AIC")
    try:
        data = _select_complete_rows(outcome, features, in_window)
        beta = fit_firth_logistic(*data)
    except ValueError as error:
        return WindowModel(None, False, no_scores, held_out, str(error))
    apparent = np.where(in_window, beta[0] + (features * beta[1:]).sum(axis=1), np.nan)
    return WindowModel(beta, is_separated(*data), apparent, held_out, None)


def _assign_folds(
    outcome: Bools, window_rows: list[Bools], subjects: Sequence[object], n_folds: int, seed: int
) -> NDArray[np.intp]:
    """Assign whole subjects to folds in rotation: each window's cases, the other cases, then controls."""
    stratum = np.where(outcome, np.argmax([*window_rows, outcome], axis=0), len(window_rows) + 1)
    rows = defaultdict(list)
    for row, subject in enumerate(subjects):
        rows[subject].append(row)
    order = sorted(rows, key=lambda s: (stratum[rows[s]].min(), sha256(f"{seed}:{s}".encode()).digest()))
    folds = np.empty(len(outcome), dtype=np.intp)
    for position, subject in enumerate(order):
        folds[rows[subject]] = position % n_folds
    return folds
