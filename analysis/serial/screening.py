"""The accuracy of repeated screens, for each screen and each subject, and its gain over a single threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from analysis.accuracy.cuts import count_allowed_positives, find_weighted_cuts
from analysis.accuracy.inference import Figure, get_critical_value
from analysis.accuracy.rates import Rate, rate
from analysis.checks import (
    Bools,
    Floats,
    Ints,
    NotEstimable,
    Rng,
    as_booleans,
    as_labels,
    as_outcome,
    as_vector,
    format_rows,
)

_RESAMPLE_BATCH_SIZE = 200


@dataclass(frozen=True)
class Screening:
    """The accuracy of one rule's calls on serial draws.

    Attributes
    ----------
    screen_specificity, screen_sensitivity : Rate
        The shares of controls' draws that are negative, and of cases' draws in the window that are positive.
    subject_specificity : Rate
        The share of controls with no positive draw.
    subject_sensitivity : Rate
        The share of cases with a positive draw in the window, among those with a draw in it.
    lead_time : Figure
        Among the detected cases, the median time to diagnosis from the first positive draw, which may precede
        the window. Its interval is from order statistics.
    """

    screen_specificity: Rate
    screen_sensitivity: Rate
    subject_specificity: Rate
    subject_sensitivity: Rate
    lead_time: Figure


@dataclass(frozen=True)
class ScreeningComparison:
    """A rule beside a single threshold that gives at most as many false-positive screens.

    Attributes
    ----------
    rule, threshold : Screening
        The accuracy of each.
    cut : float
        The threshold calls a draw positive if its marker is strictly above this. It may be minus infinity.
    sensitivity_gain : Figure
        The rule's `subject_sensitivity` minus the threshold's.
    """

    rule: Screening
    threshold: Screening
    cut: float
    sensitivity_gain: Figure


def evaluate_screening(
    outcome: ArrayLike,
    call: ArrayLike,
    subject: ArrayLike,
    *,
    time_to_diagnosis: ArrayLike | None = None,
    in_window: ArrayLike | None = None,
    level: float = 0.95,
) -> Screening:
    """Estimate the accuracy of calls on serial draws, for each screen and each subject.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for every draw of a case.
    call : array_like of bool, shape (n,)
        True for a positive draw.
    subject : array_like of shape (n,)
        Subject labels.
    time_to_diagnosis : array_like of shape (n,), optional
        Ignored for controls, and may be NaN there. A draw after diagnosis is negative, and counts nowhere.
    in_window : array_like of bool, shape (n,), optional
        True for the cases' draws that count towards sensitivity. By default all do.
    level : float, default 0.95
        Two-sided confidence level.

    Returns
    -------
    Screening

    Examples
    --------
    >>> from analysis import evaluate_screening
    >>> result = evaluate_screening([1, 1, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0], [1, 1, 2, 2, 3, 3])
    >>> result.screen_specificity.estimate, result.subject_specificity.estimate
    (0.75, 0.5)
    """
    draws = _Draws(outcome, subject, time_to_diagnosis, in_window)
    return draws.evaluate_calls(as_booleans(call, "call", len(draws.subject)), level)


def compare_screening(
    outcome: ArrayLike,
    score: ArrayLike,
    marker: ArrayLike,
    subject: ArrayLike,
    *,
    specificity: float | None = None,
    time_to_diagnosis: ArrayLike | None = None,
    in_window: ArrayLike | None = None,
    level: float = 0.95,
    n_resamples: int = 2000,
    rng: Rng = None,
) -> ScreeningComparison:
    """Compare a rule with a single threshold on `marker`, at the same specificity for each screen.

    The gain's interval resamples subjects within each class, and sets the cuts again in each resample.

    Parameters
    ----------
    outcome : array_like of bool, shape (n,)
        True for every draw of a case.
    score : array_like of shape (n,)
        The rule's calls or, with `specificity`, its scores.
    marker : array_like of shape (n,)
        The values to which the single threshold applies. Higher means case.
    subject : array_like of shape (n,)
        Subject labels.
    specificity : float, optional
        The specificity for each screen at which to cut `score`.
    time_to_diagnosis, in_window : array_like of shape (n,), optional
        As in `evaluate_screening`.
    level : float, default 0.95
        Two-sided confidence level.
    n_resamples : int, default 2000
        Number of bootstrap resamples.
    rng : int or numpy.random.Generator, optional
        Source of the resamples.

    Returns
    -------
    ScreeningComparison

    Raises
    ------
    NotEstimable
        If there is no control, or no case has a draw in the window.
    """
    draws = _Draws(as_outcome(outcome), subject, time_to_diagnosis, in_window)
    if not draws.in_window.any():
        raise NotEstimable("no case has a draw in the window")
    row_count, controls = len(draws.subject), ~draws.outcome
    marker = as_vector(marker, "marker", row_count)
    score = as_vector(score if specificity else as_booleans(score, "score"), "score", row_count)
    control_subjects = np.unique_inverse(draws.subject[controls]).inverse_indices
    maxima = [draws.compute_subject_maxima(values, draws.in_window) for values in (score, marker)]
    sizes = int(control_subjects.max()) + 1, len(maxima[0])

    def find_cuts(control_counts: Ints) -> tuple[Floats, Floats]:
        """`control_counts` has each control's multiplicity, with one row for each resample."""
        weights, score_cuts = control_counts[:, control_subjects], np.zeros(len(control_counts))
        if specificity:
            allowed = count_allowed_positives(weights.sum(axis=1), specificity)
            score_cuts = find_weighted_cuts(score[controls], weights, allowed)
        false_positives = (weights * (score[controls] > score_cuts[:, None])).sum(axis=1)
        return score_cuts, find_weighted_cuts(marker[controls], weights, false_positives)

    def compute_gains(control_counts: Ints, case_counts: Ints) -> Floats:
        first, second = (m > cuts[:, None] for m, cuts in zip(maxima, find_cuts(control_counts), strict=True))
        return (case_counts * (first.astype(int) - second)).sum(axis=1) / sizes[1]

    generator, observed_counts = np.random.default_rng(rng), [np.ones((1, size), int) for size in sizes]
    batch_sizes = np.diff([*range(0, n_resamples, _RESAMPLE_BATCH_SIZE), n_resamples])
    gains = np.concatenate(
        [
            compute_gains(*(generator.multinomial(n, np.full(n, 1 / n), batch_size) for n in sizes))
            for batch_size in batch_sizes
        ]
    )
    gain, se = float(compute_gains(*observed_counts)[0]), float(gains.std())
    margin = get_critical_value(level) * se
    (score_cut,), (cut,) = find_cuts(observed_counts[0])
    return ScreeningComparison(
        draws.evaluate_calls(score > score_cut, level),
        draws.evaluate_calls(marker > cut, level),
        float(cut),
        Figure(gain, se, (max(gain - margin, -1.0), min(gain + margin, 1.0)))
        if np.ptp(gains) and min(sizes) > 1
        else Figure(gain, None, None, "the resamples give no variance for the gain"),
    )


class _Draws:
    """The validated arguments that every rule on the same draws shares."""

    def __init__(
        self,
        outcome: ArrayLike,
        subject: ArrayLike,
        time_to_diagnosis: ArrayLike | None,
        in_window: ArrayLike | None,
    ) -> None:
        self.outcome = as_booleans(outcome, "outcome")
        row_count = len(self.outcome)
        self.subject = as_labels(subject, "subject", row_count)
        if (is_mixed := ~self.outcome & np.isin(self.subject, self.subject[self.outcome])).any():
            raise ValueError(f"outcome must be constant within a subject: see {format_rows(is_mixed)}")
        self.time, self.before_diagnosis = None, self.outcome
        if time_to_diagnosis is not None:
            self.time = as_vector(time_to_diagnosis, "time_to_diagnosis", row_count, missing=True)
            self.before_diagnosis = self.outcome & (self.time >= 0)
        self.in_window = self.before_diagnosis & (
            True if in_window is None else as_booleans(in_window, "in_window", row_count)
        )

    def compute_subject_maxima(self, values: Floats | Bools, rows: Bools) -> Floats:
        """Return the maximum of `values` over `rows`, for each subject with such a row."""
        subjects, indices = np.unique_inverse(self.subject[rows])
        maxima = np.full(len(subjects), -np.inf)
        np.maximum.at(maxima, indices, values[rows].astype(float))
        return maxima

    def evaluate_calls(self, call: Bools, level: float) -> Screening:
        controls = ~self.outcome
        lead_time = Figure(None, None, None, "there are no times to diagnosis")
        if self.time is not None:
            is_detected = np.isin(self.subject, self.subject[call & self.in_window])
            lead_times = self.compute_subject_maxima(self.time, call & self.before_diagnosis & is_detected)
            lead_time = _estimate_median(lead_times, level)
        return Screening(
            rate(~call[controls], level=level, subject=self.subject[controls]),
            rate(call[self.in_window], level=level, subject=self.subject[self.in_window]),
            rate(self.compute_subject_maxima(call, controls) == 0, level=level),
            rate(self.compute_subject_maxima(call, self.in_window) == 1, level=level),
            lead_time,
        )


def _estimate_median(values: Floats, level: float) -> Figure:
    if not len(values):
        return Figure(None, None, None, "no case is detected")
    values, median = np.sort(values), float(np.median(values))
    rank = int((bdtr(np.arange(len(values)), len(values), 0.5) <= (1 - level) / 2).sum())
    if not rank or values[rank - 1] == values[-rank]:
        return Figure(median, None, None, "there are too few distinct lead times for an interval")
    return Figure(median, None, (float(values[rank - 1]), float(values[-rank])))
