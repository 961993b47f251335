"""Makes the length and spacing of histories independent of the outcome, and tests whether they are."""

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.stats import ks_2samp, mannwhitneyu

from analysis.checks import Bools, Floats, Ints, as_labels, as_outcome, as_vector
from analysis.serial.history import find_previous_draws

HISTORY_FEATURES = (
    "number of draws",
    "time from the first draw to the last",
    "first interval",
    "last interval",
    "shortest interval",
    "longest interval",
)


def match_histories(
    outcome: ArrayLike,
    subject: ArrayLike,
    time: ArrayLike,
    *,
    matched_set: ArrayLike | None = None,
    max_draws: int | None = None,
) -> Bools:
    """Select draws so that cases and controls have histories of equal length and similar spacing.

    Every subject keeps their last draw, so first remove the draws after diagnosis, and the controls' draws
    after the matching date. Each set is truncated to its shortest history. Its case keeps the latest draws, and
    the other members keep those that are nearest to the case's in time before the last draw.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for every draw of a case.
    subject : array_like of shape (n,)
        Subject labels.
    time : array_like of shape (n,)
        The time of each draw. Only differences within a subject are used.
    matched_set : array_like of shape (n,), optional
        Set labels. By default, cases and controls of the same rank in length of history form a set.
    max_draws : int, optional
        The greatest number of draws to keep for a subject.

    Returns
    -------
    ndarray of bool, shape (n,)
        True for each draw to keep.

    Examples
    --------
    >>> from analysis import match_histories
    >>> match_histories([1, 1, 0, 0, 0], ["a", "a", "b", "b", "b"], [0, 2, 5, 6, 7])
    array([ True,  True,  True, False,  True])
    """
    outcome = as_outcome(outcome)
    time = as_vector(time, "time", len(outcome))
    if max_draws is not None and max_draws < 1:
        raise ValueError(f"max_draws must be at least 1, got {max_draws}")
    histories = _list_histories(subject, time)
    if matched_set is None:
        sets = _group_by_length(histories, outcome, time)
    else:
        labels, sets = as_labels(matched_set, "matched_set", len(outcome)), {}
        for rows in histories:
            sets.setdefault(labels[rows[-1]], []).append(rows)
    is_kept = np.zeros(len(outcome), bool)
    for members in sets.values():
        draw_count = min(*map(len, members), max_draws or len(outcome))
        reference = max(members, key=lambda rows: outcome[rows[-1]])[-draw_count:]
        offsets = time[reference[-1]] - time[reference[:-1]]
        for rows in members:
            distances = np.square(offsets[:, None] - (time[rows[-1]] - time[rows[:-1]]))
            is_kept[[*rows[linear_sum_assignment(distances)[1]], rows[-1]]] = True
    return is_kept


def compute_history_features(subject: ArrayLike, time: ArrayLike) -> Floats:
    """Return the `HISTORY_FEATURES` of each draw's subject, one column each. A single draw has intervals of 0."""
    time = as_vector(time, "time")
    features = np.empty((len(time), len(HISTORY_FEATURES)))
    for rows in _list_histories(subject, time):
        gaps = np.diff(time[rows]) if len(rows) > 1 else np.zeros(1)
        features[rows] = len(rows), gaps.sum(), gaps[0], gaps[-1], gaps.min(), gaps.max()
    # Rounding errors would break ties, by an amount that depends on the origin of `time`.
    return features.round(6)


def compare_histories(outcome: ArrayLike, subject: ArrayLike, time: ArrayLike) -> dict[str, float]:
    """Test whether each of `HISTORY_FEATURES` differs between cases and controls, counting each subject once.

    Parameters
    ----------
    outcome, subject, time : array_like of shape (n,)
        As in `match_histories`.

    Returns
    -------
    dict of str to float
        By feature, the lesser p of a Mann-Whitney and a Kolmogorov-Smirnov test, Bonferroni-adjusted for all
        tests of all features.
    """
    outcome = as_outcome(outcome)
    rows = np.unique(as_labels(subject, "subject", len(outcome)), return_index=True)[1]
    p_values = {}
    for name, values in zip(HISTORY_FEATURES, compute_history_features(subject, time)[rows].T, strict=True):
        samples = values[outcome[rows]], values[~outcome[rows]]
        tests = (mannwhitneyu(*samples), ks_2samp(*samples, method="asymp")) if np.ptp(values) else ()
        p_values[name] = float(min([1, *(2 * len(HISTORY_FEATURES) * test.pvalue for test in tests)]))
    return p_values


def _list_histories(subject: ArrayLike, time: Floats) -> list[Ints]:
    """Return each subject's row indices, from the first draw to the last."""
    order = np.lexsort((time, as_labels(subject, "subject", len(time))))
    return np.split(order, np.flatnonzero(find_previous_draws(subject, time)[order] < 0)[1:])


def _group_by_length(histories: list[Ints], outcome: Bools, time: Floats) -> dict[int, list[Ints]]:
    ranked = sorted(histories, key=lambda rows: (len(rows), time[rows[-1]] - time[rows[0]]))
    classes = [[rows for rows in ranked if outcome[rows[-1]] == is_case] for is_case in (True, False)]
    set_count, sets = min(map(len, classes)), dict[int, list[Ints]]()
    for members in classes:
        for rank, rows in enumerate(members):
            sets.setdefault(rank * set_count // len(members), []).append(rows)
    return sets
